"""Read size calculations."""

from studyvault.apps.preparation.documents.sizes import QUESTION_TYPES, Question, Size
from studyvault.apps.preparation.models import Sizing
from studyvault.apps.studies.models import Study
from studyvault.records.plan import Plan


def get_question(sizing: Sizing) -> Question:
    return QUESTION_TYPES[sizing.question["aim"]].model_validate(sizing.question)


def get_answer(sizing: Sizing) -> Size | None:
    return None if sizing.answer is None else Size.model_validate(sizing.answer)


def restore_assumptions(study: Study, plan: Plan) -> Plan:
    """Return `plan` with its size's assumptions as settings. A plan of release 0.1.0 quotes them only as text."""
    for sizing in study.sizings.filter(answer__isnull=False) if plan.has_power_claim else ():
        question = get_question(sizing)
        if f"{question.describe_claim()}, by one-sided" in plan.size_basis:
            assumptions = question.get_assumptions()
            if all(getattr(plan, name) == Plan.model_fields[name].default for name in assumptions):
                return plan.model_copy(update=assumptions | {"target_power": question.power})
    return plan
