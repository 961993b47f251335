from datetime import date

import pytest

from studyvault.apps.reports.presenters.report import compose_report
from studyvault.apps.studies.actions import manifests, scoring
from studyvault.apps.studies.actions.changes.amendment import propose_manifest, propose_plan
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Stage
from studyvault.apps.studies.presenters.method_notices import describe_released_summary
from studyvault.apps.studies.selectors import exports, results, statements
from studyvault.display import text
from studyvault.errors import BadInput
from studyvault.tables import read_table, write_csv
from tests.support.api import assert_ok, create_api_client
from tests.support.refusals import raises_refusal
from tests.support.studies import (
    amend_manifest,
    disclose_specimens,
    get_confirmatory_by_team,
    read_main_result,
)
from tests.support.world import MAPPING, MODEL, write_manifest_csv


def amend_plan(world, **changes):
    plan = world.study.plan.settings.model_copy(update=changes)
    world.approve_proposal(
        propose_plan(**world.get_action_kwargs(world.statistician), plan=plan, reason="Second thoughts")
    )


def build_corrected_rows(world, part):
    """The manifest's rows, with one general control in `part` changed to a case."""
    release, source_ids = world.read_release(world.ada), world.get_source_ids(world.alpha)
    part_source_ids = [
        source_ids[code]
        for code, code_part in zip(release.text("code"), release.text("part"), strict=True)
        if code_part == part
    ]
    source_id = next(
        source_id for source_id in part_source_ids if world.rows[source_id]["group"] == "general"
    )
    return world.rows | {
        source_id: world.rows[source_id] | {"status": "malignant", "days": 100, "group": None}
    }


def get_sample_sizes(result):
    primary = result.models[0].binary.primary
    return primary.cases, primary.controls


def test_a_hidden_correction_is_rescored_and_releases_nothing(world):
    world.skip_to(Stage.STEP2_OPEN)
    (cases, controls), split, release_count = (
        get_sample_sizes(read_main_result(world, 1)),
        world.study.split_id,
        world.study.releases.count(),
    )
    amend_manifest(world, build_corrected_rows(world, "validation"))
    assert get_sample_sizes(read_main_result(world, 1)) == (cases + 1, controls - 1)
    assert get_confirmatory_by_team(world, 1) == {"Alpha": True, "Beta": True}
    assert get_sample_sizes(
        results.read_result(world.statistician, world.study.results.get(manifest__number=1))
    ) == (
        cases,
        controls,
    )
    assert (world.study.split_id, world.study.releases.count()) == (split, release_count)


def test_correcting_a_released_value_is_a_new_release(world):
    world.skip_to(Stage.STEP2_OPEN)
    case_count = world.read_release(world.ada).text("outcome").count("case")
    stale_draft = world.check_predictions(
        world.ada, MODEL, write_csv(["code", "score", "m"], world.build_predictions(world.ada))
    )
    amend_manifest(world, build_corrected_rows(world, "training"))
    assert world.read_release(world.ada).text("outcome").count("case") == case_count + 1
    with raises_refusal("release_corrected"):
        statements.build_lock_statement(world.ada, world.study, stale_draft)


def test_a_corrected_outcome_is_disclosed_again_after_an_emergency_unblinding(world):
    rows = build_corrected_rows(world.skip_to(Stage.STEP2_OPEN), "validation")
    (source_id,) = [source_id for source_id in rows if rows[source_id] != world.rows[source_id]]
    disclose_specimens(world, world.alan, [source_id])
    amend_manifest(world, rows)
    downloads = [
        exports.export_sealed_file(world.alan, world.study, release.file)
        for release in world.study.releases.filter(person=world.alan)
    ]
    assert [read_table(download.content).text("outcome") for download in downloads] == [["control"], ["case"]]


def test_a_corrected_column_goes_through_the_leak_check(world):
    world.skip_to(Stage.STEP1_OPEN)
    with raises_refusal("leak_detected", columns=["age"]):
        amend_manifest(
            world,
            {source_id: row | {"age": None} if row["days"] else row for source_id, row in world.rows.items()},
        )


def test_a_withdrawn_subject_is_excluded_from_later_results_and_releases(world):
    world.skip_to(Stage.STEP1_CLOSED)
    cases, controls = get_sample_sizes(read_main_result(world, 1))
    withdrawn_id = next(source_id for source_id, row in world.rows.items() if row["group"] == "general")
    amend_manifest(
        world, {source_id: row for source_id, row in world.rows.items() if source_id != withdrawn_id}
    )
    assert get_sample_sizes(read_main_result(world, 1)) == (cases, controls - 1)
    assert len(world.advance_to(Stage.STEP2_OPEN).read_release(world.ada)) == 119
    world.advance_to(Stage.STEP3).unblind_user(world.ada)
    assert len(world.read_release(world.ada)) == 119


