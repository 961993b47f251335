"""The API's reference page."""

from functools import cache

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string

from studyvault.web.api.reference import describe_routes, describe_schemas
from studyvault.web.api.root import api


@login_not_required
def show_reference(request: HttpRequest) -> HttpResponse:
    return render(request, "api/reference.html", {"reference_html": _render_reference()})


@cache
def _render_reference() -> str:
    """Cached, because the page needs no sign-in and is the same for every user."""
    openapi = api.get_openapi_schema()
    context = {"routes": describe_routes(openapi), "schemas": describe_schemas(openapi)}
    return render_to_string("api/routes.html", context)
