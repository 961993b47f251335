"""Reading the ledger."""

from django.conf import settings
from nacl.signing import SigningKey

from studyvault.apps.ledger.models import Entry
from studyvault.records.ledger import Chain


def get_head(study_id: str, chain: Chain) -> Entry | None:
    """Return the last entry of `chain`, or None if it is empty."""
    return Entry.objects.filter(study_id=study_id, chain=chain).order_by("-position").first()


def get_signing_key() -> SigningKey:
    return SigningKey(bytes.fromhex(settings.SIGNING_KEY))