def test_an_amendment_marks_the_released_summary_and_changes_no_figure(world):
    rows = build_corrected_rows(world.skip_to(Stage.STEP2_OPEN), "validation")
    summary = results.read_summary(world.bea, world.advance_to(Stage.STEP3).study)
    assert "predate" not in text.render(describe_released_summary(world.bea, world.study))
    api = create_api_client(world.bea, world.study)

    def get_summary_flags():
        figures = assert_ok(api.get("summary"))["figures"]
        return figures["superseded"], any(
            row["confirmatory"] for step in figures["steps"] for row in step["rows"]
        )

    assert get_summary_flags() == (False, True)
    amend_manifest(world, rows)
    assert get_summary_flags() == (True, False)
    assert results.read_summary(world.bea, world.study) == summary
    _, report_sections = compose_report(Viewer(world.bea, world.study.id))
    for sections in (describe_released_summary(world.bea, world.study), report_sections):
        summary_text = text.render([section for section in sections if section.title.endswith(": summary")])
        assert summary_text.count("figures predate the amendment") == 2
        assert "Superseded" in summary_text and "Confirmatory" not in summary_text
    assert world.study.results.filter(manifest__number=2, file__isnull=False).count() == 3


def test_a_signed_manifest_is_not_replaced_and_gains_no_specimen(world):
    early_draft = world.check_manifest(write_manifest_csv(world.rows), MAPPING)
    world.sign_plan()
    with raises_refusal("manifest_needs_amendment"):
        manifests.adopt_manifest(**world.get_action_kwargs(world.coordinator), draft=early_draft)
    with raises_refusal("manifest_draft_outdated"):
        propose_manifest(**world.get_action_kwargs(world.coordinator), draft=early_draft, reason="Why not")
    with pytest.raises(BadInput, match="“NEW”"):
        amend_manifest(world, world.rows | {"NEW": world.rows["SRC-0001"] | {"person": "NEW"}})


def test_a_plan_amended_while_the_statistician_is_blind_is_the_confirmatory_one(world):
    world.sign_plan(resamples=200)
    amend_plan(world, target_specificity=0.9)
    assert read_main_result(world.advance_to(Stage.STEP1_CLOSED), 1).plan.target_specificity == 0.9
    assert get_confirmatory_by_team(world, 1) == {"Alpha": True, "Beta": True}
    assert world.study.results.count() == 1


def test_a_later_plan_is_exploratory_and_the_first_stays_confirmatory(world):
    world.skip_to(Stage.STEP1_CLOSED)
    amend_plan(world, target_specificity=0.9)
    amended_result = results.read_result(world.statistician, world.study.results.get(basis="amended"))
    assert amended_result.plan.target_specificity == 0.9 and not any(
        model.confirmatory for model in amended_result.models
    )
    assert read_main_result(world, 1).plan.target_specificity == 0.98
    assert get_confirmatory_by_team(world, 1) == {"Alpha": True, "Beta": True}


def test_moving_a_deadline_changes_no_result(world):
    amend_plan(world.skip_to(Stage.STEP1_CLOSED), step2_deadline=date(2030, 1, 1))
    assert world.study.results.count() == 1


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"training_fraction": 0.6}, "split_settings_fixed"),
        ({"strata": ["outcome"]}, "split_settings_fixed"),
        ({"step2": False}, "workflow_settings_fixed"),
    ],
)
def test_no_amendment_redraws_the_split_or_drops_a_step(world, change, code):
    with raises_refusal(code):
        amend_plan(world.skip_to(Stage.STEP1_OPEN), **change)


def test_an_unplanned_analysis_is_recorded_and_exploratory(world):
    world.skip_to(Stage.STEP1_CLOSED)
    plan = world.study.plan.settings.model_copy(update={"primary_control_group": "family"})
    with raises_refusal("nothing_to_explore", step=2):
        scoring.explore_step(**world.get_action_kwargs(world.statistician), step=2, plan=plan)
    run = scoring.explore_step(**world.get_action_kwargs(world.statistician), step=1, plan=plan)
    world.run_jobs()
    run.refresh_from_db()
    result = results.read_result(world.statistician, run)
    assert get_sample_sizes(result)[1] == sum(row["group"] == "family" for row in world.rows.values())
    assert not any(model.confirmatory for model in result.models)
    assert read_main_result(world, 1).plan.primary_control_group == "general"
