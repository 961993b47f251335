import pytest
from pytest import approx

from analysis import holm
from analysis.multiplicity import apply_holm


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005]) == approx((0.03, 0.06, 0.06, 0.02))
    assert holm([0.6, None, 0.01]) == (1, None, approx(0.03))
    assert holm([]) == ()


@pytest.mark.parametrize("p", [[0.001, 0.011, 0.02], [0.011, 0.012, 0.001, 0.5], [0.009, 0.009, 0.009]])
def test_stepping_down_levels_equals_adjusting_p(p):
    levels = apply_holm([lambda level, value=value: value <= 1 - level for value in p], 0.975)
    assert [value <= 1 - level for value, level in zip(p, levels, strict=True)] == [
        value <= 0.025 for value in holm(p)
    ]
