"""Views that exist only in demo mode: switching user, and acting for the simulated teams."""

from typing import cast

from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from studyvault.apps.accounts.models import User
from studyvault.apps.studies.models import Role, Study
from studyvault.apps.studies.selectors.exports import Download
from studyvault.demo import DOMAIN, builder
from studyvault.demo.driver import StudyDriver, wait_for_workers
from studyvault.web.common.pages import Page, study_page
from studyvault.web.common.responses import build_download_response


@login_not_required
def switch_user(request: HttpRequest) -> HttpResponse:
    people = User.objects.filter(email__endswith=f"@{DOMAIN}", is_active=True).order_by("name")
    waiting = Study.objects.filter(name=builder.WAITING_STUDY_NAME).first()
    if request.method == "POST":
        auth.login(request, get_object_or_404(people, id=request.POST.get("person", "")))
        return redirect("home")
    user = cast(User, request.user)
    on_a_team = (
        user.is_authenticated and user.memberships.filter(study=waiting, role=Role.INVESTIGATOR).exists()
    )
    return render(request, "demo/switch.html", {"people": people, "waiting": waiting, "on_a_team": on_a_team})


@study_page("sample", Role.INVESTIGATOR)
def download_sample(page: Page) -> HttpResponse:
    _, content = builder.simulate_submission(StudyDriver(page.study), page.user)
    return build_download_response(Download(f"simulated-step-{page.study.open_step}.csv", content))


@require_POST
@study_page("others_lock")
def lock_other_teams(page: Page) -> HttpResponse:
    builder.lock_simulated_predictions(
        StudyDriver(page.study, wait_for_workers), list(page.study.teams.all())[1:]
    )
    messages.success(page.request, "Teams B to E have locked their simulated models.")
    return page.redirect("overview")
