"""Joining, signing in and tokens."""

from datetime import datetime
from typing import Annotated

from allauth.mfa.adapter import get_adapter
from allauth.mfa.totp.internal.auth import generate_totp_secret
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Router
from ninja.pagination import paginate
from pydantic import Field, SecretStr

from studyvault.apps.accounts import actions as account_actions
from studyvault.apps.accounts.models import User
from studyvault.apps.accounts.selectors import get_open_invitation, has_second_factor, is_enrolment_pending
from studyvault.apps.tokens import actions, selectors
from studyvault.apps.tokens.models import Token
from studyvault.errors import Refusal
from studyvault.records.base import Record
from studyvault.web.api import authentication
from studyvault.web.common.api.auth import ApiRequest
from studyvault.web.common.api.pagination import OffsetPagination, Paged
from studyvault.web.common.api.schemas import Email, Id

site_router = Router()
Label = Annotated[str, Field(min_length=1, max_length=80)]


class PasswordIn(Record):
    email: Email
    password: SecretStr


class SignInIn(PasswordIn):
    code: str = Field(default="", max_length=64, description="The second factor, for a person who has one.")
    study: Id | None = Field(
        default=None, description="Without it, you get a token for each of your studies."
    )
    label: Label = "API"
    days: int = Field(default=actions.DEFAULT_LIFETIME_DAYS, ge=1, le=actions.MAX_LIFETIME_DAYS)


class TokenOut(Record):
    """`study` is null for the site's administration. `secret` is shown only when the token is issued."""

    id: str
    label: str
    study: str | None
    study_name: str | None
    role: str
    expires_at: datetime
    secret: str | None


class TokensOut(Record):
    tokens: list[TokenOut]


class InvitationIn(Record):
    link: str = Field(max_length=500, repr=False, description="The link, or the code at its end.")

    @property
    def key(self) -> str:
        return self.link.strip().rstrip("/").rsplit("/", 1)[-1]


class InvitationOut(Record):
    """`email` is empty for the first administrator, who chooses one. `description` names the inviter and the role."""

    email: str
    description: str
    has_account: bool


class AcceptanceIn(InvitationIn):
    """A new account needs `name`. An existing one needs its own password, and `code` where it has a second factor."""

    password: SecretStr
    name: str = ""
    email: Email = ""
    label: Label = "API"
    code: str = Field(default="", max_length=64)


class AccountOut(Record):
    id: str
    name: str
    email: str
    is_active: bool
    is_site_admin: bool
    has_second_factor: bool


class FactorOut(Record):
    key: str
    uri: str


class FactorIn(PasswordIn):
    key: str = Field(pattern="^[A-Z2-7]{32}$", repr=False)
    code: str = Field(max_length=64)


class RecoveryCodesOut(Record):
    recovery_codes: list[str]


def present_account(user: User) -> AccountOut:
    return AccountOut(
        id=user.id,
        name=user.name,
        email=user.email,
        is_active=user.is_active,
        is_site_admin=user.is_site_admin,
        has_second_factor=has_second_factor(user),
    )


def _present_token(token: Token, secret: str | None = None) -> TokenOut:
    member = token.member
    return TokenOut(
        id=token.id,
        label=token.label,
        study=member.study_id if member else None,
        study_name=member.study.name if member else None,
        role=member.role if member else "administrator",
        expires_at=token.expires_at,
        secret=secret,
    )


@site_router.post("/tokens", operation_id="sign_in", response=TokensOut, auth=None)
def sign_in(request: HttpRequest, payload: SignInIn) -> TokensOut:
    """Get tokens. Send one as `Authorization: Bearer SECRET`."""
    password = payload.password.get_secret_value()
    user = authentication.authenticate_credentials(request, payload.email, password, payload.code)
    scopes = selectors.list_token_scopes(user)
    if payload.study:
        scopes = [scope for scope in scopes if scope and scope.study_id == payload.study]
    if not scopes:
        raise Refusal(
            f"You are not a member of {'that' if payload.study else 'any'} study.", code="no_token_scope"
        )
    issued = [actions.issue_token(user, scope, payload.label, payload.days) for scope in scopes]
    return TokensOut(tokens=[_present_token(token, secret) for token, secret in issued])


@site_router.get("/tokens", operation_id="list_tokens", response=Paged[TokenOut])
@paginate(OffsetPagination, presenter=_present_token)
def list_tokens(request: ApiRequest) -> list[Token]:
    """Your working tokens for the same study as this one."""
    tokens = selectors.list_valid_tokens(request.auth.user)
    return [token for token in tokens if token.member_id == request.auth.member_id]


@site_router.delete("/tokens/{token_id}", operation_id="revoke_token", response={204: None})
def revoke_token(request: ApiRequest, token_id: str) -> None:
    """Revoke one of your tokens for the same study as this one, or this one itself."""
    actions.revoke_token(get_object_or_404(request.auth.user.tokens, id=token_id, member=request.auth.member))


@site_router.post("/invitations/read", operation_id="read_invitation", response=InvitationOut, auth=None)
def read_invitation(request: HttpRequest, payload: InvitationIn) -> InvitationOut:
    """Whom an invitation is for. This does not use it up."""
    invitation = get_open_invitation(payload.key)
    has_account = User.objects.filter(email__iexact=invitation.email).exists()
    return InvitationOut(email=invitation.email, description=invitation.description, has_account=has_account)


@site_router.post("/invitations/accept", operation_id="accept_invitation", response=TokensOut, auth=None)
def accept_invitation(request: HttpRequest, payload: AcceptanceIn) -> TokensOut:
    """Accept an invitation, and sign in. There are no tokens yet if your role needs a second factor that you lack."""
    invitation = read_invitation(request, payload)
    password = payload.password.get_secret_value()
    user = None
    if invitation.has_account:
        user = authentication.authenticate_credentials(request, invitation.email, password, payload.code)
    user = account_actions.accept_invitation(
        payload.key, user=user, name=payload.name, password=password, email=payload.email
    )
    scopes = [] if is_enrolment_pending(user) else selectors.list_token_scopes(user)
    issued = [actions.issue_token(user, scope, payload.label) for scope in scopes]
    return TokensOut(tokens=[_present_token(token, secret) for token, secret in issued])


@site_router.post("/second-factor/key", operation_id="second_factor_key", response=FactorOut, auth=None)
def generate_second_factor_key(request: HttpRequest, payload: PasswordIn) -> FactorOut:
    """A key for an authenticator app. Nothing changes until it is confirmed."""
    user = authentication.authenticate_password(request, payload.email, payload.password.get_secret_value())
    key = generate_totp_secret()
    authentication.require_no_second_factor(user)
    return FactorOut(key=key, uri=get_adapter().build_totp_url(user, key))


@site_router.post(
    "/second-factor", operation_id="confirm_second_factor", response=RecoveryCodesOut, auth=None
)
def confirm_second_factor(request: HttpRequest, payload: FactorIn) -> RecoveryCodesOut:
    """Turn two-factor authentication on, with the key and a code that the app made from it."""
    user = authentication.authenticate_password(request, payload.email, payload.password.get_secret_value())
    recovery_codes = authentication.enrol_second_factor(user, payload.key, payload.code)
    return RecoveryCodesOut(recovery_codes=recovery_codes)


@site_router.get("/me", operation_id="me", response=AccountOut)
def get_own_account(request: ApiRequest) -> AccountOut:
    """Whose token this is."""
    return present_account(request.auth.user)
