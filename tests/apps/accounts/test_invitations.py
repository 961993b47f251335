import logging
import smtplib
from datetime import timedelta

import pytest
from django.dispatch import Signal
from django.test import Client
from django.utils import timezone

from studyvault.apps.accounts import actions, mail, selectors
from studyvault.apps.accounts.actions import (
    accept_invitation,
    create_first_admin_link,
    create_invitation,
    revoke_invitation,
)
from studyvault.apps.accounts.models import Invitation, User
from studyvault.errors import Refusal
from studyvault.logs import JsonFormatter
from tests.apps.accounts.helpers import PASSWORD, create_user, extract_token, is_signed_in
from tests.support.refusals import raises_refusal

pytestmark = pytest.mark.django_db
NEW_ACCOUNT = {"name": "Grace Hopper", "password": "a moth in the relay"}


@pytest.fixture(autouse=True)
def accepted_signal(monkeypatch):
    """A signal with no receivers from the rest of the site."""
    monkeypatch.setattr(actions, "invitation_accepted", Signal())
    return actions.invitation_accepted


@pytest.fixture
def token():
    return extract_token(create_invitation("grace@example.org")[1])


def test_a_link_creates_one_account_and_is_stored_hashed(settings):
    invitation, link = create_invitation(" Grace@Example.ORG ")
    token = extract_token(link)
    assert link == f"{settings.SITE_URL}/invitations/{token}/"
    assert token not in str(Invitation.objects.values())
    user = accept_invitation(token, email="other@example.org", **NEW_ACCOUNT)
    invitation.refresh_from_db()
    assert (user.email, user.is_site_admin, invitation.accepted_by) == ("grace@example.org", False, user)
    assert user.check_password(NEW_ACCOUNT["password"])
    with raises_refusal("invitation_used"):
        accept_invitation(token, user=user)
    with raises_refusal("invitation_already_accepted"):
        revoke_invitation(invitation)


def test_the_link_is_mailed_only_after_commit(django_capture_on_commit_callbacks, mailoutbox):
    with django_capture_on_commit_callbacks(execute=True):
        link = create_invitation("grace@example.org")[1]
        assert not mailoutbox
    assert [(message.to, link in message.body) for message in mailoutbox] == [(["grace@example.org"], True)]


def test_the_link_survives_a_mail_failure(django_capture_on_commit_callbacks, monkeypatch, caplog):
    def fail_to_send(subject, body, *args):
        raise smtplib.SMTPDataError(554, body)

    monkeypatch.setattr(mail, "send_mail", fail_to_send)
    monkeypatch.setattr(mail.logger, "handlers", [caplog.handler])
    with django_capture_on_commit_callbacks(execute=True):
        invitation, link = create_invitation("grace@example.org")
    assert (invitation.delivery, "SMTPDataError" in caplog.text) == ("failed", True)
    assert extract_token(link) not in caplog.text
    assert accept_invitation(extract_token(link), **NEW_ACCOUNT).email == "grace@example.org"


@pytest.mark.parametrize(
    "email", ["", " ", "grace", "a@example.org\nBcc: b@example.org", "a" * 250 + "@x.org"]
)
def test_a_bad_address_is_refused(email):
    with raises_refusal("email_invalid", email=email):
        create_invitation(email)
    assert not Invitation.objects.exists()


def test_unknown_expired_and_revoked_links_are_refused(token):
    with raises_refusal("invitation_not_found"):
        accept_invitation(token[:-1], **NEW_ACCOUNT)
    Invitation.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    with raises_refusal("invitation_expired"):
        accept_invitation(token, **NEW_ACCOUNT)
    invitation, link = create_invitation("grace@example.org")
    revoke_invitation(invitation)
    with raises_refusal("invitation_revoked"):
        accept_invitation(extract_token(link), **NEW_ACCOUNT)
    assert not User.objects.exists()


