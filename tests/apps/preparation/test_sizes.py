"""Size calculations, and putting their answers in the plan."""

import pytest

from studyvault.apps.preparation.actions import sizes
from studyvault.apps.preparation.documents.sizes import CutoffQuestion, GainQuestion, SensitivityQuestion
from tests.apps.preparation.helpers import edit_draft_plan, put_size_in_plan
from tests.support.api import assert_ok, create_api_client
from tests.support.exact_power import compute_exact_power
from tests.support.refusals import raises_refusal

RATES = {
    "least_sensitivity": 0.75,
    "hoped_sensitivity": 0.9,
    "least_specificity": 0.8,
    "hoped_specificity": 0.95,
}


def test_the_answer_allows_for_the_split_and_goes_into_the_plan(world):
    api = create_api_client(world.statistician, world.study)
    size = assert_ok(api.post("sizes", {"question": {"aim": "cutoff", "training_fraction": 0.75, **RATES}}))
    answer = size["answer"]
    validation_counts = answer["cases"] // 4, answer["controls"] // 4
    power = compute_exact_power(validation_counts[0], 0.75, 0.9) * compute_exact_power(
        validation_counts[1], 0.8, 0.95
    )
    assert answer["power"] == pytest.approx(power) and power >= 0.8

    assert_ok(api.post(f"sizes/{size['id']}/plan"))
    world.study.refresh_from_db()
    world.sign_plan()
    plan = world.study.plan.settings
    assert (plan.cases_needed, plan.controls_needed) == (answer["cases"], answer["controls"])
    assert (plan.training_fraction, plan.minimum_sensitivity, plan.minimum_specificity) == (0.75, 0.75, 0.8)
    assert (plan.hoped_sensitivity, plan.hoped_specificity, plan.planned_teams) == (0.9, 0.95, 2)
    assert api.post(f"sizes/{size['id']}/plan").status_code == 409


def test_a_worker_simulates_a_size_with_enough_controls_for_both_steps(world):
    question = SensitivityQuestion(
        least_sensitivity=0.05, hoped_sensitivity=0.95, training_fraction=0.05, alpha_share=0.99, teams=5
    )
    size = sizes.request_size(**world.get_action_kwargs(world.coordinator), question=question)
    assert size.answer is None
    world.run_jobs()
    size.refresh_from_db()
    # A lower bound needs 0.98 ** controls / 2 to be under the step's error rate.
    assert 0.98 ** size.answer["validation_controls"] / 2 < 0.025 * 0.99 / 5
    assert 0.98 ** size.answer["controls"] / 2 < 0.025 * 0.01 / 5


def test_a_second_size_replaces_the_first_and_keeps_typed_settings(world):
    edit_draft_plan(world, minimum_auc=0.7, size_basis="From the pilot.")
    put_size_in_plan(world, CutoffQuestion(**RATES))
    plan = put_size_in_plan(world, GainQuestion(comparator_auc=0.6, hoped_auc=0.9, sd_ratio=2))
    assert (plan.minimum_sensitivity, plan.minimum_specificity, plan.hoped_sensitivity) == (None, None, None)
    assert (plan.hoped_auc, plan.sd_ratio, plan.minimum_auc, plan.size_basis) == (
        0.9,
        2,
        0.7,
        "From the pilot.",
    )
    plan = put_size_in_plan(world, CutoffQuestion(**RATES))
    assert (plan.hoped_auc, plan.sd_ratio, plan.minimum_sensitivity) == (None, 1, 0.75)


def test_a_size_for_an_easier_test_than_the_plans_is_refused(world):
    with raises_refusal("size_error_rate_too_high", team_count=2, step=2, available=pytest.approx(0.025 / 4)):
        put_size_in_plan(world, CutoffQuestion(**RATES, teams=1))
    edit_draft_plan(world, primary_measure="sensitivity_at_specificity")
    with raises_refusal("plan_has_no_auc_comparison"):
        put_size_in_plan(world, GainQuestion(comparator_auc=0.6, hoped_auc=0.9))


def test_a_size_that_ignores_the_plans_split_or_cannot_be_met_is_refused(world):
    action_kwargs = world.get_action_kwargs(world.statistician)
    size = sizes.request_size(**action_kwargs, question=CutoffQuestion(**RATES, training_fraction=0))
    with raises_refusal("size_split_mismatch", plan_has_step2=True):
        sizes.apply_size_to_plan(**action_kwargs, sizing=size)
    with raises_refusal("size_not_computable"):
        sizes.request_size(**action_kwargs, question=CutoffQuestion(**RATES | {"hoped_sensitivity": 0.7501}))
    with pytest.raises(ValueError, match="hoped-for specificity must be above"):
        CutoffQuestion(**RATES | {"hoped_specificity": 0.7})
