import numpy as np
import pytest

from studyvault.protocol.feasibility.assessment import assess_plan
from studyvault.protocol.manifest import build_outline
from studyvault.records.plan import Plan
from tests.support.exact_power import compute_exact_power
from tests.support.scoring import build_manifest

DAYS = [100 + 3 * index for index in range(77)] + [400 + index for index in range(43)]
CALLS = {
    "minimum_sensitivity": 0.5,
    "hoped_sensitivity": 0.75,
    "minimum_specificity": 0.9,
    "hoped_specificity": 0.97,
}


def create_manifest(days=DAYS, roles=None, **columns):
    """120 cases, of which 77 are within a year, then 400 general controls and 5 with a family history."""
    rng = np.random.default_rng(0)
    columns = {
        "days": days + [None] * 405,
        "group": [None] * 120 + ["general"] * 400 + ["family"] * 5,
        "CA125": rng.normal(size=525).tolist(),
        "age": rng.integers(55, 75, 525).tolist(),
    } | columns
    manifest = build_manifest("C" * 120 + "K" * 405, **columns)
    roles = {"site": "site"} | (roles or {})
    columns = [
        column.model_copy(update={"role": roles.get(column.name, column.role)}) for column in manifest.columns
    ]
    return manifest.model_copy(update={"columns": columns})


def assess_settings(manifest=None, team_count=1, **settings):
    plan = Plan(**{"primary_control_group": "general"} | settings)
    return assess_plan(plan, build_outline(manifest or create_manifest()), team_count, can_add_teams=True)


def get_sizes(assessment):
    return [(str(size.cases), str(size.controls)) for size in assessment.sizes]


@pytest.mark.parametrize(
    ("settings", "team_count", "expected"),
    [
        ({"step2": False}, 1, [(77, 400, 0.025)]),
        ({"training_fraction": 0.8}, 1, [(77, 400, 0.0125), (15, 80, 0.0125)]),
        ({"step1_alpha_share": 0.2, "planned_teams": 5}, 2, [(77, 400, 0.001), (38, 200, 0.004)]),
        ({"step1": False, "planned_teams": 2}, 5, [(38, 200, 0.005)]),
        ({"step2": False, "multiplicity": "none", "time_windows": [730]}, 5, [(120, 400, 0.025)]),
        ({"step2": False, "primary_control_group": None}, 0, [(77, 405, 0.025)]),
    ],
)
def test_power_follows_the_split_window_group_shares_and_teams(settings, team_count, expected):
    powers = [
        compute_exact_power(cases, 0.5, 0.75, tail) * compute_exact_power(controls, 0.9, 0.97, tail)
        for cases, controls, tail in expected
    ]
    assessment = assess_settings(team_count=team_count, **CALLS | settings)
    assert [power.low for power in assessment.power] == pytest.approx(powers)


def test_a_test_without_assumptions_gets_a_reason_and_no_figure():
    (power,) = assess_settings(step2=False, comparator="CA125").power
    assert power.low is None and "hoped-for AUC" in power.reason


def test_moving_a_window_by_days_reveals_no_case():
    sizes = {get_sizes(assess_settings(time_windows=[days]))[0][0] for days in range(181, 270, 4)}
    assert sizes == {"27 to 57"}
    assert build_outline(create_manifest([101, *DAYS[1:]])) == build_outline(create_manifest())


def test_the_outline_tells_nothing_of_the_comparators_accuracy():
    values = np.arange(525.0)
    assert build_outline(create_manifest(CA125=values.tolist())) == build_outline(
        create_manifest(CA125=np.random.default_rng(1).permutation(values).tolist())
    )


def test_a_split_by_site_cannot_isolate_one_subject():
    sites = ["North", "South", "South"] * 175
    outlines = []
    for row in (0, 300):
        manifest = create_manifest(site=[*sites[:row], "Tiny", *sites[row + 1 :]])
        outlines.append(build_outline(manifest))
    assert outlines[0] == outlines[1]
    assessment = assess_settings(manifest, split_by="site", training_cohorts=["North", "Tiny"])
    assert get_sizes(assessment)[1] == ("51", "266")
    assert (
        get_sizes(assess_settings(manifest, split_by="site", training_cohorts=["North", "South"]))[1][0]
        == "0 to 26"
    )


