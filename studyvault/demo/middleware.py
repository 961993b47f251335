"""Stops demo mode from serving a database that holds a real study."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

from studyvault.apps.studies.models import Study

Handler = Callable[[HttpRequest], HttpResponse]


def reject_real_studies(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        if Study.objects.filter(simulated=False).exists():
            return HttpResponse("This site has a real study, so it cannot run as a demo.", "text/plain", 503)
        return get_response(request)

    return middleware
