import numpy as np
import pytest
from pytest import approx
from scipy import stats

from analysis import assay_precision, lab_agreement, pooled_cv

# Six specimens, each measured four times.
RATINGS = np.array([[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]])


def test_against_the_analysis_of_variance():
    result = assay_precision(RATINGS.ravel(), np.arange(24) // 4, log=False)
    f, within = stats.f_oneway(*RATINGS).statistic, RATINGS.var(axis=1, ddof=1).mean()
    assert result.icc == approx((f - 1) / (f + 3), rel=1e-5)
    assert result.cv == approx(within**0.5 / RATINGS.mean())
    upper = f * stats.f.ppf(0.975, 18, 5)
    assert result.icc_ci == approx((0, (upper - 1) / (upper + 3)), rel=1e-5)
    assert result.cv_ci == approx(result.cv * (18 / stats.chi2.ppf([0.975, 0.025], 18)) ** 0.5)


def test_recovers_a_proportional_error_over_a_wide_range():
    rng = np.random.default_rng(1)
    values = np.exp(rng.normal(3, 2, 2000).repeat(2)) * rng.normal(1, 0.1, 4000)
    result = assay_precision(values, np.arange(4000) // 2)
    assert result.log and result.cv == approx(0.1, abs=0.005)
    assert result.icc_ci[0] < 4 / 4.01 < result.icc_ci[1]


def test_only_specimens_measured_twice_count():
    result = assay_precision([1, 2, 5, 7, 900, 40, np.nan], list("aabbcdd"), log=False)
    assert (result.specimens, result.measurements, result.sd) == approx((2, 4, 1.25**0.5))


@pytest.mark.parametrize(
    ("values", "reason"),
    [([1, 2, 3, np.nan], "fewer than two"), ([1, 1, 3, 3], "identical"), ([-1, -2, -3, -5], "mean above 0")],
)
def test_no_cv(values, reason):
    result = assay_precision(values, list("aabb"))
    assert result.cv is None and reason in result.reason


def test_pooled_control():
    assert pooled_cv([9, 10, np.nan, 11]) == (approx(0.1), None)
    assert pooled_cv([9])[0] is None


def test_agreement():
    a, b = RATINGS[:, 0], RATINGS[:, 3]
    result = lab_agreement(np.r_[a, 5], np.r_[b, np.nan], log=False)

    def compute_lin_concordance(a, b):
        return 2 * np.cov(a, b, ddof=0)[0, 1] / (a.var() + b.var() + (a.mean() - b.mean()) ** 2)

    assert (result.specimens, result.bias, result.concordance) == approx(
        (6, 1, compute_lin_concordance(a, b))
    )
    assert result.bias_ci == approx(tuple(stats.ttest_rel(a, b).confidence_interval()))
    assert result.limits == approx(stats.norm.interval(0.95, 1, (a - b).std(ddof=1)))
    left_out = np.arctanh([compute_lin_concordance(np.delete(a, i), np.delete(b, i)) for i in range(6)])
    expected = stats.t.interval(0.95, 5, np.arctanh(compute_lin_concordance(a, b)), left_out.std() * 5**0.5)
    assert result.concordance_ci == approx(np.tanh(expected))


def test_another_unit_keeps_the_order_but_not_the_agreement():
    values = np.array([1, 2, 3, 5, 8.0])
    result = lab_agreement(1000 * values, values)
    assert (result.bias, result.spearman) == approx((1000, 1)) and result.concordance < 0.05
    assert result.limits is None and result.reason
    same = lab_agreement(values, values)
    assert (same.concordance, same.concordance_ci) == (approx(1), None)
    assert lab_agreement(values, np.ones(5)).spearman is None
    assert "fewer than four" in lab_agreement([1, 2], [1, 2]).reason
