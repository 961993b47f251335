from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.urls import path, re_path
from django.views.decorators.csrf import csrf_exempt

from studyvault.web.api import errors, views
from studyvault.web.api.root import api


def _wrap_api_view(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Exempt `view` from session sign-in and CSRF checks, and give its 405 response the API's error body."""

    @login_not_required
    @csrf_exempt
    @wraps(view)
    def wrapper(request: HttpRequest, **url_kwargs: Any) -> HttpResponse:
        response = view(request, **url_kwargs)
        if response.status_code != 405:
            return response
        allowed_methods = response["Allow"]
        response = errors.build_error_response(405, "wrong_method", f"This address takes {allowed_methods}.")
        response["Allow"] = allowed_methods
        return response

    return wrapper


def _reject_unknown_path(request: HttpRequest) -> HttpResponse:
    return errors.build_not_found_response()


def _build_api_patterns() -> list[Any]:
    patterns: list[Any] = [pattern for pattern in api.urls[0] if getattr(pattern, "name", "") != "api-root"]
    patterns += [
        path("", _reject_unknown_path, name="api-root"),
        re_path("", _reject_unknown_path, name="unknown"),
    ]
    for pattern in patterns:
        pattern.callback = _wrap_api_view(pattern.callback)
    return patterns


urlpatterns = [
    path("api/v1/docs", views.show_reference, name="api_docs"),
    path("api/v1/", (_build_api_patterns(), "ninja", "api")),
]
