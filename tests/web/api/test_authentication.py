import re
from datetime import timedelta

import pytest
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP, generate_totp_secret
from django.test import Client
from django.utils import timezone

from studyvault.apps.accounts import actions
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.actions import members
from studyvault.apps.tokens.models import Token
from studyvault.demo import PASSWORD
from studyvault.demo.driver import StudyDriver, accept_invitation, get_administrator
from studyvault.web.api.root import api
from tests.support.api import ApiClient, assert_ok, create_api_client


def sign_in(user, **overrides):
    return Client().post(
        "/api/v1/tokens", {"email": user.email, "password": PASSWORD} | overrides, "application/json"
    )


def test_only_sign_in_and_invitation_routes_are_public_and_a_session_does_not_authenticate(world):
    session_client, public_routes = Client(), set()
    session_client.force_login(world.coordinator)
    for path, operations in api.get_openapi_schema()["paths"].items():
        for method in operations:
            if session_client.generic(method, re.sub(r"{\w+}", "1", path)).status_code != 401:
                public_routes.add(f"{method} {path.removeprefix('/api/v1/')}")
    assert public_routes == {
        f"post {path}"
        for path in ("tokens", "invitations/read", "invitations/accept", "second-factor", "second-factor/key")
    }


def test_token_is_stored_hashed_and_scoped_to_its_study(world):
    other_world = StudyDriver.create("Another study")
    tokens = assert_ok(sign_in(world.coordinator))["tokens"]
    assert [token["study_name"] for token in tokens] == ["Another study", "Test study"]
    secret = tokens[1]["secret"]
    assert secret.removeprefix("svt_") not in repr(list(Token.objects.values()))
    assert assert_ok(ApiClient(secret, world.study).get("status"))["role"] == "coordinator"
    assert ApiClient(secret, other_world.study).get("status").status_code == 403
    assert [token["secret"] for token in assert_ok(ApiClient(secret, None).get("/tokens"))["items"]] == [None]
    assert ApiClient(secret, None).delete(f"/tokens/{tokens[0]['id']}").status_code == 404
    assert [study["name"] for study in assert_ok(ApiClient(secret, None).get("/studies"))["items"]] == [
        "Test study"
    ]


def disable_and_enable(world, token):
    for is_active in (False, True):
        actions.set_user_active(actor=get_administrator(), person_id=world.ada.id, active=is_active)


def remove_and_reinvite(world, token):
    coordinator = world.get_action_kwargs(world.coordinator)
    members.remove_investigator(**coordinator, member=token.member)
    accept_invitation(
        members.invite_investigator(**coordinator, team=world.alpha, email=world.ada.email), "Ada"
    )


def change_password(world, token):
    world.ada.set_password("another long password")
    world.ada.save()


def expire_token(world, token):
    assert timedelta(days=29) < token.expires_at - timezone.now() <= timedelta(days=30)
    Token.objects.update(expires_at=timezone.now())


def revoke_token(world, token):
    assert create_api_client(world.ada, world.study).delete(f"/tokens/{token.id}").status_code == 204


@pytest.mark.parametrize(
    "invalidate_token", [disable_and_enable, remove_and_reinvite, change_password, expire_token, revoke_token]
)
def test_token_is_permanently_invalidated(world, invalidate_token):
    ada = create_api_client(world.ada, world.study)
    assert_ok(ada.get("status"))
    invalidate_token(world, Token.objects.get())
    assert ada.get("status").status_code == 401
    assert_ok(create_api_client(world.ada, world.study).get("status"))


def test_wrong_passwords_are_throttled_together_with_the_sign_in_page(world):
    for _ in range(3):
        Client().post("/accounts/login/", {"login": world.ada.email, "password": "a guess"})
    assert [sign_in(world.ada, password="a guess").status_code for _ in range(3)] == [401, 401, 429]
    assert sign_in(world.ada).status_code == 429
    assert not Token.objects.exists()


def test_second_factor_is_required_single_use_and_throttled(world):
    TOTP.activate(world.ada, generate_totp_secret())
    code, unused_code, *_ = RecoveryCodes.activate(world.ada).get_unused_codes()
    assert sign_in(world.ada).json()["code"] == "code_required"
    assert_ok(sign_in(world.ada, code=code))
    assert [sign_in(world.ada, code=code).status_code for _ in range(5)] == [401] * 5
    assert "Too many" in sign_in(world.ada, code=unused_code).json()["message"]
    credentials = {"email": world.ada.email, "password": PASSWORD}
    assert Client().post("/api/v1/second-factor/key", credentials, "application/json").status_code == 409


def test_staff_without_a_second_factor_get_no_token_and_cannot_use_one(world, settings):
    coordinator = create_api_client(world.coordinator, world.study)
    settings.REQUIRE_TOTP = True
    assert sign_in(world.coordinator).json()["code"] == "enrolment_required"
    assert coordinator.get("status").status_code == 403


def test_non_member_gets_404_and_the_attempt_is_recorded(world):
    other_world = StudyDriver.create("Another study", staff=("Olive", "Otto"))
    for non_member in (
        ApiClient(create_api_client(other_world.coordinator, other_world.study).secret, world.study),
        create_api_client(get_administrator(), world.study),
    ):
        missing_study_response = non_member.get(f"/studies/{'0' * 20}/status")
        for response in (non_member.get("status"), non_member.post("teams", {"nonsense": 1})):
            assert (response.status_code, response.content) == (404, missing_study_response.content)
    refusals = Entry.objects.filter(study_id=world.study.id, event="refused")
    assert [entry.header.facts["attempt"] for entry in refusals] == [
        "api GET study_status",
        "api POST teams",
    ] * 2


def test_study_and_administration_tokens_are_not_interchangeable(world):
    admin = get_administrator()
    admin_client = create_api_client(admin, world.study)
    accept_invitation(
        members.invite_investigator(
            **world.get_action_kwargs(world.coordinator), team=world.alpha, email=admin.email
        ),
        "Administrator",
    )
    assert create_api_client(admin, world.study).get("/accounts").status_code == 403
    assert len(assert_ok(admin_client.get("/accounts"))["items"]) == 6
    assert [admin_client.get(path).status_code for path in ("status", "proposals")] == [403, 403]
