"""The site's routes, and one view that has no access checks of its own."""

from django.http import HttpResponse
from django.urls import include, path


def show_plain_page(request):
    return HttpResponse("<h1>Plain page</h1>")


urlpatterns = [
    path("plain/", show_plain_page),
    path("", include("studyvault.urls")),
    path("", include("studyvault.apps.accounts.urls")),
    path("", show_plain_page, name="home"),
]
