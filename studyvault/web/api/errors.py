"""Converts every exception to the API's one error schema."""

import logging
from collections.abc import Iterable
from contextlib import suppress

from django.core.exceptions import PermissionDenied, SuspiciousOperation
from django.http import Http404, HttpRequest, HttpResponse, UnreadablePostError
from django.http.multipartparser import MultiPartParserError
from ninja.errors import AuthenticationError, HttpError, ValidationError

from studyvault.apps.studies.audit import record_refusals
from studyvault.apps.studies.exposure import ExposureNotAccepted
from studyvault.errors import BadInput, Forbidden, Problem, Refusal
from studyvault.records.base import Record
from studyvault.records.validation import describe_validation_error
from studyvault.web.common.failures import Failure, describe_failure

logger = logging.getLogger(__name__)

_UNKNOWN_FAILURE = Failure(500, "failed", "The server failed. It is safe to send the request again.")


class Error(Record):
    """`problems` has each fault in a file by row and column, or in a request by field (as `column`)."""

    code: str
    message: str
    problems: list[Problem]


class ApiError(Exception):
    """An error with its own HTTP status and `code`, on which a client can act."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.code = code


def build_error_response(
    status: int, code: str, message: str, problems: Iterable[Problem] = ()
) -> HttpResponse:
    body = Error(code=code, message=message, problems=list(problems)).model_dump_json()
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    return HttpResponse(body, "application/json", status, headers=headers)


def build_not_found_response() -> HttpResponse:
    return build_error_response(404, "not_found", "There is no such thing here, or none that is open to you.")


def handle_exception(request: HttpRequest, error: Exception) -> HttpResponse:
    match error:
        case Refusal():
            return _handle_refusal(request, error)
        case ApiError():
            return build_error_response(error.status, error.code, str(error))
        case Http404():
            return build_not_found_response()
        case PermissionDenied():
            return build_error_response(403, "forbidden", "This is not open to you.")
        case AuthenticationError():
            message = "The token is missing, expired or revoked. Sign in again."
            return build_error_response(401, "unauthenticated", message)
        case ValidationError():
            # Pydantic's own error list repeats the input, which may hold a password.
            problems = [
                Problem(describe_validation_error(detail), column=_format_field_path(detail["loc"]))
                for detail in error.errors
            ]
            message = str(BadInput(problems)).replace("column “", "field “")
            return build_error_response(422, "invalid", message, problems)
        case HttpError() | MultiPartParserError() | SuspiciousOperation() | UnreadablePostError():
            return build_error_response(400, "malformed", "The request's body is malformed, or too large.")
    failure = describe_failure(error) or _UNKNOWN_FAILURE
    logger.error("failed", exc_info=error, extra={"request": request, "status_code": failure.status})
    return build_error_response(*failure)


def _handle_refusal(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    if viewer := getattr(request, "viewer", None):
        attempt = f"api {request.method} {getattr(request.resolver_match, 'url_name', '')}"[:60]
        with suppress(Refusal), record_refusals(viewer.user, viewer.study, attempt):
            raise refusal
        if not getattr(request, "can_see_study", False):
            return build_not_found_response()
    if isinstance(refusal, BadInput):
        return build_error_response(422, "bad_input", str(refusal), refusal.problems)
    if isinstance(refusal, Forbidden):
        return build_error_response(403, "forbidden", str(refusal))
    if isinstance(refusal, ExposureNotAccepted):
        advice = "To go on, accept the exposure (--accept-exposure, or POST to exposures)."
        return build_error_response(409, refusal.code, f"{refusal} {advice}")
    return build_error_response(409, "refused", str(refusal))


def _format_field_path(location: tuple[str | int, ...]) -> str:
    """Join a pydantic `loc` with dots, without its source ("body", "query") or the body parameter's name."""
    path = location[2:] if location[0] == "body" and len(location) > 2 else location[1:]
    return ".".join(map(str, path))
