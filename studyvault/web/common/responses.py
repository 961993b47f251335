"""HTTP responses that pages and API routes share."""

from django.http import HttpResponse
from django.utils.http import content_disposition_header

from studyvault.apps.studies.selectors.exports import Download


def build_download_response(download: Download) -> HttpResponse:
    disposition = content_disposition_header(True, download.name) or "attachment"
    return HttpResponse(download.content, download.media_type, headers={"Content-Disposition": disposition})
