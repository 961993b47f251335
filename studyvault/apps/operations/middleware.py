"""Health checks, the request log, and rejection of requests before their body is read."""

import logging
import math
import time
from collections.abc import Callable
from pathlib import Path

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.db import connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render

from studyvault.apps.operations.upload_limits import get_limit_bytes
from studyvault.apps.vault import availability, keys
lazy from studyvault.apps.jobs.celery import check_broker

Handler = Callable[[HttpRequest], HttpResponse]
logger = logging.getLogger(__name__)


def monitor_requests(get_response: Handler) -> Handler:
    """Answer health checks, and log every other request.

    It must be the first middleware, since a probe has no session, host name or TLS. Its responses reveal
    nothing about jobs or studies.
    """

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path == "/health/live":
            return JsonResponse({"live": True})
        if request.path == "/health/ready":
            results = {name: _run_probe(name, probe) for name, probe in PROBES.items()}
            # Jobs wait in the database while the broker is down, so the site is still ready.
            ready = all(passed for name, passed in results.items() if name != "broker")
            return JsonResponse(results, status=200 if ready else 503)
        start = time.perf_counter()
        response = get_response(request)
        elapsed_ms = round(1000 * (time.perf_counter() - start))
        logger.info(
            "", extra={"request": request, "status_code": response.status_code, "milliseconds": elapsed_ms}
        )
        return response

    return middleware


def reject_early(get_response: Handler) -> Handler:
    """Reject oversized bodies, large anonymous uploads, and writes by a process with stale keys."""

    def middleware(request: HttpRequest) -> HttpResponse:
        content_length = request.headers.get("Content-Length", "")
        size = int(content_length) if content_length.isdecimal() else 0
        if size and size > (limit := get_limit_bytes(request.path_info)):
            message = (
                f"The upload is {math.ceil(size / 2**20):,} MiB, and the limit for this kind of upload is "
                f"{limit >> 20:,} MiB. Check that it is the right file, or compress it."
            )
            return _reject_request(request, 413, "too_large", message)
        # The CSRF check reads the whole body before authentication. The API authenticates first.
        if (
            size > settings.DATA_UPLOAD_MAX_MEMORY_SIZE
            and not _is_api_request(request)
            and request.user.is_anonymous
        ):
            return redirect_to_login(request.get_full_path())
        if request.method not in ("GET", "HEAD") and keys.get_missing_keys():
            logger.error("a key has been rotated, so this process must be restarted")
            return _reject_request(
                request, 503, "failed", "The site is being restarted. Try again in a moment."
            )
        return get_response(request)

    return middleware


def _is_api_request(request: HttpRequest) -> bool:
    return request.path.startswith("/api/")


def _reject_request(request: HttpRequest, status: int, code: str, message: str) -> HttpResponse:
    if _is_api_request(request):
        return JsonResponse({"code": code, "message": message, "problems": []}, status=status)
    return render(request, "request_rejected.html", {"message": message}, status=status)


def _check_storage() -> bool:
    availability.require_writable_storage()
    return True


def _check_database() -> bool:
    if connection.vendor == "sqlite":
        availability.require_writable_directory(Path(connection.settings_dict["NAME"]).parent)
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
        return cursor.fetchone() == (1,)


PROBES: dict[str, Callable[[], bool]] = {
    "database": _check_database,
    "keys": lambda: not keys.get_missing_keys(),
    "storage": _check_storage,
    "broker": lambda: check_broker(),
}


def _run_probe(name: str, probe: Callable[[], bool]) -> bool:
    try:
        return probe()
    except Exception:
        logger.exception("the %s failed its health check", name)
        return False
