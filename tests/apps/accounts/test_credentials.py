from datetime import timedelta

import pytest
from allauth.mfa.models import Authenticator
from django.core.management import CommandError, call_command
from django.db import transaction
from django.utils import timezone

from studyvault.apps.accounts.credentials import Credentials, verify_credentials
from studyvault.apps.accounts.encryption import reencrypt_secrets
from studyvault.apps.accounts.models import User
from studyvault.apps.accounts.selectors import has_second_factor, is_second_factor_required
from studyvault.errors import Refusal
from tests.apps.accounts.helpers import (
    PASSWORD,
    TOTP_SECRET,
    create_user,
    enrol_second_factor,
    generate_totp_code,
)
from tests.support.refusals import raises_refusal


def get_refusal_code(user, password=PASSWORD, code=""):
    try:
        verify_credentials(user, Credentials(password, code))
    except Refusal as error:
        return error.code


def test_the_repr_of_credentials_omits_their_values():
    assert repr(Credentials("hunter2", "123456")) == "Credentials()"


def test_the_current_password_and_an_active_account_are_required(ada):
    assert not has_second_factor(ada)
    assert get_refusal_code(ada) is None
    assert get_refusal_code(ada, "") == "password_incorrect"
    User.objects.update(is_active=False)
    assert get_refusal_code(ada) == "account_disabled"


def test_each_code_signs_once(ada):
    recovery_codes = enrol_second_factor(ada)
    assert has_second_factor(ada)
    assert get_refusal_code(ada) == "second_factor_code_required"
    assert get_refusal_code(ada, code=generate_totp_code(steps=-3)) == "second_factor_code_incorrect"
    assert get_refusal_code(ada, code="١٢٣é\0") == "second_factor_code_incorrect"
    for code in generate_totp_code(), recovery_codes[0]:
        assert get_refusal_code(ada, "wrong", code) == "password_incorrect"
        assert get_refusal_code(ada, code=f"{code[:3]} {code[3:]}") is None
        assert get_refusal_code(ada, code=code) == "second_factor_code_incorrect"


def test_five_failures_rate_limit_one_user_for_15_minutes(ada, monkeypatch):
    for _ in range(2):
        assert all(get_refusal_code(ada, "wrong") == "password_incorrect" for _ in range(4))
        assert get_refusal_code(ada) is None
    assert all(get_refusal_code(ada, "wrong") == "password_incorrect" for _ in range(5))
    assert get_refusal_code(ada) == "too_many_signing_attempts"
    assert get_refusal_code(create_user("grace@example.org")) is None
    later = timezone.now() + timedelta(minutes=16)
    monkeypatch.setattr("django.core.cache.backends.db.tz_now", lambda: later)
    assert get_refusal_code(ada) is None


def test_verifying_inside_a_transaction_is_an_error(ada):
    with pytest.raises(RuntimeError, match="durable"), transaction.atomic():
        verify_credentials(ada, Credentials(PASSWORD))


@pytest.mark.parametrize("flag", ["requires_second_factor", "is_site_admin"])
@pytest.mark.parametrize(("setting", "value"), [("DEMO", True), ("REQUIRE_TOTP", False)])
def test_a_second_factor_is_required_by_role_unless_the_site_disables_it(ada, settings, flag, setting, value):
    user = create_user("grace@example.org", **{flag: True})
    assert is_second_factor_required(user)
    assert not is_second_factor_required(ada)
    assert get_refusal_code(user) == "second_factor_enrolment_required"
    setattr(settings, setting, value)
    assert not is_second_factor_required(user)
    assert get_refusal_code(user) is None


def test_secrets_are_encrypted_and_follow_a_new_site_key(ada, settings):
    recovery_codes = enrol_second_factor(ada)
    stored = list(Authenticator.objects.values_list("data"))
    assert TOTP_SECRET not in str(stored)
    with raises_refusal("second_factor_undecryptable"):
        reencrypt_secrets("wrong", "new")
    assert list(Authenticator.objects.values_list("data")) == stored
    assert [reencrypt_secrets(settings.SITE_KEY, "new") for _ in range(2)] == [2, 2]
    settings.SITE_KEY = "new"
    assert get_refusal_code(ada, code=generate_totp_code()) is None
    assert get_refusal_code(ada, code=recovery_codes[0]) is None


def test_the_operator_can_remove_a_lost_second_factor(ada):
    grace = create_user("grace@example.org")
    enrol_second_factor(ada), enrol_second_factor(grace)
    call_command("remove_second_factor", "Ada@example.org")
    assert {factor.user for factor in Authenticator.objects.all()} == {grace}
    with pytest.raises(CommandError, match=ada.email):
        call_command("remove_second_factor", ada.email)
