"""Validation and normalisation of names and e-mail addresses."""

import unicodedata

from django.core.exceptions import ValidationError

from studyvault.apps.accounts.models import User
from studyvault.errors import Refusal


def clean_email(email: str) -> str:
    """Return `email` in lower case, so that one mailbox cannot have two accounts."""
    try:
        return User._meta.get_field("email").clean(email.strip().lower(), None)
    except ValidationError:
        raise Refusal(f"“{email}” is not an e-mail address.", code="email_invalid", email=email) from None


def clean_name(name: str) -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= 150:
        raise Refusal("Give your full name, in at most 150 characters.", code="name_length_invalid")
    # Signatures show this name, and a bidirectional override could make it display as another name.
    bidi_controls = {"LRO", "RLO", "LRE", "RLE", "PDF", "LRI", "RLI", "FSI", "PDI"}
    if any(
        unicodedata.category(char) == "Cc" or unicodedata.bidirectional(char) in bidi_controls
        for char in name
    ):
        raise Refusal("A name cannot contain control characters.", code="name_has_control_characters")
    return name
