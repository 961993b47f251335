"""Request a size calculation, and put its answer into the draft plan."""

from typing import Any

from studyvault.apps.accounts.models import User
from studyvault.apps.jobs.actions import enqueue_job
from studyvault.apps.preparation.computations.sizes import check_size_applies, compute_size
from studyvault.apps.preparation.documents.sizes import CutoffQuestion, Question, SensitivityQuestion, Size
from studyvault.apps.preparation.models import Sizing
from studyvault.apps.preparation.selectors.sizes import get_question
from studyvault.apps.studies.actions import plans
from studyvault.apps.studies.audit import action, append_ledger_entry, lock_study
from studyvault.apps.studies.models import Role, Study
from studyvault.apps.studies.permissions import STAFF_ROLES, require_member, require_not_closed
from studyvault.apps.studies.selectors import design
from studyvault.errors import Refusal
from studyvault.records.plan import Plan
from studyvault.records.plan_tranches import get_tranche_violations


@action("ask_size")
def request_size(*, user: User, study: Study, question: Question) -> Sizing:
    """Compute the size for a fixed cut-off at once, or queue a simulation for the other questions."""
    require_member(user, study, *STAFF_ROLES)
    question = _fill_from_plan(
        question, study, design.get_working_plan(user, study) if study.manifest else Plan()
    )
    sizing = Sizing(study=study, author=user, question=question.model_dump())
    if isinstance(question, CutoffQuestion):
        sizing.answer = compute_size(question).model_dump()
    with lock_study(study):
        require_not_closed(study)
        if sizing.answer is None:
            sizing.job = enqueue_job("size", study_id=study.id, subject_id=sizing.id, owner_id=user.id)
        sizing.save()
        append_ledger_entry(study, "staff", "size.requested", user, {"size": sizing.id})
    return sizing


def _fill_from_plan(question: Question, study: Study, plan: Plan) -> Question:
    teams = max(1, study.teams.count(), plan.planned_teams or 0) if plan.multiplicity == "holm" else 1
    alpha_share = plan.get_alpha_share(2) if question.training_fraction else 1
    return question.model_copy(
        update={"teams": question.teams or teams, "alpha_share": question.alpha_share or alpha_share}
    )


@action("put_in_plan")
def apply_size_to_plan(*, user: User, study: Study, sizing: Sizing) -> Plan:
    """Copy the size's criteria, assumptions, level and split to the plan, replacing those of an earlier size."""
    require_member(user, study, Role.STATISTICIAN)
    sizing = study.sizings.get(id=sizing.id)
    if sizing.answer is None:
        raise Refusal("This size has not been worked out yet.", code="size_not_computed")
    question, size = get_question(sizing), Size.model_validate(sizing.answer)
    plan = design.get_working_plan(user, study)
    if plan.outcome != "binary":
        raise Refusal(
            "These sizes are for cases and controls, and this study is of survival.",
            code="size_needs_binary_outcome",
        )
    if plan.step2 != bool(question.training_fraction):
        raise Refusal(
            "The plan has a Step 2, and this size allows for no split. Give it a training fraction."
            if plan.step2
            else "The plan has no Step 2, and this size allows for a split. Give it a training fraction of 0.",
            code="size_split_mismatch",
            plan_has_step2=plan.step2,
        )
    changes = _get_default_settings(study, plan) | question.get_criteria() | question.get_assumptions()
    changes |= {
        "cases_needed": size.cases,
        "controls_needed": size.controls,
        "target_power": question.power,
        "planned_teams": question.teams,
    }
    if question.get_criteria():
        changes["success_level"] = question.level
    if isinstance(question, SensitivityQuestion):
        changes["target_specificity"] = question.specificity
    if plan.step2:
        changes["training_fraction"] = question.training_fraction
    if plan.step1 and plan.step2 and question.alpha_share and question.alpha_share < 1:
        changes["step1_alpha_share"] = round(1 - question.alpha_share, 12)
    settings = plan.model_dump() | changes | question.get_tranche_settings()
    violations = get_tranche_violations(plan.model_copy(update=settings))
    if messages := [message for message, is_violated in violations.items() if is_violated]:
        raise Refusal(". ".join(messages) + ".", code="size_tranche_mismatch")
    plan = Plan.model_validate(settings)
    check_size_applies(question, plan, study.teams.count())
    plans.save_plan(user=user, study=study, plan=plan)
    return plan


def _get_default_settings(study: Study, plan: Plan) -> dict[str, Any]:
    """Return the defaults of the settings that an earlier size put in `plan`, except criteria edited since."""
    names = {"size_basis"} if plan.has_power_claim else set()
    for sizing in study.sizings.filter(answer__isnull=False):
        question = get_question(sizing)
        assumptions = question.get_assumptions()
        has_assumptions = all(getattr(plan, name) == value for name, value in assumptions.items())
        is_quoted = plan.has_power_claim and question.describe_claim() in plan.size_basis
        if (has_assumptions or is_quoted) and all(
            getattr(plan, name) == value for name, value in question.get_criteria().items()
        ):
            names |= {*question.get_criteria(), *assumptions}
    return {name: Plan.model_fields[name].default for name in names}
