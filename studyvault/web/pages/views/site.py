"""The list of a person's studies, and the site administrator's pages."""

from typing import cast

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from studyvault.apps.accounts.models import User
from studyvault.apps.notifications.selectors import list_user_notifications
from studyvault.apps.studies.actions import members
from studyvault.apps.studies.changes import CHANGES
from studyvault.apps.studies.selectors import reviews
from studyvault.apps.studies.selectors.corrections import list_studies
from studyvault.errors import Forbidden
from studyvault.web.common.pages import Page, show_refusals_in, study_page
from studyvault.web.pages.forms.site import StudyForm


def show_home(request: HttpRequest) -> HttpResponse:
    user = cast(User, request.user)
    memberships = user.memberships.filter(left_at=None).select_related("study", "team")
    context = {
        "notifications": list_user_notifications(user),
        "memberships": memberships.order_by("study__name", "id"),
        "administered_studies": list_studies() if user.is_site_admin else [],
    }
    return render(request, "home.html", context)


def create_study(request: HttpRequest) -> HttpResponse:
    user = cast(User, request.user)
    if not user.is_site_admin:
        raise PermissionDenied
    form = StudyForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with show_refusals_in(form):
            study, links = members.create_study(user=user, **form.cleaned_data)
            return render(request, "study_created.html", {"new_study": study, "links": links})
    return render(request, "new_study.html", {"form": form})


@study_page("administer", allow_site_admin=True)
def administer_study(page: Page) -> HttpResponse:
    if not page.user.is_site_admin:
        raise Forbidden("This is for the site's administrator.", code="site_admin_required")
    signed_proposals = [
        (proposal, CHANGES[proposal.kind].get_title(proposal))
        for proposal in reviews.list_open_proposals(page.viewer)
        if proposal.kind == "membership" and proposal.signed_id
    ]
    return page.render(
        "studies/administer.html",
        members=page.study.members.select_related("user", "team", "invitation"),
        signed_proposals=signed_proposals,
    )
