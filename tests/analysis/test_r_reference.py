"""The statistics against R, on simulated data.

`r_reference/compute_values.R` holds the R call behind each expected value. These tests do not need R.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

import analysis

REFERENCE_DIRECTORY = Path(__file__).parent / "r_reference"
EXPECTED = json.loads((REFERENCE_DIRECTORY / "values.json").read_text())
ACCURACY, FEATURES, SURVIVAL = (
    np.genfromtxt(REFERENCE_DIRECTORY / f"{name}.csv", delimiter=",", names=True)
    for name in ("accuracy", "features", "survival")
)
OUTCOME = ACCURACY["outcome"] == 1
FIRST_CALL, SECOND_CALL = ACCURACY["continuous"] >= 0.75, ACCURACY["tied"] >= 2
TIME, EVENT = SURVIVAL["time"], SURVIVAL["event"] == 1


def approx(expected):
    return pytest.approx(expected, rel=1e-9, abs=0)


def get_fields(result, names):
    return {name: getattr(result, name) for name in names}


@pytest.mark.parametrize("marker", EXPECTED["markers"])
def test_auc_matches_proc(marker):
    expected = EXPECTED["markers"][marker]
    result = analysis.auc_interval(OUTCOME, ACCURACY[marker], method="wald")
    assert analysis.auc(OUTCOME, ACCURACY[marker]) == approx(expected["auc"])
    assert [result.auc, result.se, *result.ci] == approx(
        [expected["auc"], expected["se"], *expected["wald_ci"]]
    )


@pytest.mark.parametrize("marker", EXPECTED["markers"])
def test_partial_auc_matches_proc(marker):
    expected, result = EXPECTED["markers"][marker], analysis.partial_auc(OUTCOME, ACCURACY[marker], (0.9, 1))
    assert result.area == approx(expected["partial_auc"])
    assert result.standardised == approx(expected["standardised_partial_auc"])


@pytest.mark.parametrize("marker", EXPECTED["markers"])
def test_sensitivity_at_specificity_matches_proc(marker):
    for expected in EXPECTED["markers"][marker]["at_specificity"]:
        result = analysis.sensitivity_at_specificity(OUTCOME, ACCURACY[marker], expected["specificity"])
        assert get_fields(result, expected) == approx(expected)


@pytest.mark.parametrize("expected", EXPECTED["paired"], ids=lambda expected: "-".join(expected["markers"]))
def test_paired_delong_matches_proc(expected):
    result = analysis.delong(OUTCOME, np.column_stack([ACCURACY[marker] for marker in expected["markers"]]))
    test = result.compare(0, 1)
    assert result.covariance[0, 1] == approx(expected["covariance"])
    assert (test.z, test.p) == approx((expected["z"], expected["p"]))


def test_unpaired_delong_statistic_matches_proc():
    sites = (ACCURACY["site"] == site for site in (1, 2))
    first, second = (analysis.auc_interval(OUTCOME[rows], ACCURACY["continuous"][rows]) for rows in sites)
    assert analysis.unpaired_delong(first, second).z == approx(EXPECTED["unpaired_z"])


@pytest.mark.parametrize("measure", EXPECTED["calls"])
def test_exact_interval_matches_binom_test(measure):
    expected, rate = EXPECTED["calls"][measure], getattr(analysis.call_accuracy(OUTCOME, FIRST_CALL), measure)
    assert (rate.count, rate.total) == (expected["count"], expected["total"])
    assert rate.ci == approx(expected["ci"])


@pytest.mark.parametrize("measure", EXPECTED["calls"])
def test_mcnemar_matches_binom_test(measure):
    test = getattr(analysis.mcnemar(OUTCOME, FIRST_CALL, SECOND_CALL), measure)
    assert test.p == approx(EXPECTED["calls"][measure]["mcnemar_p"])


@pytest.mark.parametrize("measure", EXPECTED["calls"])
def test_compare_rates_matches_fisher_test(measure):
    sites = (ACCURACY["site"] == site for site in (1, 2))
    first, second = (
        getattr(analysis.call_accuracy(OUTCOME[rows], FIRST_CALL[rows]), measure) for rows in sites
    )
    assert analysis.compare_rates(first, second).p == approx(EXPECTED["calls"][measure]["fisher_p_by_site"])


def test_calibration_matches_glm():
    result = analysis.calibration(OUTCOME, expit(ACCURACY["continuous"] - 3), prevalence=0.05)
    actual = {"intercept": result.intercept.estimate, "slope": result.slope.estimate}
    assert actual == approx(EXPECTED["calibration"])


def test_wilcoxon_scan_matches_wilcox_test():
    expected, values = EXPECTED["wilcoxon"], np.column_stack([FEATURES[f"x{i}"] for i in range(1, 13)])
    scan = analysis.wilcoxon_scan(FEATURES["outcome"], values)
    assert scan.missing.any()
    assert scan.auc * scan.cases * scan.controls == approx(expected["u"])
    assert scan.p == approx(expected["p"])
    assert scan.log10_p == approx(np.log10(expected["p"]))
    assert scan.q == approx(expected["q"])


def test_holm_matches_p_adjust():
    assert analysis.holm(EXPECTED["wilcoxon"]["p"]) == approx(EXPECTED["wilcoxon"]["holm"])


def test_cox_screen_matches_coxph():
    screen = analysis.cox_screen(TIME, EVENT, np.column_stack([SURVIVAL[name] for name in EXPECTED["cox"]]))
    assert screen.missing.any()
    for index, expected in enumerate(EXPECTED["cox"].values()):
        actual = {name: values[index] for name, values in get_fields(screen, expected).items()}
        assert actual == pytest.approx(expected, rel=1e-6, abs=0)


def test_hazard_ratio_by_subject_matches_coxph():
    result = analysis.hazard_ratio(TIME, EVENT, SURVIVAL["x1"], subject=SURVIVAL["subject"])
    assert (result.beta, result.se) == pytest.approx(
        (EXPECTED["cox"]["x1"]["beta"], EXPECTED["clustered_cox_se"])
    )


@pytest.mark.parametrize("feature", EXPECTED["concordance"]["harrell"])
def test_harrells_c_matches_survival(feature):
    result = analysis.concordance(TIME, EVENT, SURVIVAL[feature])
    actual = get_fields(result, ["c", "se", "concordant", "discordant"]) | {"tied.x": result.tied}
    assert actual == approx(EXPECTED["concordance"]["harrell"][feature])


@pytest.mark.parametrize(
    ("variant", "options"), [("uno", {"horizon": 36}), ("clustered", {"subject": SURVIVAL["subject"]})]
)
def test_concordance_variants_match_survival(variant, options):
    expected = EXPECTED["concordance"][variant]
    assert get_fields(analysis.concordance(TIME, EVENT, SURVIVAL["x1"], **options), expected) == approx(
        expected
    )


def test_concordance_difference_matches_survival():
    result = analysis.compare_concordance(TIME, EVENT, SURVIVAL["x1"], SURVIVAL["x2"])
    assert result.se == approx(EXPECTED["concordance"]["difference_se"])


@pytest.mark.parametrize("field", EXPECTED["kaplan_meier"])
def test_kaplan_meier_matches_survfit(field):
    actual = getattr(analysis.kaplan_meier(TIME, EVENT), field)
    assert np.asanyarray(actual).tolist() == approx(EXPECTED["kaplan_meier"][field])


@pytest.mark.parametrize("field", EXPECTED["log_rank"])
def test_log_rank_matches_survdiff(field):
    actual = getattr(analysis.log_rank(TIME, EVENT, SURVIVAL["group"]), field)
    assert actual == approx(EXPECTED["log_rank"][field])
