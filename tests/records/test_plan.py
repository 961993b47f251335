import pytest

from studyvault.records.manifest import ColumnOutline, Outline
from studyvault.records.plan import Plan, build_default_plan, check_plan, check_stored_plan
from studyvault.records.plan_fields import Subgroup
from tests.support.refusals import raises_refusal


def build_outline(groups=None, **roles):
    columns = [
        ColumnOutline(name=name, role=role, release="never", numeric=role in ("days", "comparator"))
        for name, role in roles.items()
    ]
    counts = {"specimens": 9, "subjects": 9, "cases": 3, "controls": 6}
    return Outline(**counts, others={}, control_groups=groups or {}, columns=columns)


def test_a_manifest_of_zhus_shape_gets_zhus_plan():
    manifest_outline = build_outline(
        {"family": 2, "general": 4}, CA125="comparator", days="days", group="control_group"
    )
    plan = build_default_plan(manifest_outline)
    check_plan(plan, manifest_outline)
    assert plan == Plan(comparator="CA125", primary_control_group="general")


def test_a_bare_manifest_gets_a_plan_that_fits_it_and_no_borrowed_cutoff():
    manifest_outline = build_outline(PSA="comparator")
    plan = build_default_plan(manifest_outline)
    check_plan(plan, manifest_outline)
    assert (plan.time_windows, plan.strata, plan.comparator_cutoff) == ([], ["outcome"], None)


@pytest.mark.parametrize(
    ("change", "value"),
    [
        ({"comparator": "HE4"}, "“HE4”"),
        ({"comparator": "city"}, "“city”"),
        ({"comparator_cutoff": 3}, "cut-off"),
        ({"subgroups": [Subgroup(column="city", split_at=2)]}, "“city”"),
        ({"adjust_for": ["city"], "adjustment": "linear"}, "“city”"),
        ({"primary_control_group": "general"}, "“general”"),
        ({"time_windows": [365]}, "days"),
        ({"strata": ["site"]}, "“site”"),
        ({"primary_auc": "adjusted"}, "matched set"),
        ({"detection_limits": "tie_to_widest"}, "“tie_to_widest”"),
    ],
)
def test_a_plan_that_does_not_fit_the_manifest_is_refused(change, value):
    manifest_outline = build_outline(city="covariate")
    with raises_refusal("plan_invalid", settings=[next(iter(change))]) as caught:
        check_plan(build_default_plan(manifest_outline).model_copy(update=change), manifest_outline)
    assert value in str(caught.value)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"step1": False, "step2": False}, "Step 1, Step 2 or both"),
        ({"time_windows": [730, 365]}, "rise"),
        ({"measures": ["sensitivity"]}, "primary measure"),
        ({"minimum_sensitivity": 0.5}, "both or neither"),
        ({"calibration": True}, "prevalence"),
        ({"comparator_cutoff": 1, "comparator_direction": "lower"}, "contradicts"),
        ({"partial_auc_to": 0.8}, "range"),
        ({"step1_deadline": "2030-02-01", "step2_deadline": "2030-01-01"}, "deadline"),
    ],
)
def test_a_plan_that_contradicts_itself_is_refused(fields, cause):
    with pytest.raises(ValueError, match=cause):
        Plan(**fields)


def test_a_new_plan_on_matched_data_must_choose_the_primary_auc():
    matched = build_outline(pair="matched_set")
    plan = build_default_plan(matched)
    assert plan.primary_auc == "adjusted"
    check_plan(plan, matched)
    with raises_refusal("plan_invalid", settings=["primary_auc"]):
        check_plan(plan.model_copy(update={"primary_auc": None}), matched)
    check_stored_plan(plan.model_copy(update={"primary_auc": None}), matched)
    plan = plan.model_copy(update={"primary_measure": "sensitivity_at_specificity"})
    with raises_refusal("plan_invalid", settings=["primary_measure"]):
        check_plan(plan, matched)
    check_plan(plan.model_copy(update={"primary_auc": "pooled"}), matched)
    assert build_default_plan(matched.model_copy(update={"survival": True})).primary_auc is None


def test_a_window_includes_its_upper_bound():
    days = [None, -1, 0, 365, 365.5, 730, 731]
    assert [Plan().find_time_window(day) for day in days] == [None, None, 0, 0, 1, 1, None]


def test_every_field_can_be_put_on_a_form():
    for name, field in Plan.model_fields.items():
        assert name == "format" or (field.title and field.description and field.json_schema_extra["section"])