@pytest.mark.parametrize(
    ("overrides", "expected_code", "expected_values"),
    [
        ({"password": ""}, "password_too_weak", {"rule": "password_too_short"}),
        ({"password": "eleven char"}, "password_too_weak", {"rule": "password_too_short"}),
        ({"password": "grace@example.org"}, "password_too_weak", {"rule": "password_too_similar"}),
        ({"password": "839201748392017"}, "password_too_weak", {"rule": "password_entirely_numeric"}),
        ({"password": "qwerty123456"}, "password_too_weak", {"rule": "password_too_common"}),
        ({"name": " "}, "name_length_invalid", {}),
        ({"name": "x" * 151}, "name_length_invalid", {}),
        ({"name": "Grace\u202erepooH"}, "name_has_control_characters", {}),
    ],
)
def test_invalid_details_do_not_consume_the_invitation(token, overrides, expected_code, expected_values):
    with raises_refusal(expected_code, **expected_values):
        accept_invitation(token, **NEW_ACCOUNT | overrides)
    assert accept_invitation(token, **NEW_ACCOUNT).name == "Grace Hopper"


def test_an_existing_account_must_be_signed_in_and_keeps_its_password(ada):
    token = extract_token(create_invitation("ADA@example.org")[1])
    with raises_refusal("account_exists", email=ada.email):
        accept_invitation(token, **NEW_ACCOUNT)
    with raises_refusal("invitation_email_mismatch", user_email="eve@example.org"):
        accept_invitation(token, user=create_user("eve@example.org"))
    user = accept_invitation(token, user=ada, **NEW_ACCOUNT)
    assert (user, user.name, user.check_password(PASSWORD)) == (ada, "Ada Byron", True)


def test_a_receiver_can_roll_back_the_acceptance(token, accepted_signal):
    def refuse_acceptance(invitation, user, **kwargs):
        assert Invitation.objects.get(pk=invitation.pk).accepted_by == user
        raise Refusal("The study is closed.", code="study_closed")

    accepted_signal.connect(refuse_acceptance)
    with raises_refusal("study_closed"):
        accept_invitation(token, **NEW_ACCOUNT)
    assert not User.objects.exists()
    assert Invitation.objects.get().accepted_by is None


def test_only_the_latest_admin_link_works_and_only_once():
    old_token, new_token = extract_token(create_first_admin_link()), extract_token(create_first_admin_link())
    with raises_refusal("invitation_not_found"):
        accept_invitation(old_token, email="root@example.org", **NEW_ACCOUNT)
    assert accept_invitation(new_token, email="root@example.org", **NEW_ACCOUNT).is_site_admin
    assert create_first_admin_link() is None


def test_the_admin_link_cannot_take_over_an_account(ada):
    with raises_refusal("account_exists", email=ada.email):
        accept_invitation(extract_token(create_first_admin_link()), email=ada.email, **NEW_ACCOUNT)


def test_the_page_signs_a_new_person_in_at_the_invited_address(client, token):
    url = f"/invitations/{token}/"
    form = NEW_ACCOUNT | {"again": NEW_ACCOUNT["password"], "email": "other@example.org"}
    assert client.get(url).status_code == 200
    assert "passwords differ" in client.post(url, form | {"again": "else"}).text
    assert not User.objects.exists()
    assert client.post(url, form).url == "/"
    assert is_signed_in(client)
    assert User.objects.get().email == "grace@example.org"
    assert "already been used" in client.get(url).text


def test_the_page_leads_an_existing_person_through_sign_in(client, ada):
    url = f"/invitations/{extract_token(create_invitation(ada.email)[1])}/"
    assert "Sign in to accept" in client.post(url, NEW_ACCOUNT | {"again": NEW_ACCOUNT["password"]}).text
    client.force_login(create_user("eve@example.org"))
    assert "Sign out and continue" in client.post(url).text
    assert client.post("/accounts/logout/", {"next": url}).url == url
    assert client.post(f"/accounts/login/?next={url}", {"login": ada.email, "password": PASSWORD}).url == url
    assert Invitation.objects.get().accepted_by is None
    client.post(url)
    assert Invitation.objects.get().accepted_by == ada


def test_tokens_stay_out_of_logs(token, caplog, monkeypatch):
    caplog.set_level("WARNING", "django")
    monkeypatch.setattr(logging.getLogger("django"), "handlers", [caplog.handler])
    caplog.handler.setFormatter(JsonFormatter())
    url = f"/invitations/{token}/"
    assert Client(enforce_csrf_checks=True).post(url).status_code == 403
    assert Client().get(f"{url}more").status_code == 404
    monkeypatch.setattr(selectors, "get_open_invitation", lambda token: int(token + "!"))
    assert Client(raise_request_exception=False).get(url).status_code == 500
    assert {record.status_code for record in caplog.records} == {403, 404, 500}
    assert token not in caplog.text
