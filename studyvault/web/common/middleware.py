"""Makes every form safe to send twice: a repeated submission gets the response to the first.

Django masks the CSRF token anew in each page, so two submissions are equal only if they come from one copy of a
page. The response may hold an invitation link or a token. It is encrypted under a key derived from the submission,
and neither that nor its CSRF token is stored.
"""

import json
import time
from collections.abc import Callable
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse, UnreadablePostError
from django.shortcuts import render
from django.utils import timezone
from django.utils.crypto import salted_hmac
from nacl.secret import SecretBox

from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.models import Member
from studyvault.apps.tokens.models import IdempotencyRecord
from studyvault.web.common import idempotency

# How long a repeat waits for the first submission, whose process may have been killed.
LEASE_DURATION = timedelta(seconds=30)
POLL_INTERVAL_SECONDS = 0.1
# How long the response to a sign-in, which holds a session cookie, can be replayed.
SIGN_IN_REPLAY_DURATION = timedelta(minutes=1)
# Entries that a submission can append without having taken effect.
INCIDENTAL_EVENTS = ("read", "exposed", "refused")


class Submission:
    """One POST of a form, and its `IdempotencyRecord`."""

    def __init__(self, request: HttpRequest) -> None:
        self.request = request
        serialized_request = idempotency.serialize_request(request, [request.get_full_path()])
        self.fingerprint = idempotency.compute_fingerprint(serialized_request)
        self._box = SecretBox(salted_hmac("form response", serialized_request, algorithm="sha256").digest())
        self._records = IdempotencyRecord.objects.filter(fingerprint=self.fingerprint)
        self._session_cookie = request.COOKIES.get(settings.SESSION_COOKIE_NAME)

    def wait_for_earlier_record(self) -> IdempotencyRecord | None:
        """Return the record of an equal submission once it has a response or its lease has expired.

        If there is no such record, create one and return None.
        """
        session_lifetime = timedelta(seconds=settings.SESSION_COOKIE_AGE)
        IdempotencyRecord.objects.filter(lease_expires_at__lt=timezone.now() - session_lifetime).delete()
        while True:
            record, created = IdempotencyRecord.objects.get_or_create(
                fingerprint=self.fingerprint, defaults={"lease_expires_at": timezone.now() + LEASE_DURATION}
            )
            if created:
                return None
            assert record.lease_expires_at is not None
            if record.response or record.lease_expires_at <= timezone.now():
                return record
            time.sleep(POLL_INTERVAL_SECONDS)

    def save_response(self, response: HttpResponse) -> None:
        """After an error, store nothing, so that the form can be sent again unless it has taken effect."""
        if response.status_code >= 400 or response.streaming:
            self._records.filter(row_id="", response=b"").delete()
            self._records.update(lease_expires_at=timezone.now())
            return
        new_cookie = response.cookies.get(settings.SESSION_COOKIE_NAME)
        stored = {
            "status": response.status_code,
            "headers": dict(response.items()),
            "cookies": [cookie.OutputString() for cookie in response.cookies.values()],
            "content": response.content.hex(),
            "user_id": self.request.user.pk,
            "session_cookies": [
                self._session_cookie,
                new_cookie.value if new_cookie else self._session_cookie,
            ],
            "time": timezone.now().timestamp(),
        }
        self._records.update(response=bytes(self._box.encrypt(json.dumps(stored).encode())))

    def load_response(self, record: IdempotencyRecord) -> HttpResponse | None:
        """Return the stored response, unless its session has ended or is another's, or its user has left a study."""
        stored = json.loads(self._box.decrypt(bytes(record.response)))
        old_cookie, new_cookie = stored["session_cookies"]
        is_same_session = self._session_cookie == new_cookie and self.request.user.pk == stored["user_id"]
        # The browser discards the first response to a double click, and with it the new cookie.
        has_missed_cookie = (
            self._session_cookie == old_cookie != new_cookie
            and timezone.now().timestamp() - stored["time"] < SIGN_IN_REPLAY_DURATION.total_seconds()
        )
        if not (is_same_session or has_missed_cookie):
            return None
        stored_at = datetime.fromtimestamp(stored["time"], UTC)
        if Member.objects.filter(user=stored["user_id"] or "", left_at__gt=stored_at).exists():
            return None
        response = HttpResponse(
            bytes.fromhex(stored["content"]), status=stored["status"], headers=stored["headers"]
        )
        for cookie in stored["cookies"]:
            response.cookies.load(cookie)
        return response


class ReplayFormsMiddleware:
    """It must precede `SessionMiddleware`, so that a stored response has its cookies and its session is saved."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: Any) -> HttpResponse:
        request.submission = request.replayed_response = None
        with ExitStack() as request.submission_scope:
            response = self.get_response(request)
        if request.submission:
            request.submission.save_response(response)
        return request.replayed_response or response

    def process_view(self, request: Any, view: Any, *view_arguments: Any) -> HttpResponse | None:
        if not _is_form_submission(request, view):
            return None
        submission = Submission(request)
        record = submission.wait_for_earlier_record()
        if record and record.response and (response := submission.load_response(record)):
            request.replayed_response = response
            # This request may have loaded the session before the first one saved it, so its copy is discarded.
            request.session = type(request.session)()
            return HttpResponse()
        if record and record.row_id:
            return _render_already_sent(request)
        request.submission = submission
        changes = Entry.objects.exclude(event__in=INCIDENTAL_EVENTS)
        request.submission_scope.enter_context(
            idempotency.record_created_rows(submission.fingerprint, changes)
        )
        return None

    def process_exception(self, request: Any, exception: Exception) -> HttpResponse | None:
        if not isinstance(exception, idempotency.DuplicateRequestError):
            return None
        request.submission = None
        return _render_already_sent(request)


def _is_form_submission(request: HttpRequest, view: Any) -> bool:
    # The API is exempt, and must authenticate a request before its body is read.
    if request.method != "POST" or getattr(view, "csrf_exempt", False):
        return False
    try:
        return "csrfmiddlewaretoken" in request.POST
    except UnreadablePostError:
        # The client disconnected, and the CSRF check rejects the request.
        return False


def _render_already_sent(request: HttpRequest) -> HttpResponse:
    return render(request, "already_sent.html")
