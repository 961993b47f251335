"""The plan: read, write and sign."""

from datetime import datetime

from django.db.models import QuerySet
from ninja import Router
from ninja.pagination import paginate

from studyvault.apps.studies.actions import plans
from studyvault.apps.studies.models import PlanVersion, Role
from studyvault.apps.studies.permissions import STAFF_ROLES
from studyvault.apps.studies.selectors import design, statements
from studyvault.display import Section
from studyvault.protocol.feasibility.assessment import Assessment
from studyvault.records.base import Record
from studyvault.records.plan import Plan
from studyvault.web.common import presenters
from studyvault.web.common.api.auth import ApiRequest, get_action_kwargs, get_viewer
from studyvault.web.common.api.idempotency import get_or_run, has_signature
from studyvault.web.common.api.pagination import OffsetPagination, Paged
from studyvault.web.common.api.schemas import Entered, SignatureIn, StatementOut
from studyvault.web.common.statements import describe_plan_statement

router = Router()


class PlanOut(Record):
    plan: Plan
    sections: list[Section]


class PlanVersionOut(PlanOut):
    """The last version that was signed `blind` is the confirmatory one."""

    number: int
    blind: bool
    signed_at: datetime


def _present_plan_version(version: PlanVersion) -> PlanVersionOut:
    return PlanVersionOut(
        plan=version.settings,
        sections=[presenters.describe_settings(f"The plan, version {version.number}", version.settings)],
        number=version.number,
        blind=version.blind,
        signed_at=version.created_at,
    )


@router.get("/plans", operation_id="plans", response=Paged[PlanVersionOut])
@paginate(OffsetPagination, presenter=_present_plan_version)
def list_plan_versions(request: ApiRequest) -> QuerySet[PlanVersion]:
    """Each signed version of the plan, oldest first."""
    return request.viewer.study.plans.all()


@router.get("/plan", operation_id="working_plan", response=PlanOut)
def get_working_plan(request: ApiRequest) -> PlanOut:
    """For the statistician to start from: the signed plan, else the saved draft, else the default."""
    plan = design.get_working_plan(**get_action_kwargs(request, Role.STATISTICIAN))
    return PlanOut(plan=plan, sections=[presenters.describe_settings("The plan", plan)])


@router.put("/plan", operation_id="save_plan", response=PlanOut)
def save_plan(request: ApiRequest, plan: Plan) -> PlanOut:
    """Save a draft of the whole plan. A signed plan changes only by a proposal."""
    plans.save_plan(**get_action_kwargs(request, Role.STATISTICIAN), plan=plan)
    return get_working_plan(request)


@router.get("/plan/assessment", operation_id="get_plan_assessment", response=Assessment)
def get_plan_assessment(request: ApiRequest) -> Assessment:
    """For staff: the power of the signed plan, else of the draft, and what the manifest cannot support."""
    return design.get_assessment(**get_action_kwargs(request, *STAFF_ROLES))


@router.get("/plan/statement", operation_id="plan_statement", response=StatementOut)
def get_plan_statement(request: ApiRequest) -> StatementOut:
    """What signing the saved plan would commit to."""
    viewer = get_viewer(request, Role.STATISTICIAN)
    statement = statements.build_plan_statement(viewer.user, viewer.study)
    return StatementOut.from_statement(viewer, statement, describe_plan_statement(viewer, statement))


@router.post("/plan/sign", operation_id="sign_plan", response=Entered)
def sign_plan(request: ApiRequest, payload: SignatureIn) -> Entered:
    """Sign the plan, which also draws the split."""
    action_kwargs = get_action_kwargs(request, Role.STATISTICIAN)

    def get_signed_version() -> PlanVersion | None:
        version = request.viewer.study.plans.first()
        return (
            version
            if version and has_signature(version.entry, request.auth.user_id, payload.digest)
            else None
        )

    version = get_or_run(
        get_signed_version, lambda: plans.sign_plan(**action_kwargs, signature=payload.signature)
    )
    return Entered.from_entry(version.entry)
