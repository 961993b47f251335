"""The keys that this process has loaded, and key wrapping.

Each file has its own key, wrapped by the site key, so a rotation rewrites no file.
"""

from functools import cache

from django.conf import settings
from nacl.exceptions import CryptoError
from nacl.secret import Aead

from studyvault.apps.vault.cipher import CorruptFileError
from studyvault.apps.vault.models import Key
from studyvault.datadir import keyfiles

_compute_fingerprint = cache(keyfiles.compute_fingerprint)


class StaleKeysError(OSError):
    """A key was rotated after this process started, so the process must not write.

    It is an OSError so that the job runner retries the job, possibly on another worker.
    """


def get_loaded_keys() -> dict[str, str]:
    return {"site": settings.SITE_KEY, "signing": settings.SIGNING_KEY, "session": settings.SECRET_KEY}


def get_fingerprints() -> dict[str, str]:
    return {name: _compute_fingerprint(name, key) for name, key in get_loaded_keys().items()}


def get_missing_keys() -> list[Key]:
    """Return the site's current keys that this process has not loaded."""
    loaded_fingerprints = get_fingerprints().values()
    return [key for key in Key.objects.filter(until=None) if key.fingerprint not in loaded_fingerprints]


def require_current_keys() -> None:
    if get_missing_keys():
        raise StaleKeysError


def wrap_key(file_id: str, key: bytes, site_key: str | None = None) -> bytes:
    return bytes(_build_aead(site_key).encrypt(key, aad=file_id.encode()))


def unwrap_key(file_id: str, wrapped_key: bytes, site_key: str | None = None) -> bytes:
    try:
        return _build_aead(site_key).decrypt(bytes(wrapped_key), aad=file_id.encode())
    except CryptoError:
        raise CorruptFileError("the site key is not the one that sealed it") from None


def _build_aead(site_key: str | None) -> Aead:
    return Aead(bytes.fromhex(site_key or settings.SITE_KEY))
