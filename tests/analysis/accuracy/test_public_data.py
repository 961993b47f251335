"""Real data against values computed with R's pROC and binom.test."""

from functools import cache
from itertools import islice

import numpy as np
import pytest
from scipy.special import expit

import analysis
from tests.analysis.accuracy import oracles
from tests.support.shared import get_shared_path, load_reference_values


def approx_reference(expected):
    return pytest.approx(expected, rel=1e-9, abs=1e-12)


def read_table(path):
    return np.genfromtxt(get_shared_path(f"data/{path}"), delimiter=",", names=True, comments=None)


@cache
def load_dataset(name):
    if name == "wieand":
        rows = read_table("wieand-pancreas/wiedat2b.csv")
        return rows["d"] == 1, rows
    if name == "delong1988":
        rows = read_table("delong1988/delong1988.csv")
        return rows["popind"] == 1, rows
    rows = read_table("soochow-ovarian/soochow.csv")
    he4, ca125, after = np.log(rows["HE4"]), np.log(rows["CA125"]), rows["Menopause"] == 1
    roma = expit(np.where(after, -8.09 + 1.04 * he4 + 0.732 * ca125, -12 + 2.38 * he4 + 0.0626 * ca125))
    margin = roma - np.where(after, 0.299, 0.114)
    return rows["TYPE"] == 0, {"CA125": rows["CA125"], "HE4": rows["HE4"], "ROMA": roma, "margin": margin}


def load_complete_rows(name, *markers):
    outcome, columns = load_dataset(name)
    scores = np.column_stack([columns[marker] for marker in markers])
    rows = ~np.isnan(scores).any(axis=1)
    return outcome[rows], scores[rows]


@pytest.mark.parametrize(
    ("name", "marker"),
    [("soochow", marker) for marker in ("CA125", "HE4", "ROMA")]
    + [("wieand", "y1"), ("wieand", "y2")]
    + [("delong1988", marker) for marker in ("alb", "totscore", "tp")],
)
def test_one_marker(name, marker):
    expected, (outcome, scores) = load_reference_values()[name][marker], load_complete_rows(name, marker)
    score = scores[:, 0]
    result = analysis.auc_interval(outcome, score, method="wald")
    assert (result.cases, result.controls) == (expected["cases"], expected["controls"])
    assert analysis.auc(outcome, score) == result.auc == approx_reference(expected["auc"])
    assert result.se == approx_reference(expected["auc_se"])
    assert result.ci == approx_reference(expected["auc_wald_ci"])
    assert analysis.partial_auc(outcome, score).area == approx_reference(expected["partial_auc_90_100"])
    for percent in (98, 95, 90):
        at_specificity = analysis.sensitivity_at_specificity(outcome, score, percent / 100)
        assert {
            "cut": at_specificity.cut,
            "sensitivity": at_specificity.sensitivity,
            "achieved_specificity": at_specificity.achieved_specificity,
            "interpolated_sensitivity": at_specificity.interpolated,
        } == approx_reference(expected[f"specificity_{percent}"])


@pytest.mark.parametrize(
    ("key", "marker", "cutoff"),
    [
        ("calls_CA125_at_least_35", "CA125", 35),
        ("calls_HE4_at_least_140", "HE4", 140),
        ("calls_ROMA", "margin", 0),
    ],
)
def test_calls(key, marker, cutoff):
    outcome, scores = load_complete_rows("soochow", marker)
    result = analysis.call_accuracy(outcome, analysis.apply_cutoff(scores[:, 0], cutoff))
    for measure, expected in load_reference_values()["soochow"][key].items():
        rate = getattr(result, measure)
        assert (rate.count, rate.total) == (expected["k"], expected["n"])
        assert rate.ci == approx_reference(expected["exact_ci"])


@pytest.mark.parametrize(
    ("name", "a", "b"), [("soochow", "ROMA", "CA125"), ("soochow", "HE4", "CA125"), ("wieand", "y1", "y2")]
)
def test_paired(name, a, b):
    expected, fit = (
        load_reference_values()[name][f"{a}_v_{b}"],
        analysis.delong(*load_complete_rows(name, a, b)),
    )
    test = fit.compare(0, 1)
    assert fit.cases + fit.controls == expected["n"]
    assert [*fit.auc, test.z, test.p] == approx_reference([*expected["auc"], expected["z"], expected["p"]])


def test_three_curves():
    expected = load_reference_values()["delong1988"]
    fit = analysis.delong(*load_complete_rows("delong1988", "alb", "totscore", "tp"))
    test = fit.all_equal()
    assert fit.covariance == approx_reference(np.array(expected["covariance"]))
    assert {"chi2": test.chi2, "df": test.df, "p": test.chi2_p} == approx_reference(expected["all_equal"])
    # With two contrasts and 12 controls, Hotelling's tail has a closed form.
    assert test.p == approx_reference((1 + expected["all_equal"]["chi2"] / 11) ** -5)


def test_repeated_draws_from_one_subject_widen_every_interval():
    rows = read_table("caret-psa/psa2b.csv")
    outcome, psa, subject = rows["d"] == 1, rows["tpsa"], rows["id"]
    result, naive = analysis.auc_interval(outcome, psa, subject=subject), analysis.auc_interval(outcome, psa)
    assert result.case_subjects + result.control_subjects == 141
    assert result.se**2 == approx_reference(oracles.compute_obuchowski_covariance(outcome, psa, psa, subject))
    resamples = islice(oracles.iterate_resampled_rows(np.random.default_rng(0), outcome, subject), 500)
    assert result.se == pytest.approx(
        np.std([oracles.compute_win_matrix(outcome[i], psa[i]).mean() for i in resamples]), rel=0.1
    )
    assert result.se > 1.5 * naive.se
    for interval in (
        lambda **options: analysis.auc_interval(outcome, psa, **options).ci,
        lambda **options: analysis.bootstrap_accuracy(outcome, psa, rng=1, **options).auc_ci,
        lambda **options: analysis.sensitivity_interval(outcome, psa, rng=1, **options).ci,
        lambda **options: analysis.partial_auc(outcome, psa, **options).ci,
        lambda **options: analysis.call_accuracy(outcome, psa >= 4, **options).specificity.ci,
    ):
        assert np.ptp(interval(subject=subject)) > 1.2 * np.ptp(interval())