def test_repeated_specimens_count_once():
    manifest = create_manifest()
    manifest = manifest.model_copy(update={"subjects": [str(row // 2) for row in range(525)]})
    assert get_sizes(assess_settings(manifest))[0] == ("39", "200")


def test_an_outline_without_design_counts_gives_a_range():
    stored = build_outline(create_manifest()).model_copy(update={"design": None})
    assessment = assess_plan(Plan(**CALLS), stored, 1, can_add_teams=True)
    assert get_sizes(assessment) == [("0 to 120", "405"), ("0 to 60", "202")]
    assert assessment.power[0].low == 0 and "upload it again" in str(assessment.sections)


SEPARATED = [70] * 60 + [60] * 465


@pytest.mark.parametrize(
    ("settings", "columns", "expected"),
    [
        ({"training_fraction": 0.7}, {}, "Step 2: 120 controls give no lower bound"),
        ({"training_fraction": 0.9}, {}, "Step 2: 40 controls allow no false positive"),
        ({"training_fraction": 0.9}, {}, "scores 8 cases and 40 controls"),
        ({"training_fraction": 0.05}, {}, "training part has at most 6 cases"),
        ({"minimum_sensitivity_at_specificity": 0.3, "planned_teams": 5}, {}, "That takes at least 263"),
        # 0.0125 ** (1 / 38) is 0.891.
        (CALLS | {"minimum_sensitivity": 0.9}, {}, "A perfect one has a lower bound of 0.891"),
        ({"minimum_auc": 0.99}, {}, "no model can meet the criterion on AUC"),
        ({"minimum_sensitivity_at_specificity": 0.99}, {}, "criterion on sensitivity at the target"),
        ({"time_windows": [90]}, {}, "scores 0 cases"),
        ({"time_windows": [365, 730, 1095]}, {}, "over 730 and up to 1095 days has no case"),
        ({"cases_needed": 120}, {}, "needs 120 cases, and the manifest has 77"),
        ({"subgroups": [{"column": "age", "split_at": 600}]}, {}, "Splitting “age” at 600"),
        ({"subgroups": [{"column": "CA125"}]}, {}, "more than 20 values"),
        ({"subgroups": [{"column": "group"}]}, {}, "Only controls"),
        ({"subgroups": [{"column": "age"}]}, {"age": SEPARATED}, "At least one subgroup of “age”"),
        ({"adjust_for": ["age"]}, {"age": SEPARATED}, "no primary control with the same “age”"),
        (
            {"adjust_for": ["age"], "adjustment": "linear"},
            {"age": SEPARATED},
            "outside the primary controls'",
        ),
        ({"adjust_for": ["age", "year"]}, {"year": list(range(25)) * 21}, "up to 500 strata"),
        (
            {"primary_auc": "adjusted"},
            {"set": [*range(120), *[0] * 405], "roles": {"set": "matched_set"}},
            "no primary control in their matched set",
        ),
        ({"comparator": "CA125"}, {"CA125": [None] * 100 + list(range(425))}, "blank for 100 of 525"),
        ({"comparator": "HE4"}, {}, "“HE4” is not in the manifest"),
    ],
)
def test_unsupported_analyses_are_named(settings, columns, expected):
    assert expected in "\n".join(assess_settings(create_manifest(**columns), **settings).limitations)


def test_supported_analyses_are_not_named():
    settings = {"subgroups": [{"column": "age", "split_at": 65}], "adjust_for": ["age"], "minimum_auc": 0.7}
    assert assess_settings(comparator="CA125", **CALLS | settings).limitations == [
        "The control group “family” has 5 specimens, too few for a useful specificity."
    ]


def test_a_survival_plan_is_assessed_by_its_events():
    manifest = build_manifest("C" * 12 + "K" * 48).model_copy(update={"time": [1.0] * 60})
    assessment = assess_settings(
        manifest, outcome="survival", primary_control_group=None, time_windows=[], strata=[]
    )
    assert assessment.power == [] and get_sizes(assessment) == [("12", "48"), ("6", "24")]
    assert "Step 2: it scores 6 subjects with an event" in assessment.limitations[0]
