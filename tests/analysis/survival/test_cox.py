"""Expected values are R's coxph (survival 3.5-3), or come from the likelihood written out below."""

import json

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, special, stats

from analysis import cox_screen, hazard_ratio
from tests.analysis.survival.data import EVENT, SUBJECT, TIME, A, load_lung, simulate_survival
from tests.support.shared import load_reference_values


def compute_log_likelihood(beta, time, event, x):
    total = 0.0
    for moment in np.unique(time[event]):
        dying, at_risk = event & (time == moment), time >= moment
        for k, value in enumerate(x[dying]):
            weights = np.where(dying, 1 - k / dying.sum(), 1)[at_risk]
            total -= special.logsumexp(beta * (x[at_risk] - value), b=weights)
    return total


def test_efron_ties():
    fit = cox_screen([1, 1, 1, 2, 2, 3], [1, 1, 1, 1, 0, 1], [2, 1, 3, 0, 2, 1])
    assert (fit.beta[0], fit.se[0]) == approx((0.2551921, 0.5515921), abs=1e-7)


def test_lung():
    time, event, genes, train, _ = load_lung()
    fit, expected = (
        cox_screen(time[train], event[train], genes[train]),
        load_reference_values()["lung"]["training_screen"],
    )
    for name, actual in (("beta", fit.beta), ("se", fit.se), ("score_chi2", fit.score_z**2)):
        assert actual.tolist() == approx([gene[name] for gene in expected], abs=1e-6)
    assert fit.score_p == approx(stats.chi2.sf([gene["score_chi2"] for gene in expected], 1))
    assert fit.q == approx(stats.false_discovery_control(fit.p))


@pytest.mark.parametrize("sign", [1, -1])
def test_separation_is_flagged_and_kept(sign):
    fit = cox_screen(np.arange(1, 7), np.ones(6, bool), sign * np.array([1, 1, 1, 0, 0, 0]))
    assert fit.separated[0] and fit.tested[0] and "unbounded" in fit.reason(0)
    assert fit.score_p[0] == approx(0.025, abs=5e-4)
    assert fit.z[0] == approx(sign * stats.norm.isf(fit.score_p[0] / 2))
    assert (fit.beta.tolist(), fit.se.tolist()) == ([None], [None])
    # In the limit the likelihood is 1/(3! 3!), against 1/6! with no effect.
    assert fit.p[0] == approx(stats.chi2.sf(2 * np.log(20), 1))


def iterate_hard_cases():
    time, event, x = simulate_survival(1, 60, 3, 0.5)
    first, last = np.where(event, time, np.inf).argmin(), time.argmax()
    yield "plain", time, event, x[:, 0]
    yield "heavy ties", np.ceil(2 * time), event, x[:, 0].round()
    yield "skewed", np.ceil(9 * time), event, -np.exp(3 * x[:, 1])
    yield "outlier dies first", time, event, x[:, 0] + 1e9 * (np.arange(60) == first)
    yield "outlier lasts", time, event, x[:, 0] - 1e9 * (np.arange(60) == last)
    yield "one swap from separated", np.arange(300), np.ones(300, bool), -np.r_[1, 0, 2:300].astype(float)


@pytest.mark.parametrize("case", list(iterate_hard_cases()), ids=lambda case: case[0])
def test_maximises_the_likelihood(case):
    data = case[1:]
    fit = cox_screen(*data)
    beta, se = fit.beta[0], fit.se[0]
    best = optimize.minimize_scalar(
        lambda b: -compute_log_likelihood(b, *data), (beta - se, beta + se), tol=1e-6
    )
    assert beta == approx(best.x, abs=1e-4 * se)
    assert fit.log10_p[0] * np.log(10) == approx(
        np.log(2) + stats.norm.logsf((2 * (-best.fun - compute_log_likelihood(0, *data))) ** 0.5)
    )
    curvature = sum(
        compute_log_likelihood(beta + shift * se, *data) for shift in (-1e-3, 1e-3)
    ) - 2 * compute_log_likelihood(beta, *data)
    assert curvature == approx(-1e-6, rel=1e-3)


