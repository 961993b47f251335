"""Tags and filters that every template can use without `{% load %}`."""

import json
from typing import Any

from django import template
from django.urls import reverse
from django.utils.html import format_html, format_html_join

from studyvault.apps.jobs.models import Job
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.selectors.jobs import can_follow_job
from studyvault.apps.studies.selectors.locks import get_submission_refusal
from studyvault.apps.studies.selectors.reviews import get_stale_reason
from studyvault.apps.studies.selectors.statements import get_lock_refusal
from studyvault.display import Section, Table
from studyvault.display.interaction import add_interactivity
from studyvault.web.common.forms.base import INITIAL_DIGESTS_FIELD, Form
from studyvault.web.common.pages import STAGE_FIELD
from studyvault.web.common.presenters import SETTINGS_COLUMNS, format_utc_time

register = template.Library()
register.filter("utc_time", format_utc_time)
register.filter("stale_reason", get_stale_reason)
register.filter("submission_refusal", get_submission_refusal)
register.filter("lock_refusal", lambda draft, viewer: get_lock_refusal(viewer, draft))

# Maps the path segment of a page that has no tab to that of the tab to highlight. The overview's is "".
PARENT_TAB_SEGMENTS = {
    "drafts": "team",
    "locks": "team",
    "summary": "results",
    "unblind": "results",
    "emergency": "members",
    **dict.fromkeys(("stage", "proposals", "jobs", "teams"), ""),
}


@register.simple_tag(name="csrf_token", takes_context=True)
def render_form_tokens(context: template.Context) -> str:
    """Replaces Django's tag, so that every form also submits the state in which its page was rendered."""
    variables: dict[Any, Any] = context.flatten()
    values = {"csrfmiddlewaretoken": variables["csrf_token"]}
    if "viewer" in variables:
        values[STAGE_FIELD] = int(context["viewer"].study.stage)
    page_forms = [value for value in variables.values() if isinstance(value, Form)]
    if page_forms:
        values[INITIAL_DIGESTS_FIELD] = " ".join(
            f"{name}={digest}"
            for form in page_forms
            for name, digest in form.compute_initial_digests().items()
        )
    return format_html_join("", '<input type="hidden" name="{}" value="{}">', values.items())


@register.simple_tag(name="study_url", takes_context=True)
def get_study_url(context: template.Context, url_name: str, *url_args: object) -> str:
    """Reverse `study:url_name` for the context's study. Empty strings in `url_args` are dropped."""
    return reverse(f"study:{url_name}", args=[context["study"].id, *(arg for arg in url_args if arg != "")])


@register.simple_tag(name="tab", takes_context=True)
def render_tab(context: template.Context, label: str, url_name: str, *url_args: object) -> str:
    url = get_study_url(context, url_name, *url_args)
    current_segment = _get_page_segment(context["request"].path)
    is_current = _get_page_segment(url) == PARENT_TAB_SEGMENTS.get(current_segment, current_segment)
    return format_html('<a href="{}" aria-current="{}">{}</a>', url, "page" if is_current else "false", label)


def _get_page_segment(path: str) -> str:
    """Return the segment that follows `/studies/ID/`."""
    return path.split("/")[3]


@register.filter
def can_be_followed_by(job: Job | None, viewer: Viewer) -> bool:
    return job is not None and can_follow_job(viewer, job)


@register.filter
def is_settings_section(section: Section) -> bool:
    return all(isinstance(block, Table) and block.columns == SETTINGS_COLUMNS for block in section.blocks)


@register.filter(name="chart_json")
def serialize_chart(spec: dict[str, Any]) -> str:
    return json.dumps(add_interactivity(spec))
