"""The plan's power at signing and in the report, and who may see it."""

import pytest
from django.urls import reverse

from studyvault.apps.preparation import feature
from studyvault.apps.preparation.actions import sizes
from studyvault.apps.preparation.documents.sizes import CutoffQuestion
from studyvault.apps.reports.presenters.report import compose_report
from studyvault.apps.studies.actions import plans
from studyvault.apps.studies.actions.changes.amendment import propose_manifest, propose_plan
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Stage
from studyvault.apps.studies.selectors import reviews
from studyvault.display.numbers import format_percent
from tests.apps.preparation.helpers import edit_draft_plan, put_size_in_plan
from tests.support.api import assert_ok, create_api_client
from tests.support.exact_power import compute_exact_power
from tests.support.world import MAPPING, write_manifest_csv

QUESTION = CutoffQuestion(
    least_sensitivity=0.4, hoped_sensitivity=0.8, least_specificity=0.6, hoped_specificity=0.9
)


def compute_step1_power(world, team_count, days=365):
    cases = sum(row["days"] is not None and row["days"] <= days for row in world.rows.values())
    controls = sum(row["group"] == "general" for row in world.rows.values())
    tail = 0.025 / 2 / team_count
    return compute_exact_power(cases, 0.4, 0.8, tail) * compute_exact_power(controls, 0.6, 0.9, tail)


def get_power_cells(sections):
    tables = [block for section in sections for block in section.blocks if block.kind == "table"]
    return [
        row[3]
        for table in tables
        if table.caption.startswith("Power,")
        for row in table.rows
        if "Calls" in row[1]
    ]


def test_page_and_api_show_the_power_of_the_edited_draft_and_expose_nobody(world, client):
    put_size_in_plan(world, QUESTION)
    edit_draft_plan(world, training_fraction=0.8)
    api = create_api_client(world.statistician, world.study)
    assessment = assert_ok(api.get("plan/assessment"))
    step1, step2 = (power["low"] for power in assessment["power"] if power["test"] == "calls")
    assert step1 == pytest.approx(compute_step1_power(world, 2)) and step2 < 0.1
    statement = assert_ok(api.get("plan/statement"))
    assert all(section in statement["sections"] for section in assessment["sections"])
    client.force_login(world.statistician)
    page = client.get(reverse("study:sign_plan", args=[world.study.id])).text
    assert format_percent(step1, 0) in page and "power is below the target of 80%" in page
    assert "allow no false positive" in page
    assert plans.get_exposure_facts(world.study) == {"statisticians_exposed": []}
    assert create_api_client(world.ada, world.study).get("plan/assessment").status_code == 403


def test_the_report_follows_later_teams_and_tells_a_blind_reader_no_power(world, client):
    put_size_in_plan(world, QUESTION)
    world.sign_plan()
    for name in ("Gamma", "Delta"):
        world.add_team(name, f"{name} lead")
    world.accept_exposure(world.statistician)
    sections = list(feature.list_report_sections(Viewer(world.statistician, world.study.id)))
    assert get_power_cells(sections)[0] == format_percent(compute_step1_power(world, 4), 0)
    (section,) = feature.list_report_sections(Viewer(world.ada, world.study.id))
    assert {block.kind for block in section.blocks} == {"paragraph"}
    for user, is_shown in ((world.coordinator, True), (world.ada, False)):
        client.force_login(user)
        assert (
            "allowing for 4 teams" in client.get(reverse("study:plan", args=[world.study.id])).text
        ) == is_shown


@pytest.mark.long
def test_an_unblinded_investigator_gets_the_statisticians_figures(world):
    settings = QUESTION.get_criteria() | QUESTION.get_assumptions()
    world.advance_to(Stage.STEP3, pooled_model=False, **settings).unblind_user(world.alan)
    expected, actual = (
        next(feature.list_report_sections(Viewer(user, world.study.id)))
        for user in (world.statistician, world.alan)
    )
    assert actual == expected and len(get_power_cells([actual])) == 2


def test_an_amendment_shows_the_power_of_the_new_plan(world):
    put_size_in_plan(world, QUESTION)
    world.sign_plan()
    plan = world.study.plan.settings.model_copy(update={"time_windows": [180]})
    proposal = propose_plan(
        **world.get_action_kwargs(world.statistician), plan=plan, reason="A shorter window"
    )
    cells = get_power_cells(reviews.read_review(world.coordinator, proposal).sections)
    assert cells[0] == format_percent(compute_step1_power(world, 2, days=180), 0)


def test_a_manifest_amendment_shows_the_power_without_withdrawn_subjects(world):
    put_size_in_plan(world, QUESTION)
    world.sign_plan()
    before = compute_step1_power(world, 2)
    world.rows = dict(list(world.rows.items())[:70])
    draft = world.check_manifest(write_manifest_csv(world.rows), MAPPING)
    proposal = propose_manifest(**world.get_action_kwargs(world.coordinator), draft=draft, reason="Withdrawn")
    world.accept_exposure(world.statistician)
    cells = get_power_cells(reviews.read_review(world.statistician, proposal).sections)
    assert cells[0] == format_percent(compute_step1_power(world, 2), 0) != format_percent(before, 0)


def test_the_report_replaces_a_power_that_release_0_1_0_wrote_in_the_plan(world):
    sizes.request_size(**world.get_action_kwargs(world.statistician), question=QUESTION)
    claim = f"38 cases and 52 controls give a power of 85% to show {QUESTION.describe_claim()}, by one-sided 97.5% bounds."
    world.sign_plan(size_basis=claim, cases_needed=38, controls_needed=52, **QUESTION.get_criteria())
    world.accept_exposure(world.statistician)
    _, sections = compose_report(Viewer(world.statistician, world.study.id))
    assert "give a power of" not in str(sections)
    assert get_power_cells(sections)[0] == format_percent(compute_step1_power(world, 2), 0)
