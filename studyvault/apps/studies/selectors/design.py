"""A study's design: the manifest's outline, the working plan, and the plan's feasibility."""

from studyvault.apps.accounts.models import User
from studyvault.apps.studies import gate
from studyvault.apps.studies.models import Stage, Study
from studyvault.errors import Refusal
from studyvault.protocol.feasibility.assessment import Assessment, assess_plan
from studyvault.records.manifest import Outline
from studyvault.records.plan import Plan, build_default_plan


def read_outline(user: User, study: Study) -> Outline:
    if study.manifest is None:
        raise Refusal("The coordinator has not yet supplied a manifest.", code="manifest_missing")
    return gate.load_document(Outline, user, study.manifest.outline, "view")


def get_working_plan(user: User, study: Study) -> Plan:
    """What the plan's form starts from: the signed plan, else the saved draft, else the default plan."""
    if study.plan:
        return study.plan.settings.reset_deprecated_settings()
    if study.plan_draft:
        return Plan.model_validate(study.plan_draft).reset_deprecated_settings()
    return build_default_plan(read_outline(user, study))


def get_assessment(
    user: User, study: Study, plan: Plan | None = None, outline: Outline | None = None
) -> Assessment:
    """Assess `plan` on `outline`, by default the working plan and the current manifest's. It exposes nobody."""
    return assess_plan(
        plan or get_working_plan(user, study),
        outline or read_outline(user, study),
        study.teams.count(),
        can_add_teams=study.stage == Stage.SETUP,
    )