@pytest.mark.parametrize(("scale", "shift"), [(1e-200, 0), (1e200, 0), (1, 1e12), (-1, 0)])
def test_units_do_not_matter(scale, shift):
    fit = cox_screen(TIME, EVENT, A * scale + shift)
    assert (fit.beta[0] * scale, fit.se[0] * abs(scale)) == approx((0.511983341048, 0.235330007302))


def test_constant_and_missing_features():
    with_missing = np.where(np.arange(12) == 3, np.nan, A)
    early = np.r_[5, np.zeros(11)]
    fit = cox_screen(
        TIME, EVENT, np.column_stack([A, np.full(12, 0.1), with_missing, np.full(12, np.nan), early])
    )
    without = cox_screen(*(np.delete(values, 3) for values in (TIME, EVENT, A)))
    assert fit.beta.tolist() == approx([0.511983341048, None, without.beta[0], None, None])
    assert fit.missing.tolist() == [0, 0, 1, 12, 0]
    assert fit.tested.tolist() == [True, False, True, False, True]
    assert fit.p[[1, 3]] == approx(1) and np.isfinite(fit.q).all()
    assert "no event" in fit.reason(1) and fit.reason(0) is None
    json.dumps([fit.beta.tolist(), fit.se.tolist(), fit.z.tolist()], allow_nan=False)


def test_no_events():
    assert not cox_screen(TIME, np.zeros(12, bool), A).tested[0]
    assert not cox_screen([], [], np.empty((0, 2))).tested.any()


def test_a_feature_does_not_depend_on_the_other_columns(monkeypatch):
    time, event, x = simulate_survival(2, 100, 1500, 0.5)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    together = cox_screen(time, event, x)
    for column in (0, 654, 655, 1499):
        assert together.beta[column] == approx(cox_screen(time, event, x[:, column]).beta[0], rel=1e-12)


def test_skewed_noise_is_rarely_a_discovery():
    screens = [
        cox_screen(time, event, np.exp(x))
        for time, event, x in (simulate_survival(i, 77, 174) for i in range(150))
    ]
    assert np.mean([fit.q.min() <= 0.05 for fit in screens]) < 0.12


def test_replicates_count_once():
    time, event, subject = np.repeat([TIME, EVENT, np.arange(12)], 2, axis=1)
    fit = cox_screen(time, event, A.repeat(2) + np.tile([1, -1], 12), subject=subject)
    assert (fit.beta[0], fit.se[0], fit.subjects) == approx((0.511983341048, 0.235330007302, 12))
    with pytest.raises(ValueError, match="share one time and event: see rows 2"):
        cox_screen(TIME, EVENT, A, subject=SUBJECT)


@pytest.mark.parametrize(("subject", "se"), [(None, 0.235330007302), (SUBJECT, 0.147689855451)])
def test_hazard_ratio(subject, se):
    result, beta = hazard_ratio(TIME, EVENT, A, subject=subject), 0.511983341048
    assert (result.ratio, result.se) == approx((np.exp(beta), se))
    assert result.ci == approx(np.exp(stats.norm.interval(0.95, beta, se)))
    assert result.ratio_per_sd == approx(np.exp(beta * A.std(ddof=1)))
    assert hazard_ratio(TIME, EVENT, 1e6 - A, subject=subject).se == approx(se)


def test_hazard_ratio_that_cannot_be_given():
    separated = hazard_ratio([1, 2, 3, 4], [1, 1, 1, 1], [4, 3, 2, 1])
    assert (separated.ratio, separated.ci, separated.separated) == (None, None, True)
    assert separated.p == approx(stats.chi2.sf(2 * np.log(24), 1))
    constant = hazard_ratio(TIME, EVENT, np.ones(12))
    assert (constant.ratio, constant.p) == (None, None) and constant.reason
    tiny = hazard_ratio(TIME, EVENT, A * 1e-9)
    assert tiny.ratio is None and "scale" in tiny.reason
    assert tiny.ratio_per_sd == approx(hazard_ratio(TIME, EVENT, A).ratio_per_sd)
    one_subject = hazard_ratio(TIME, EVENT, A, subject=np.where(EVENT, 99, np.arange(12)))
    assert (one_subject.ci, one_subject.p) == (None, None) and "two subjects" in one_subject.reason
