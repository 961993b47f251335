"""What a user is told about a failure of the server, on pages and in the API."""

import sys
from typing import NamedTuple

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from studyvault.apps.vault.availability import StorageUnavailableError
from studyvault.apps.vault.cipher import CorruptFileError


class Failure(NamedTuple):
    status: int
    code: str
    message: str


def describe_failure(error: BaseException | None) -> Failure | None:
    """Return None for an error whose message may quote data."""
    if isinstance(error, CorruptFileError):
        return Failure(500, "file_damaged", str(error))
    if isinstance(error, StorageUnavailableError):
        return Failure(
            503,
            "storage_unavailable",
            "The site's storage is full or cannot be reached. Try again later, and tell the site's "
            "administrator if it lasts.",
        )
    return None


def render_server_error(request: HttpRequest) -> HttpResponse:
    """Django's `handler500`. It renders without `request`, since loading the session may be what failed."""
    failure = describe_failure(sys.exception())
    return HttpResponse(
        render_to_string("500.html", {"failure": failure}), status=failure.status if failure else 500
    )
