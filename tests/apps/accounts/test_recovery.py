"""Regaining access: enrolment after a reset request, `reset-account`, and further administrators."""

import re

import pytest
from click.testing import CliRunner
from django.test import Client

from studyvault.apps.accounts import actions
from studyvault.apps.accounts.credentials import Credentials
from studyvault.apps.accounts.models import User
from studyvault.apps.accounts.selectors import has_second_factor
from studyvault.cli import main
from studyvault.cli.operations import accounts as accounts_command
from tests.apps.accounts.helpers import (
    PASSWORD,
    create_user,
    enrol_second_factor,
    extract_token,
    generate_totp_code,
    is_signed_in,
    sign_in,
)
from tests.support.refusals import raises_refusal

NEW_PASSWORD = "a moth in the relay"


def test_staff_can_enrol_after_a_password_reset_request(client, db):
    user = create_user(requires_second_factor=True)
    Client().post("/accounts/reset/", {"email": user.email})
    assert user.emailaddress_set.filter(verified=False).exists()
    sign_in(client)
    client.post("/accounts/confirm/", {"password": PASSWORD})
    page = client.get("/plain/", follow=True)
    secret = page.context["form"].secret
    client.post("/accounts/two-factor/", {"code": generate_totp_code(secret)})
    assert has_second_factor(user) and is_signed_in(client)


@pytest.fixture
def reset_account(monkeypatch):
    """Run the command on the test's database."""
    monkeypatch.setattr(accounts_command, "open_site", lambda data_dir: None)
    return lambda *arguments, stdin="": CliRunner().invoke(main, ["reset-account", *arguments], stdin)


def test_reset_account_changes_only_what_is_named_and_ends_sessions(client, ada, reset_account, mailoutbox):
    grace = create_user("grace@example.org")
    enrol_second_factor(ada), enrol_second_factor(grace)
    for arguments, stdin, expected_text in [
        ([ada.email], "", "Say what to reset"),
        (["nobody@example.org", "--password"], NEW_PASSWORD, "No account has the address nobody@"),
        ([ada.email, "--password", "--second-factor"], "short\n", "too short"),
        ([ada.email, "--password"], "", "nothing was done"),
    ]:
        result = reset_account(*arguments, stdin=stdin)
        assert (result.exit_code, expected_text in result.output) == (2, True), result.output

    assert reset_account("ADA@example.org", "--password", stdin=f"{NEW_PASSWORD}\n").exit_code == 0
    ada.refresh_from_db()
    assert ada.check_password(NEW_PASSWORD) and has_second_factor(ada) and not ada.is_site_admin

    client.force_login(ada)
    assert is_signed_in(client)
    assert reset_account(ada.email, "--second-factor").exit_code == 0
    assert not is_signed_in(client) and not ada.authenticator_set.exists() and has_second_factor(grace)
    sign_in(client, password=NEW_PASSWORD)
    assert is_signed_in(client)

    reset_account(ada.email, "--administrator")
    assert User.objects.get(is_site_admin=True) == ada
    assert [message.to for message in mailoutbox] == [[ada.email]] * 3
    assert NEW_PASSWORD not in mailoutbox[0].body


def test_reset_account_creates_no_site(tmp_path, monkeypatch):
    monkeypatch.delenv("STUDYVAULT_DATABASE_URL", raising=False)
    for data_dir in (tmp_path, tmp_path / "typo"):
        arguments = ["reset-account", "ada@example.org", "--second-factor", "--data-dir", str(data_dir)]
        result = CliRunner().invoke(main, arguments)
        assert (result.exit_code, "There is no site" in result.output) == (2, True)
    assert not list(tmp_path.iterdir())


def test_an_administrator_invites_and_removes_another(client, ada, settings):
    settings.REQUIRE_TOTP = False
    admin = create_user("root@example.org", is_site_admin=True)
    credentials, url = Credentials(PASSWORD), "/people/administrators/new/"
    with raises_refusal("site_admin_required"):
        actions.invite_administrator(actor=ada, email=ada.email, credentials=credentials)
    client.force_login(admin)
    assert "not correct" in client.post(url, {"email": ada.email, "password": "a guess"}).text
    path = re.search(r"/invitations/\w+/", client.post(url, {"email": ada.email, "password": PASSWORD}).text)[
        0
    ]
    assert "ada@example.org is invited" in client.get("/people/").text

    ada_client = Client()
    ada_client.force_login(ada)
    assert "(root@example.org) invites you to be an administrator" in ada_client.get(path).text
    ada_client.post(path)
    assert ada_client.get("/people/").status_code == 200
    with raises_refusal("own_account"):
        actions.remove_administrator(actor=admin, email=admin.email)

    link = actions.invite_administrator(actor=admin, email="spare@example.org", credentials=credentials)
    ada_client.post("/people/", {"remove_administrator": admin.email})
    assert client.get("/people/").status_code == 403
    with raises_refusal("invitation_revoked"):
        actions.accept_invitation(extract_token(link), name="Spare", password=NEW_PASSWORD)
