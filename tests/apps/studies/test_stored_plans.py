"""Plans stored by release 0.1.0 have “tie_to_widest”, and lack the newer settings."""

import json
from datetime import date
from unittest import mock
from zipfile import ZipFile

import pytest

from studyvault.apps.studies.actions import plans, scoring
from studyvault.apps.studies.actions.changes.amendment import propose_plan
from studyvault.apps.studies.models import Stage
from studyvault.apps.studies.selectors import design, statements
from studyvault.demo.driver import sign_statement
from studyvault.display.fields import tabulate_settings
from studyvault.records.plan import Plan
from studyvault.verify.layout import get_plan_path
from studyvault.web.common.forms.records import RecordForm
from tests.support.refusals import raises_refusal
from tests.support.stored_sites import STORED_SITES_DIR
from tests.support.studies import amend_manifest


@pytest.fixture
def stored_plan(world):
    """The content of the plan in the stored bundle, saved as the world's draft."""
    with ZipFile(STORED_SITES_DIR / "0.1.0" / "bundle.zip") as bundle:
        content = json.loads(bundle.read(get_plan_path(1)))
    assert content["detection_limits"] == "tie_to_widest" and "primary_auc" not in content
    world.study.plan_draft = content
    world.study.save()
    return content


def sign_draft(world):
    action_kwargs = world.get_action_kwargs(world.statistician)
    plans.sign_plan(
        **action_kwargs, signature=sign_statement(statements.build_plan_statement(**action_kwargs))
    )
    world.run_jobs()
    world.study.refresh_from_db()


def test_a_stored_draft_is_signed_with_the_current_settings(world, stored_plan):
    sign_draft(world)
    content = world.study.plan.content
    assert (content["detection_limits"], content["step1_alpha_share"]) == ("keep_measured", 0.5)


def test_a_stored_signed_plan_can_be_amended_and_explored(world, stored_plan):
    with (
        mock.patch.object(plans, "check_plan"),
        mock.patch.object(Plan, "reset_deprecated_settings", lambda plan: plan),
    ):
        sign_draft(world)
    assert world.study.plan.settings.detection_limits == "tie_to_widest"
    action_kwargs = world.advance_to(Stage.STEP1_CLOSED).get_action_kwargs(world.statistician)
    plan = design.get_working_plan(**action_kwargs)
    with raises_refusal("plan_unchanged"):
        propose_plan(**action_kwargs, plan=plan, reason="No change")
    plan = plan.model_copy(update={"step2_deadline": date(2099, 1, 1)})
    world.approve_proposal(propose_plan(**action_kwargs, plan=plan, reason="Later deadline"))
    assert world.study.results.count() == 1
    assert scoring.explore_step(**action_kwargs, step=1, plan=plan).basis == "unplanned"
    amend_manifest(world, dict(list(world.rows.items())[1:]))
    assert world.study.manifest.number == 2


def test_the_deprecated_setting_is_not_displayed():
    assert "detection_limits" not in RecordForm(Plan, None, Plan()).fields
    assert "widest" not in str(tabulate_settings(Plan(detection_limits="tie_to_widest")))
