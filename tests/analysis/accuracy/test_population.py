import numpy as np
import pytest
from pytest import approx
from scipy.optimize import brentq, minimize
from scipy.special import expit, logit

from analysis import NotEstimable, calibration, decision_curve, predictive_values
from tests.analysis.accuracy.oracles import A, Y

# Sensitivity 0.8 and specificity 0.9.
OUTCOME, CALL = np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [40, 10, 10, 90], axis=1).astype(bool)


def test_predictive_values_use_the_prevalence_given():
    # Of 10,000 people, 100 are cases: 80 true positives, 990 false, 20 missed and 8,910 cleared.
    result = predictive_values(OUTCOME, CALL, 0.01)
    assert (result.ppv, result.npv) == approx((80 / 1070, 8910 / 8930))
    assert (
        result.ppv_ci[0] < result.ppv < result.ppv_ci[1] and result.npv_ci[0] < result.npv < result.npv_ci[1]
    )


def test_no_false_positive_does_not_make_ppv_certain():
    result = predictive_values(OUTCOME, OUTCOME & CALL, 0.01)
    assert result.ppv == 1 and result.ppv_ci[0] < 0.2


def test_no_positive_call_has_no_ppv():
    result = predictive_values(OUTCOME, np.zeros(150, bool), 0.01)
    assert (result.ppv, result.npv, result.reason) == (None, 0.99, "no specimen is called positive")


def test_net_benefit():
    point = decision_curve(OUTCOME, 0.01, [0.02], call=CALL).points[0]
    assert (point.net_benefit, point.treat_all) == approx(((80 - 990 / 49) / 1e4, (100 - 9900 / 49) / 1e4))
    curve = decision_curve(OUTCOME, 0.01, [0.01, 0.02, 0.03], risk=np.where(CALL, 0.02, 0.01))
    assert [item.net_benefit for item in curve.points] == approx([0, point.net_benefit, 0])


def test_true_risks_are_calibrated_despite_the_sampling():
    risk = np.where(CALL, 80 / 1070, 20 / 8930)
    result = calibration(OUTCOME, risk, 0.01)
    assert (result.intercept.estimate, result.slope.estimate) == approx((0, 1), abs=1e-9)
    assert [group.observed for group in result.curve] == approx([20 / 8930, 80 / 1070])
    assert [group.predicted for group in result.curve] == approx([20 / 8930, 80 / 1070])
    assert result.brier.estimate == approx((80 * 990 / 1070 + 20 * 8910 / 8930) / 1e4)
    # The slope is a log odds ratio over log 36; the class sizes' corrections aside, its error is Woolf's.
    woolf = (50 / 49 * (1 / 40 + 1 / 10) + 100 / 99 * (1 / 10 + 1 / 90)) ** 0.5
    assert result.slope.se == approx(woolf / np.log(36))
    rows = np.arange(150).repeat(2)
    assert calibration(OUTCOME[rows], risk[rows], 0.01, subject=rows).slope.ci == approx(result.slope.ci)


@pytest.mark.parametrize(("centre", "spread"), [(-3, 0.5), (2, 3), (-25, 8)])
def test_calibration_maximises_the_likelihood(centre, spread):
    risk = expit(centre + spread * (np.random.default_rng(0).normal(size=150) + OUTCOME))
    result, x = calibration(OUTCOME, risk, 0.01), logit(risk)
    intercept = brentq(lambda a: (OUTCOME - expit(a + x + np.log(0.5 * 99))).sum(), -99, 99)
    fit = minimize(lambda b: np.logaddexp(0, (1 - 2 * OUTCOME) * (b[0] + b[1] * x)).sum(), [0, 0])
    assert (result.intercept.estimate, result.slope.estimate) == approx((intercept, fit.x[1]), rel=1e-4)


def test_calibration_reports_why_a_fit_is_missing():
    assert "overlap" in calibration(Y, np.linspace(0.1, 0.9, 10), 0.1).slope.reason
    assert "0 or 1" in calibration(Y, np.where(Y, 1, A / 20), 0.1).intercept.reason
    with pytest.raises(NotEstimable, match="between 0 and 1"):
        calibration(Y, A, 0.1)


def test_calibration_omits_risks_of_zero_and_one_from_its_fits_alone():
    risk = np.linspace(0.05, 0.6, len(OUTCOME))[np.random.default_rng(1).permutation(len(OUTCOME))]
    extreme = calibration(np.r_[OUTCOME, True, False], np.r_[risk, 0, 1], 0.1)
    plain = calibration(OUTCOME, risk, 0.1)
    assert extreme.slope.estimate == approx(plain.slope.estimate)
    assert extreme.brier.estimate > plain.brier.estimate


def test_the_brier_interval_allows_for_a_high_risk_control_that_was_not_sampled():
    # One control in 100 with a risk of 0.8 would add 0.99 * 0.64 / 100 to the score.
    brier = calibration(OUTCOME, np.where(OUTCOME & CALL, 0.8, 0.002), 0.01).brier
    assert brier.ci[1] > brier.estimate + 0.0063
