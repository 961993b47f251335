import numpy as np

from analysis import bias


def test_the_quality_mask_uses_variance_within_groups():
    values = np.array([[10, 10, 1, 20], [10.1, 14, 1.1, 20.1], [30, 10, 1, 20], [30.1, 14, 1.1, 20.1]])
    declared = np.array([True, True, True, False])
    kept = bias.quality_mask(
        values, within=declared, groups=[0, 0, 1, 1], lowest_variance=0.6, highest_mean=0.6
    )
    assert kept.tolist() == [True, False, False, False]
