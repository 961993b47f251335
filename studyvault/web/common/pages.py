"""The decorator and helpers for views of a study's pages."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, cast

from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from studyvault.apps.accounts.models import User
from studyvault.apps.studies import hooks
from studyvault.apps.studies.audit import record_auditor_visit, record_refusals
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.exposure import ExposureNotAccepted
from studyvault.apps.studies.models import Role, Stage, Study
from studyvault.apps.studies.permissions import require_member
from studyvault.apps.studies.presenters import status
from studyvault.errors import Forbidden, Refusal
from studyvault.web.common.concurrency import retry_on_concurrent_change
from studyvault.web.common.forms.signing import SignatureForm

type View = Callable[..., HttpResponse]

# The hidden field, written by the `csrf_token` tag, with the study's stage when a page was rendered.
STAGE_FIELD = "displayed-stage"
_UNREPEATED_FIELDS = ("csrfmiddlewaretoken", STAGE_FIELD, "password", "code")


class Page:
    """A request to one of a study's pages. `study_page` passes it to the view in place of the request."""

    def __init__(self, request: HttpRequest, viewer: Viewer) -> None:
        self.request = request
        self.viewer = viewer
        self.user = viewer.user
        self.study = viewer.study
        # None unless the request is a POST, so that a form built from it is unbound.
        self.post_data = request.POST if request.method == "POST" else None
        # The two arguments that every action takes.
        self.action_kwargs: dict[str, Any] = {"user": self.user, "study": self.study}

    def render(self, template_name: str, status_code: int = 200, **context: Any) -> HttpResponse:
        """Render the template with `context` and the variables that `studies/base.html` needs."""
        # Clear the cached exposures, since a file read by this view may have added one.
        vars(self.viewer).pop("exposures", None)
        viewer = self.viewer if self.post_data is None else Viewer(self.user, self.study.id)
        is_blind, blindness = status.describe_blindness(viewer)
        context |= {"study": viewer.study, "viewer": viewer, "blind": is_blind, "blindness": blindness}
        context["tabs"] = [tab for hook in hooks.TABS for tab in hook(viewer)] if viewer.member else []
        return render(self.request, template_name, context, status=status_code)

    def redirect(self, url_name: str, *url_args: object) -> HttpResponse:
        return redirect(f"study:{url_name}", self.study.id, *url_args)


def study_page(attempt: str, *roles: Role, allow_site_admin: bool = False) -> Callable[[View], View]:
    """Restrict a view to members who have one of `roles`, or to all members if `roles` is empty.

    A non-member gets 404. A refusal is rendered as a page, and recorded in the ledger under `attempt`.
    """

    def decorator(view: View) -> View:
        @wraps(view)
        def wrapper(request: HttpRequest, study_id: str, **url_kwargs: Any) -> HttpResponse:
            user = cast(User, request.user)
            try:
                page = Page(request, Viewer(user, study_id))
            except Study.DoesNotExist:
                raise Http404 from None
            is_allowed_admin = allow_site_admin and user.is_site_admin
            try:
                with record_refusals(user, page.study, f"page {attempt}"):
                    if not is_allowed_admin and page.viewer.role not in (roles or list(Role)):
                        require_member(user, page.study, *roles)
                    if page.viewer.is_auditor:
                        record_auditor_visit(user, page.study, f"page {attempt}")
                    _require_current_page(page)
                    return view(page, **url_kwargs)
            except ExposureNotAccepted:
                return page.render("studies/consent.html")
            except Refusal as refusal:
                if page.viewer.member is None and not is_allowed_admin:
                    raise Http404 from None
                if refusal.code == "page_stale":
                    return _render_stale_page(page, refusal)
                status_code = 403 if isinstance(refusal, Forbidden) else 409
                return page.render("studies/refusal.html", status_code, refusal=refusal)

        return retry_on_concurrent_change(wrapper)

    return decorator


def _require_current_page(page: Page) -> None:
    """Refuse a form whose page was rendered at another stage, where it may have meant something else."""
    stage = Stage(page.study.stage)
    if page.request.POST.get(STAGE_FIELD, str(stage.value)) != str(stage.value):
        raise Refusal(
            f"The study moved to “{stage.label}” after you opened that page, so the form was not applied.",
            code="page_stale",
        )


def _render_stale_page(page: Page, refusal: Refusal) -> HttpResponse:
    submitted_values = [
        (name, value)
        for name, values in page.request.POST.lists()
        if name not in _UNREPEATED_FIELDS
        for value in values
    ]
    return page.render("studies/stale_page.html", 409, refusal=refusal, submitted_values=submitted_values)


def validate_forms(*page_forms: forms.Form) -> bool:
    """Return whether all forms are valid. Each is validated, so that the page shows all errors at once."""
    results = [form.is_valid() for form in page_forms]
    return all(results)


@contextmanager
def show_refusals_in(form: forms.Form) -> Iterator[None]:
    """Turn a `Refusal` into an error of `form`, which keeps the user's input. `Forbidden` propagates."""
    try:
        yield
    except Forbidden, ExposureNotAccepted:
        raise
    except Refusal as refusal:
        form.add_error(None, str(refusal).splitlines())
        if isinstance(form, SignatureForm):
            form.refresh_digest()
