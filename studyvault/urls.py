"""The root URLconf, collected from the installed apps.

An app's `urls.py` has `urlpatterns` for the site, `study_patterns` for the pages of a study, or both.
"""

from importlib import import_module
from importlib.util import find_spec

from django.conf import settings
from django.urls import URLPattern, URLResolver, include, path


def _collect_patterns(attribute: str) -> list[URLPattern | URLResolver]:
    module_names = [f"{app}.urls" for app in settings.INSTALLED_APPS if app.startswith("studyvault.")]
    modules = [import_module(name) for name in module_names if find_spec(name)]
    return [pattern for module in modules for pattern in getattr(module, attribute, [])]


handler500 = "studyvault.web.common.failures.render_server_error"
urlpatterns = [
    *_collect_patterns("urlpatterns"),
    path("studies/<study_id>/", include((_collect_patterns("study_patterns"), "study"))),
]
if settings.DEMO:
    urlpatterns.append(path("demo/", include("studyvault.demo.urls")))
