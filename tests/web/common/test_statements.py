"""A signing page and its API route must show a signer the same statement."""

import html
import re

import pytest

from studyvault.apps.jobs.runner import run_waiting_jobs
from studyvault.apps.studies.actions import plans
from studyvault.apps.studies.actions.changes.amendment import propose_plan
from studyvault.apps.studies.actions.changes.membership import propose_membership
from studyvault.apps.studies.actions.changes.stage import propose_stage
from studyvault.apps.studies.models import Role, Stage
from studyvault.apps.studies.selectors import design
from studyvault.demo.driver import get_administrator
from studyvault.records.drafts import MappedColumn
from studyvault.tables import write_csv
from tests.support.api import assert_ok, create_api_client
from tests.support.study_pages import get_page
from tests.support.world import MAPPING, MODEL, write_manifest_csv


def list_section_texts(sections):
    """Every paragraph and table cell of an API response's `sections`, in order."""
    for block in (block for section in sections for block in section["blocks"]):
        if block["kind"] == "paragraph":
            yield block["text"]
        elif table := (block if block["kind"] == "table" else block["table"]):
            yield from (cell for row in table["rows"] for cell in row)


def assert_page_shows(response, sections):
    """Assert that the page was rendered from `sections`, and that its HTML has their text in order."""
    assert response.status_code == 200
    assert [section.model_dump(mode="json") for section in response.context["sections"]] == sections
    page_text = html.unescape(re.sub(r"<[^>]*>", " ", response.text))
    offset = 0
    for text in list_section_texts(sections):
        offset = page_text.index(text, offset) + len(text)


@pytest.fixture
def compare_statement(client, world):
    """A function that asserts that a page and a route agree for `user`, and returns the statement's text."""

    def compare(user, page_path, api_path):
        response = get_page(client, world.study, user, page_path)
        statement = assert_ok(create_api_client(user, world.study).get(api_path))
        assert_page_shows(response, statement["sections"])
        page_statement = response.context["form"].statement
        assert (page_statement.meaning, page_statement.digest) == (statement["meaning"], statement["digest"])
        return "\n".join(list_section_texts(statement["sections"]))

    return compare


@pytest.fixture
def compare_proposal(world, compare_statement):
    """A function that compares a proposal for its proposer, signs it, and compares it for `countersigner`."""

    def compare(proposal, countersigner):
        run_waiting_jobs()
        path = f"proposals/{proposal.id}/"
        proposer_text = compare_statement(proposal.proposer, path, f"{path}statement")
        proposer = create_api_client(proposal.proposer, world.study)
        assert_ok(proposer.post(f"{path}sign", proposer.build_signature(f"{path}statement")))
        return proposer_text, compare_statement(countersigner, path, f"{path}statement")

    return compare


def test_plan_statement(world, compare_statement):
    action_kwargs = world.get_action_kwargs(world.statistician)
    plan = design.get_working_plan(**action_kwargs).model_copy(update={"comparator_cutoff": 35})
    plans.save_plan(**action_kwargs, plan=plan)
    assert "40 cases and 80 controls" in compare_statement(world.statistician, "plan/sign/", "plan/statement")


def test_registration_statement(client, world):
    world.sign_plan(resamples=200)
    world.advance_stage()
    ada = create_api_client(world.ada, world.study)
    model_section, *sections = assert_ok(ada.post("registration/statement", MODEL.model_dump()))["sections"]
    assert MODEL.formula in list_section_texts([model_section])
    # On the page, the model is the form that is being signed.
    assert sections
    assert_page_shows(get_page(client, world.study, world.ada, "team/register/"), sections)


def test_lock_statement(world, compare_statement):
    world.skip_to(Stage.STEP1_OPEN)
    rows = world.build_predictions(world.ada)
    draft = world.check_predictions(world.ada, MODEL, write_csv(["code", "score", "m"], rows))
    text = compare_statement(world.ada, f"drafts/{draft.id}/lock/", f"drafts/{draft.id}/statement")
    assert MODEL.formula in text and rows[0][0] in text


def test_unblinding_statement(world, compare_statement):
    world.skip_to(Stage.STEP3)
    assert "outside analyst" in compare_statement(world.ada, "unblind/", "unblinding/statement")


def test_stage_proposal_that_the_leak_check_stopped(world, compare_proposal):
    rows = {source_id: row | {"grade": row["status"]} for source_id, row in world.rows.items()}
    columns = [*MAPPING.columns, MappedColumn(name="grade", release="step1")]
    world.supply_manifest(write_manifest_csv(rows), MAPPING.model_copy(update={"columns": columns}))
    world.sign_plan(resamples=200)
    proposal = propose_stage(**world.get_action_kwargs(world.coordinator), withheld=["age"])
    world.accept_exposure(world.statistician)
    for text in compare_proposal(proposal, world.statistician):
        assert "“grade”" in text and "Withheld: age" in text


def test_only_the_statistician_previews_the_summary(world, compare_proposal):
    world.skip_to(Stage.STEP2_CLOSED)
    world.respond_to_findings()
    proposal = propose_stage(**world.get_action_kwargs(world.coordinator))
    coordinator_text, statistician_text = compare_proposal(proposal, world.statistician)
    estimate = re.compile(r"\b0\.\d\d\b")
    assert "under embargo until" in coordinator_text and not estimate.search(coordinator_text)
    assert "under embargo until" not in statistician_text and estimate.search(statistician_text)


def test_plan_amendment(world, compare_proposal):
    world.skip_to(Stage.STEP1_OPEN)
    plan = world.study.plan.settings.model_copy(update={"target_specificity": 0.91})
    proposal = propose_plan(**world.get_action_kwargs(world.statistician), plan=plan, reason="Low power")
    for text in compare_proposal(proposal, world.coordinator):
        assert "Low power" in text and "0.91" in text


def test_site_administrator_is_not_shown_the_sealed_reason(world, compare_proposal):
    proposal = propose_membership(
        **world.get_action_kwargs(world.coordinator),
        reason="Parental leave",
        email="cover@example.org",
        role=Role.STATISTICIAN,
        remove=world.study.members.get(user=world.statistician),
    )
    coordinator_text, administrator_text = compare_proposal(proposal, get_administrator())
    assert "Parental leave" in coordinator_text and "Parental leave" not in administrator_text
