"""Encryption of second-factor secrets and session data in the database."""

import hmac

from allauth.mfa.models import Authenticator
from django.conf import settings
from django.core.signing import JSONSerializer
from django.db import transaction
from nacl.encoding import Base64Encoder
from nacl.exceptions import CryptoError
from nacl.secret import SecretBox

from studyvault.errors import Refusal

_SECRET_FIELD = {Authenticator.Type.TOTP: "secret", Authenticator.Type.RECOVERY_CODES: "seed"}


def _build_secret_box(key: str, purpose: str = "second factor") -> SecretBox:
    return SecretBox(hmac.digest(key.encode(), f"studyvault {purpose}".encode(), "sha256"))


def encrypt_secret(text: str, site_key: str) -> str:
    return _build_secret_box(site_key).encrypt(text.encode(), encoder=Base64Encoder).decode()


def decrypt_secret(text: str, site_key: str) -> str:
    return _build_secret_box(site_key).decrypt(text.encode(), encoder=Base64Encoder).decode()


@transaction.atomic
def reencrypt_secrets(old_key: str, new_key: str) -> int:
    """Re-encrypt every second-factor secret under `new_key`, and return their count. Idempotent."""
    factors = Authenticator.objects.select_for_update()
    for factor in factors:
        field = _SECRET_FIELD[factor.type]
        factor.data[field] = encrypt_secret(
            _decrypt_with_any_key(factor.data[field], old_key, new_key), new_key
        )
        factor.save(update_fields=["data"])
    return len(factors)


def _decrypt_with_any_key(text: str, *keys: str) -> str:
    for key in keys:
        try:
            return decrypt_secret(text, key)
        except CryptoError:
            continue
    raise Refusal(
        "A second-factor secret opens with neither the old site key nor the new one.",
        code="second_factor_undecryptable",
    )


class SessionSerializer(JSONSerializer):
    """Encrypts session data, which can hold a TOTP secret during enrolment or an invitation link."""

    def dumps(self, obj: object) -> bytes:
        return bytes(_build_secret_box(settings.SECRET_KEY, "session").encrypt(super().dumps(obj)))

    def loads(self, data: bytes) -> object:
        return super().loads(_build_secret_box(settings.SECRET_KEY, "session").decrypt(data))
