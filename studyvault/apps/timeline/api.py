"""The timeline's API route."""

from typing import Literal

from django.http import HttpResponse
from ninja import Router

from studyvault.apps.studies.permissions import OVERSIGHT_ROLES
from studyvault.apps.timeline.presenters.document import describe_timeline, export_timeline
from studyvault.display import Section
from studyvault.records.base import Record
from studyvault.web.common.api.auth import ApiRequest, get_viewer
from studyvault.web.common.responses import build_download_response

router = Router()


class TimelineOut(Record):
    sections: list[Section]


@router.get("/timeline", operation_id="timeline.timeline", response=TimelineOut)
def get_timeline(request: ApiRequest, format: Literal["json", "pdf"] = "json") -> TimelineOut | HttpResponse:
    """For staff and auditors: who knew what and when. It gives the verdict of your latest check of the record."""
    viewer = get_viewer(request, *OVERSIGHT_ROLES)
    if format == "pdf":
        return build_download_response(export_timeline(viewer))
    return TimelineOut(sections=describe_timeline(viewer))
