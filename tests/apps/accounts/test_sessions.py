import re

import pytest
from django.contrib.auth import BACKEND_SESSION_KEY
from django.contrib.sessions.models import Session
from django.core import signing
from django.test import Client
from django.urls import resolve, reverse

from studyvault.apps.accounts.actions import set_user_active
from studyvault.apps.accounts.models import User
from studyvault.settings.mail import parse_mailer_url
from tests.apps.accounts.helpers import (
    PASSWORD,
    create_user,
    enrol_second_factor,
    generate_totp_code,
    is_signed_in,
    sign_in,
)
from tests.support.refusals import raises_refusal

pytestmark = pytest.mark.django_db
HTMX_HEADERS = {"HX-Request": "true"}


def test_views_require_sign_in_and_disable_caching_by_default(client, ada):
    assert client.get("/plain/").url == "/accounts/login/?next=/plain/"
    sign_in(client, "Ada@Example.org")
    response = client.get("/plain/")
    assert response.status_code == 200
    assert "no-store" in response["Cache-Control"]
    assert set(response["Content-Security-Policy"].split("; ")) == {
        "default-src 'self'",
        "base-uri 'none'",
        "object-src 'none'",
        "form-action 'self'",
        "frame-ancestors 'none'",
    }


@pytest.mark.parametrize("page", ["signup", "email", "password/set", "sso", "sso/start", "sso/callback"])
def test_unneeded_routes_are_absent(client, ada, page):
    client.force_login(ada)
    assert client.post(f"/accounts/{page}/").status_code == 404


def test_failed_sign_ins_are_rate_limited_across_ip_addresses(client, ada):
    for number in range(5):
        assert "not correct" in sign_in(client, password="wrong", REMOTE_ADDR=f"192.0.2.{number}").text
    assert "Too many" in sign_in(client).text
    assert not is_signed_in(client)


def test_sign_in_asks_for_the_code_and_limits_guesses(client, ada):
    enrol_second_factor(ada)
    page = sign_in(client).url
    assert client.post(page, {}).status_code < 500
    assert not is_signed_in(client)
    client.post(page, {"code": generate_totp_code()})
    assert is_signed_in(client)
    other_client = Client()
    sign_in(other_client)
    for _ in range(5):
        other_client.post(page, {"code": "no"})
    assert "Too many" in other_client.post(page, {"code": generate_totp_code(steps=1)}).text


def test_managing_the_second_factor_requires_a_code(client, ada):
    recovery_codes = enrol_second_factor(ada)
    client.force_login(ada)
    client.post("/accounts/confirm/", {"password": PASSWORD})
    for name in "mfa_view_recovery_codes", "mfa_generate_recovery_codes", "mfa_deactivate_totp":
        assert client.get(reverse(name)).url.startswith("/accounts/confirm/code/")
    client.post("/accounts/confirm/code/", {"code": generate_totp_code()})
    assert recovery_codes[0] in client.get(reverse("mfa_view_recovery_codes")).text
    client.post(reverse("mfa_generate_recovery_codes"))
    assert recovery_codes[0] not in client.get(reverse("mfa_view_recovery_codes")).text
    assert "It is off" in client.post(reverse("mfa_deactivate_totp"), follow=True).text


def test_a_new_role_sends_an_open_session_to_enrolment(client, ada):
    sign_in(client)
    User.objects.update(requires_second_factor=True)
    for page in "/plain/", "/accounts/", "/people/":
        assert client.post(page).url == "/accounts/two-factor/"
    assert client.get("/plain/", headers=HTMX_HEADERS)["HX-Redirect"] == "/accounts/two-factor/"
    client.post("/accounts/confirm/", {"password": PASSWORD})
    secret = client.get("/accounts/two-factor/").context["form"].secret

    class RawSerializer:
        loads = bytes

    store = client.session
    assert secret in str(store.load())
    raw = signing.loads(Session.objects.get().session_data, salt=store.key_salt, serializer=RawSerializer)
    assert secret.encode() not in raw

    client.post("/accounts/two-factor/", {"code": generate_totp_code(secret)})
    assert is_signed_in(client)


