import base64
import time

from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.twofactor import totp

from studyvault.apps.accounts.models import User

PASSWORD = "seven blind herons"
TOTP_SECRET = "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ"


def create_user(email="ada@example.org", **fields):
    user = User(email=email, name="Ada Byron", **fields)
    user.set_password(PASSWORD)
    user.save()
    return user


def enrol_second_factor(user):
    """Activate TOTP for `user`, and return their recovery codes."""
    TOTP.activate(user, TOTP_SECRET)
    return RecoveryCodes.activate(user).get_unused_codes()


def generate_totp_code(secret=TOTP_SECRET, steps=0):
    """Return the code `steps` periods from now, from an independent implementation of RFC 6238."""
    generator = totp.TOTP(base64.b32decode(secret), 6, hashes.SHA1(), 30)
    return generator.generate(time.time() + 30 * steps).decode()


def extract_token(link):
    return link.split("/")[-2]


def sign_in(client, email="ada@example.org", password=PASSWORD, **extra):
    return client.post("/accounts/login/", {"login": email, "password": password}, **extra)


def is_signed_in(client):
    return client.get("/plain/").status_code == 200
