"""Real data against the values that R's pROC gives for it."""

import csv
from math import exp, log

import pytest

from tests.support.scoring import build_entrant, build_manifest, score_study
from tests.support.shared import get_shared_path, load_reference_values


def compute_roma(row):
    if not (row["HE4"] and row["CA125"]):
        return None, None
    he4, ca125 = log(float(row["HE4"])), log(float(row["CA125"]))
    after = row["Menopause"] == "1"
    index = -8.09 + 1.04 * he4 + 0.732 * ca125 if after else -12 + 2.38 * he4 + 0.0626 * ca125
    risk = 1 / (1 + exp(-index))
    return risk, risk >= (0.299 if after else 0.114)


@pytest.fixture(scope="module")
def soochow():
    rows = list(csv.DictReader(get_shared_path("data/soochow-ovarian/soochow.csv").read_text().splitlines()))
    study = build_manifest(
        ["CK"[int(row["TYPE"])] for row in rows],
        CA125=[float(r["CA125"]) if r["CA125"] else None for r in rows],
    )
    he4 = build_entrant("HE4", calls=[float(row["HE4"]) >= 140 if row["HE4"] else None for row in rows])
    measures = ["sensitivity", "specificity", "auc", "sensitivity_at_specificity", "partial_auc"]
    plan = {"comparator": "CA125", "comparator_cutoff": 35, "measures": measures, "interpolate": True}
    return score_study(
        study,
        build_entrant("ROMA", *zip(*map(compute_roma, rows), strict=True)),
        he4,
        auc_interval="wald",
        **plan,
    )


@pytest.mark.parametrize(("id", "name"), [("ROMA1", "ROMA"), ("comparator", "CA125")])
def test_scores(soochow, id, name):
    result, expected = soochow.model(id).binary.primary, load_reference_values()["soochow"][name]
    area, at = result.auc, result.sensitivity_at_specificity
    assert (result.cases, result.controls) == (expected["cases"], expected["controls"])
    assert [area.value, area.se, area.low, area.high, result.partial_auc.value] == pytest.approx(
        [expected["auc"], expected["auc_se"], *expected["auc_wald_ci"], expected["partial_auc_90_100"]],
        abs=1e-9,
    )
    assert [at.cut, at.value, at.achieved_specificity, at.interpolated] == pytest.approx(
        list(expected["specificity_98"].values()), abs=1e-9
    )


@pytest.mark.parametrize(
    ("id", "name"), [("ROMA1", "ROMA"), ("HE41", "HE4_at_least_140"), ("comparator", "CA125_at_least_35")]
)
def test_calls(soochow, id, name):
    for measure, expected in load_reference_values()["soochow"][f"calls_{name}"].items():
        result = soochow.model(id).binary.primary.measure(measure)
        assert (result.k, result.n) == (expected["k"], expected["n"])
        assert [result.low, result.high] == pytest.approx(expected["exact_ci"], abs=1e-9)


def test_roma_against_the_comparator(soochow):
    (test,) = (item.contrasts[0] for item in soochow.comparisons if item.a == "ROMA1")
    expected = load_reference_values()["soochow"]["ROMA_v_CA125"]
    assert [test.cases + test.controls, test.a, test.b, test.z, test.p] == pytest.approx(
        [expected["n"], *expected["auc"], expected["z"], expected["p"]], abs=1e-9
    )


def test_romas_unscored_specimens_are_all_cases_and_count_against_it_in_the_worst_case(soochow):
    model = soochow.model("ROMA1")
    assert [(item.unscored, item.of) for item in model.unscored] == [(25, 171), (0, 178)]
    assert model.binary.worst_case.auc.value == pytest.approx(
        load_reference_values()["soochow"]["ROMA"]["auc"] * 146 / 171
    )
