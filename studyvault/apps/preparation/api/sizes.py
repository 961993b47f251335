"""Routes of size calculations."""

from typing import Annotated

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Router
from ninja.pagination import paginate
from pydantic import Field

from studyvault.apps.jobs.models import Job
from studyvault.apps.preparation.actions import sizes
from studyvault.apps.preparation.documents.sizes import Question, Size
from studyvault.apps.preparation.models import Sizing
from studyvault.apps.preparation.presenters.sizes import describe_size
from studyvault.apps.preparation.selectors.sizes import get_answer, get_question
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Role
from studyvault.apps.studies.permissions import STAFF_ROLES
from studyvault.display import Section
from studyvault.records.base import Record
from studyvault.records.plan import Plan
from studyvault.web.common.api.auth import ApiRequest, get_action_kwargs, get_viewer
from studyvault.web.common.api.idempotency import run_idempotently
from studyvault.web.common.api.pagination import OffsetPagination, Paged
from studyvault.web.common.api.schemas import JobOut

router = Router()


class SizeIn(Record):
    question: Annotated[Question, Field(discriminator="aim")]


class SizeOut(SizeIn):
    """`answer` is null until the job, if there is one, is done."""

    id: str
    job: JobOut | None
    answer: Size | None
    sections: list[Section]


def _present_size(viewer: Viewer, sizing: Sizing) -> SizeOut:
    question, answer = get_question(sizing), get_answer(sizing)
    is_author = sizing.author_id == viewer.user.id
    return SizeOut(
        id=sizing.id,
        question=question,
        job=JobOut.from_job(viewer, sizing.job) if is_author and sizing.job else None,
        answer=answer,
        sections=describe_size(question, answer),
    )


@router.post("/sizes", operation_id="preparation.ask_size", response=SizeOut)
def request_size(request: ApiRequest, payload: SizeIn) -> SizeOut:
    """For staff: work out how many cases and controls the study needs."""
    action_kwargs = get_action_kwargs(request, *STAFF_ROLES)
    reusable_sizings = request.viewer.study.sizings.exclude(
        job__state__in=[Job.State.FAILED, Job.State.CANCELLED]
    )
    sizing = run_idempotently(
        request, reusable_sizings, lambda: sizes.request_size(**action_kwargs, question=payload.question)
    )
    return _present_size(request.viewer, sizing)


@router.get("/sizes", operation_id="preparation.sizes", response=Paged[SizeOut])
@paginate(OffsetPagination, presenter=_present_size, pass_viewer=True)
def list_sizes(request: ApiRequest) -> QuerySet[Sizing]:
    """Newest first."""
    return get_viewer(request, *STAFF_ROLES).study.sizings.reverse()


@router.get("/sizes/{size_id}", operation_id="preparation.size", response=SizeOut)
def get_size(request: ApiRequest, size_id: str) -> SizeOut:
    """One size, with its power curve."""
    return _present_size(
        request.viewer, get_object_or_404(get_viewer(request, *STAFF_ROLES).study.sizings, id=size_id)
    )


@router.post("/sizes/{size_id}/plan", operation_id="preparation.size_to_plan", response=Plan)
def apply_size_to_plan(request: ApiRequest, size_id: str) -> Plan:
    """For the statistician: put the size, and the criteria and split that it assumes, into the draft plan."""
    sizing = get_object_or_404(get_viewer(request, Role.STATISTICIAN).study.sizings, id=size_id)
    return sizes.apply_size_to_plan(**get_action_kwargs(request), sizing=sizing)
