"""Two published models for the Soochow ovarian data, computed without the product's code, and R's results."""

import math
from collections.abc import Mapping
from typing import Any

import pytest

from tests.support.shared import load_reference_values

ROMA_FORMULA = """before = -12 + 2.38 * ln(HE4) + 0.0626 * ln(CA125)
after = -8.09 + 1.04 * ln(HE4) + 0.732 * ln(CA125)
score = logistic(ifelse(Menopause == 1, after, before))
call = score >= ifelse(Menopause == 1, 0.299, 0.114)"""


def predict_roma(patient: Mapping[str, str]) -> dict[str, Any]:
    if not (patient["HE4"] and patient["CA125"]):
        return {"failed": "no HE4 or CA125"}
    he4, ca125 = math.log(float(patient["HE4"])), math.log(float(patient["CA125"]))
    if patient["Menopause"] == "1":
        log_odds, cutoff = -8.09 + 1.04 * he4 + 0.732 * ca125, 0.299
    else:
        log_odds, cutoff = -12 + 2.38 * he4 + 0.0626 * ca125, 0.114
    risk = 1 / (1 + math.exp(-log_odds))
    return {"score": risk, "call": int(risk >= cutoff)}


def predict_he4_call(patient: Mapping[str, str]) -> dict[str, Any]:
    return {"call": int(float(patient["HE4"]) >= 140)} if patient["HE4"] else {"failed": "no HE4"}


def build_prediction_row(team: str, code: str, patient: Mapping[str, str]) -> dict[str, Any]:
    """Team Rome predicts with ROMA, and any other team with the HE4 call."""
    markers, predict = (
        (["HE4", "CA125", "Menopause"], predict_roma) if team == "Rome" else (["HE4"], predict_he4_call)
    )
    row = {"code": code, "score": "", "call": "", "failed": ""} | {
        marker: patient[marker] for marker in markers
    }
    return row | predict(patient)


def assert_step_1_matches_reference(results: dict[str, Any]) -> None:
    expected = load_reference_values()["soochow"]
    models = {model["name"]: model["binary"] for model in results["models"]}
    for name in ("ROMA", "CA125"):
        actual, reference = models[name]["windows"][0], expected[name]
        assert (actual["cases"], actual["controls"]) == (reference["cases"], reference["controls"])
        assert (actual["auc"]["value"], actual["auc"]["se"]) == pytest.approx(
            (reference["auc"], reference["auc_se"]), abs=1e-9
        )
        at_98 = actual["sensitivity_at_specificity"]
        assert (at_98["value"], at_98["cut"]) == pytest.approx(
            (reference["specificity_98"]["sensitivity"], reference["specificity_98"]["cut"]), abs=1e-9
        )
    calls = {
        "ROMA": "calls_ROMA",
        "HE4 at least 140": "calls_HE4_at_least_140",
        "CA125": "calls_CA125_at_least_35",
    }
    for name, key in calls.items():
        for measure, reference in expected[key].items():
            actual = models[name]["windows"][0][measure]
            assert (actual["k"], actual["n"]) == (reference["k"], reference["n"])
            assert [actual["low"], actual["high"]] == pytest.approx(reference["exact_ci"], abs=1e-9)
    tests = [contrast for comparison in results["comparisons"] for contrast in comparison["contrasts"]]
    (delong,) = [contrast for contrast in tests if contrast["measure"] == "auc"]
    assert (delong["z"], delong["p"]) == pytest.approx(
        (expected["ROMA_v_CA125"]["z"], expected["ROMA_v_CA125"]["p"]), abs=1e-9
    )
