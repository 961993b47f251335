import numpy as np
import pytest
from scipy import stats

from analysis import permutation_scan, wilcoxon_scan
from analysis.bias import scaled_scan
from tests.analysis.bias.data import INCREASING_SCORES, SMALL_OUTCOME, simulate_ties_and_missing_values


def test_p_does_not_depend_on_a_tied_neighbour():
    assert wilcoxon_scan(SMALL_OUTCOME, INCREASING_SCORES).p[0] == pytest.approx(0.05183, abs=5e-6)
    assert wilcoxon_scan(SMALL_OUTCOME, np.c_[INCREASING_SCORES, [1, 1, 2, 2, 2, 3, 3]]).p[
        0
    ] == pytest.approx(0.05183, abs=5e-6)


def test_a_constant_feature_is_flagged_and_harms_no_other():
    scan = wilcoxon_scan(SMALL_OUTCOME, np.c_[INCREASING_SCORES, np.full(7, 0.1)])
    assert (scan.p[1], scan.constant.tolist()) == (1, [False, True])
    assert scan.q[0] == pytest.approx(2 * 0.05183, abs=1e-5)


def test_a_missing_value_is_counted_and_never_ranked():
    scan = wilcoxon_scan(
        [False, *SMALL_OUTCOME], np.c_[[np.nan, *INCREASING_SCORES], [np.nan] * 4 + [1, 2, 3, 4]]
    )
    assert scan.p == pytest.approx([0.05183, 1], abs=5e-6)
    assert (scan.missing.tolist(), scan.tested.tolist()) == ([1, 4], [True, False])


@pytest.mark.parametrize("seed", range(3))
def test_agrees_with_scipy(seed):
    outcome, values = simulate_ties_and_missing_values(seed)
    expected = stats.mannwhitneyu(values[outcome], values[~outcome], method="asymptotic", nan_policy="omit")
    scan = wilcoxon_scan(outcome, values)
    assert scan.p == pytest.approx(expected.pvalue)
    assert scan.auc * scan.cases * scan.controls == pytest.approx(expected.statistic)
    assert scan.q == pytest.approx(stats.false_discovery_control(expected.pvalue))
    assert scaled_scan(outcome, values).p == pytest.approx(expected.pvalue)


def test_log10_p_survives_underflow():
    scan = wilcoxon_scan(np.arange(4000) >= 2000, np.arange(4000))
    z = (2000**2 / 2 - 0.5) / np.sqrt(2000**2 * 4001 / 12)
    assert scan.log10_p[0] == pytest.approx((stats.norm.logsf(z) + np.log(2)) / np.log(10))
    assert scan.log10_p[0] < -600


@pytest.mark.parametrize("scan", [wilcoxon_scan, permutation_scan])
@pytest.mark.parametrize("infinity", [np.inf, -np.inf])
def test_infinity_is_refused_by_row(scan, infinity):
    with pytest.raises(ValueError, match="infinite in row 5"):
        scan(SMALL_OUTCOME, [1, 2, 3, 4, infinity, np.nan, 7])
