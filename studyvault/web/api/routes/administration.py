"""Site administration: studies and accounts, but no study's content."""

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Router
from ninja.pagination import paginate
from pydantic import Field, SecretStr

from studyvault.apps.accounts import actions
from studyvault.apps.accounts.credentials import Credentials
from studyvault.apps.accounts.models import User
from studyvault.apps.studies.actions import members
from studyvault.apps.studies.models import Study
from studyvault.apps.studies.selectors import corrections
from studyvault.errors import Forbidden
from studyvault.records.base import Record
from studyvault.web.api.routes.account import AccountOut, present_account
from studyvault.web.common.api.auth import ApiRequest
from studyvault.web.common.api.pagination import OffsetPagination, Paged
from studyvault.web.common.api.schemas import Email, Id, Links

site_router = Router()


class StudyIn(Record):
    """`earlier` is a study of the same subjects, whose exposures carry over."""

    name: str
    coordinator: Email
    statistician: Email
    earlier: Id | None = None


class StudyName(Record):
    id: str
    name: str


class StudyCreated(StudyName, Links):
    pass


class ActiveIn(Record):
    is_active: bool


class AdministratorIn(Record):
    email: Email


class AdministratorInvitationIn(AdministratorIn):
    """A token alone cannot appoint. `password` and `code` are your own, as for a signature."""

    password: SecretStr
    code: str = Field(default="", max_length=64, repr=False)


def require_admin_token(request: ApiRequest) -> User:
    if request.auth.member is not None:
        raise Forbidden(
            "This needs the token of a site administrator, and not one for a study.",
            code="admin_token_required",
        )
    return request.auth.user


def _present_study(study: Study) -> StudyName:
    return StudyName(id=study.id, name=study.name)


@site_router.get("/studies", operation_id="studies", response=Paged[StudyName])
@paginate(OffsetPagination, presenter=_present_study)
def list_studies(request: ApiRequest) -> QuerySet[Study]:
    """The token's study, or for an administrator's token, every study."""
    studies = corrections.list_studies()
    member = request.auth.member
    return studies.filter(id=member.study_id) if member else studies


@site_router.post("/studies", operation_id="create_study", response=StudyCreated)
def create_study(request: ApiRequest, payload: StudyIn) -> StudyCreated:
    """Create a study, and invite its coordinator and statistician."""
    study, links = members.create_study(
        user=require_admin_token(request),
        name=payload.name,
        coordinator=payload.coordinator,
        statistician=payload.statistician,
        earlier=get_object_or_404(Study, id=payload.earlier) if payload.earlier else None,
    )
    return StudyCreated(id=study.id, name=study.name, links=links)


@site_router.get("/accounts", operation_id="accounts", response=Paged[AccountOut])
@paginate(OffsetPagination, presenter=present_account)
def list_accounts(request: ApiRequest) -> QuerySet[User]:
    """Every account on the site."""
    require_admin_token(request)
    return User.objects.order_by("email")


@site_router.put("/accounts/{person_id}", operation_id="set_account", response=AccountOut)
def update_account(request: ApiRequest, person_id: str, payload: ActiveIn) -> AccountOut:
    """Disable an account, which ends its sessions and tokens for good, or enable it again."""
    admin = require_admin_token(request)
    return present_account(
        actions.set_user_active(actor=admin, person_id=person_id, active=payload.is_active)
    )


@site_router.post("/administrators/invite", operation_id="invite_administrator", response=Links)
def invite_administrator(request: ApiRequest, payload: AdministratorInvitationIn) -> Links:
    """Invite a further site administrator, who may already have an account."""
    credentials = Credentials(payload.password.get_secret_value(), payload.code)
    link = actions.invite_administrator(
        actor=require_admin_token(request), email=payload.email, credentials=credentials
    )
    return Links(links={payload.email: link})


@site_router.post("/administrators/remove", operation_id="remove_administrator", response={204: None})
def remove_administrator(request: ApiRequest, payload: AdministratorIn) -> None:
    """Remove another administrator's role, or withdraw the invitation to it. The account stays."""
    actions.remove_administrator(actor=require_admin_token(request), email=payload.email)
