"""Confirming that the keys have a safe copy."""

from pathlib import Path

from django.conf import settings

from studyvault.apps.recovery.models import KeyCopy
from studyvault.apps.vault import keys
from studyvault.datadir import keyfiles
from studyvault.errors import Refusal


def check_key_copy(directory: Path) -> None:
    if any(directory.resolve().is_relative_to(own) for own in (settings.KEY_DIR, settings.DATA_DIR)):
        raise Refusal(
            f"{directory} is part of the site, and would be lost with it. Name a copy that is kept elsewhere.",
            code="key_copy_in_site",
        )
    for name, key in keys.get_loaded_keys().items():
        if keyfiles.read_key_file(directory / f"{name}.key") != key:
            raise Refusal(
                f"{directory / name}.key is missing, or is not this site's current {name} key.",
                code="key_copy_differs",
                name=name,
            )


def confirm_key_copy() -> None:
    """It holds for the loaded site key, so a rotation of that key needs a new confirmation."""
    KeyCopy.objects.get_or_create(fingerprint=keys.get_fingerprints()["site"])
