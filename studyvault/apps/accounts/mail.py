"""Sending e-mail, such that a failure affects only its own message."""

import hashlib
import logging
from smtplib import SMTPDataError, SMTPRecipientsRefused

from django.core.cache import cache
from django.core.mail import send_mail

logger = logging.getLogger(__name__)

RECIPIENT_BACKOFF_SECONDS = 15 * 60
SERVER_BACKOFF_SECONDS = 60
_SERVER_BACKOFF_KEY = "mail-backoff:server"


def send_email(subject: str, body: str, address: str) -> bool:
    """Return whether the mail server accepted the message. A failure starts a backoff: see `is_backing_off`."""
    try:
        send_mail(subject, body, None, [address])
    except (OSError, ValueError) as error:
        # The server's reply may quote the message or the address, so only its type is logged.
        logger.error("An e-mail could not be sent: %s", type(error).__name__)
        cache.set(_get_backoff_key(address), True, RECIPIENT_BACKOFF_SECONDS)
        if not isinstance(error, SMTPRecipientsRefused | SMTPDataError | ValueError):
            cache.set(_SERVER_BACKOFF_KEY, True, SERVER_BACKOFF_SECONDS)
        return False
    return True


def is_backing_off(address: str) -> bool:
    """Return whether a periodic task should skip `address`, since it or the mail server failed recently.

    Otherwise an unreachable server would cost each pass one timeout for every recipient.
    """
    return bool(cache.get_many([_SERVER_BACKOFF_KEY, _get_backoff_key(address)]))


def _get_backoff_key(address: str) -> str:
    return f"mail-backoff:{hashlib.sha256(address.encode()).hexdigest()}"