def test_activity_resets_the_idle_timeout_and_polling_does_not(client, ada, advance_clock):
    sign_in(client)
    for _ in range(2):
        advance_clock(29)
        assert is_signed_in(client)
    advance_clock(29)
    assert client.get("/plain/", headers=HTMX_HEADERS).status_code == 200
    advance_clock(2)
    response = client.get("/plain/", headers=HTMX_HEADERS)
    assert (response.status_code, response["HX-Redirect"]) == (401, "/accounts/login/")
    assert "30 idle minutes" in client.get("/plain/", follow=True).text


def test_an_unused_session_times_out(client, ada, advance_clock):
    sign_in(client)
    advance_clock(31)
    assert not is_signed_in(client)


def test_changing_the_password_ends_other_sessions(client, ada):
    other_client = Client()
    sign_in(client), sign_in(other_client)
    form = {"oldpassword": PASSWORD, "password1": "a moth in the relay", "password2": "a moth in the relay"}
    assert client.post("/accounts/password/", form).url == "/accounts/"
    assert (is_signed_in(client), is_signed_in(other_client)) == (True, False)


def test_a_reset_link_works_once_and_leaves_the_second_factor(client, ada, mailoutbox, settings):
    enrol_second_factor(ada)
    redirect_urls = [
        client.post("/accounts/reset/", {"email": email}).url for email in ("eve@example.org", ada.email)
    ]
    assert redirect_urls == ["/accounts/reset/sent/"] * 2
    (mail,) = mailoutbox
    link = re.search(rf"{settings.SITE_URL}(\S+)", mail.body)[1]
    form = {"password1": "a moth in the relay", "password2": "a moth in the relay"}
    assert "is changed" in client.post(client.get(link).url, form, follow=True).text
    assert "has been used" in client.get(link).text
    assert resolve(sign_in(client, password=form["password1"]).url).url_name == "mfa_authenticate"
    assert not is_signed_in(client)


def test_there_is_no_reset_without_email(client, settings):
    assert "Forgot" in client.get("/accounts/login/").text
    settings.MAILERS = {"default": parse_mailer_url("")}
    assert "Forgot" not in client.get("/accounts/login/").text
    assert client.get("/accounts/reset/").status_code == 404


def test_an_administrator_disables_and_enables(client, ada):
    admin = create_user("root@example.org", is_site_admin=True)
    enrol_second_factor(admin)
    client.force_login(admin)
    laptop, desktop = Client(), Client()
    sign_in(laptop), sign_in(desktop)
    assert laptop.get("/people/").status_code == 403
    with raises_refusal("site_admin_required"):
        set_user_active(actor=ada, person_id=admin.pk, active=False)
    assert "your own account" in client.post("/people/", {"disable": admin.pk}, follow=True).text
    assert "no such account" in client.post("/people/", follow=True).text

    client.post("/people/", {"disable": ada.pk})
    assert not is_signed_in(laptop)
    assert "is disabled" in sign_in(laptop, follow=True).text
    client.post("/people/", {"enable": ada.pk})
    sign_in(laptop)
    assert (is_signed_in(laptop), is_signed_in(desktop)) == (True, False)


def test_a_name_is_escaped_and_other_fields_are_ignored(client, ada):
    client.force_login(ada)
    page = client.post("/accounts/", {"name": "<b>Ada</b>", "is_site_admin": "on"}, follow=True).text
    assert "&lt;b&gt;Ada" in page
    assert "<b>Ada" not in page
    assert list(User.objects.values_list("name", "is_site_admin")) == [("<b>Ada</b>", False)]


def test_a_session_from_release_0_1_0_is_redirected_to_sign_in(client, ada):
    sign_in(client)
    session = client.session
    session[BACKEND_SESSION_KEY] = "studyvault.accounts.backends.Backend"
    session.save()
    response = client.get("/plain/", follow=True)
    assert (response.status_code, response.redirect_chain) == (200, [("/accounts/login/?next=/plain/", 302)])
    assert client.get("/plain/", headers=HTMX_HEADERS)["HX-Redirect"] == "/accounts/login/"
    sign_in(client)
    assert is_signed_in(client)


def test_a_stored_session_key_is_not_a_valid_cookie(client, ada):
    client.force_login(ada)
    cookie = client.cookies["sessionid"].value
    assert client.get("/").status_code == 200
    client.cookies["sessionid"] = Session.objects.get().session_key
    assert client.get("/").status_code == 302
    client.cookies["sessionid"] = cookie
    client.logout()
    assert not Session.objects.exists()
