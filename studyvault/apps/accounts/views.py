"""The pages that django-allauth does not supply."""

from typing import cast

from allauth.account.utils import perform_login
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import PermissionDenied
from django.db.models import Count
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.debug import sensitive_post_parameters

from studyvault.apps.accounts import actions, selectors
from studyvault.apps.accounts.credentials import Credentials
from studyvault.apps.accounts.forms import AdministratorForm, NameForm, NewAccountForm
from studyvault.apps.accounts.models import User
from studyvault.errors import Refusal


@login_not_required
@sensitive_post_parameters()
def accept_invitation(request: HttpRequest, token: str) -> HttpResponse:
    """Only a POST accepts the invitation, since mail scanners send a GET to every link."""
    try:
        invitation = selectors.get_open_invitation(token)
    except Refusal as refusal:
        return render(request, "accounts/invitation_closed.html", {"reason": refusal}, status=404)

    is_post = request.method == "POST"
    context: dict[str, object] = {"invitation": invitation}
    try:
        if request.user.is_authenticated:
            if is_post:
                actions.accept_invitation(token, user=request.user)
                messages.success(request, "You have accepted the invitation.")
                return redirect("home")
        elif not User.objects.filter(email__iexact=invitation.email).exists():
            form = context["form"] = NewAccountForm(request.POST if is_post else None, email=invitation.email)
            if form.is_valid():
                data = form.cleaned_data
                user = actions.accept_invitation(
                    token, email=data["email"], name=data["name"], password=data["password"]
                )
                messages.success(request, "Your account is ready.")
                return perform_login(request, user)
    except Refusal as refusal:
        context["refusal"] = refusal
    return render(request, "accounts/invitation.html", context)


def show_account(request: HttpRequest) -> HttpResponse:
    user = cast(User, request.user)
    form = NameForm(request.POST if request.method == "POST" else None, initial={"name": user.name})
    if form.is_valid():
        try:
            actions.rename_user(user, form.cleaned_data["name"])
        except Refusal as refusal:
            form.add_error("name", str(refusal))
        else:
            messages.success(request, "Your name is saved.")
            return redirect("account_home")
    context = {
        "form": form,
        "enrolled": selectors.has_second_factor(user),
        "oidc_name": selectors.get_oidc_name(),
        "extra": ["accounts/extra.html", "accounts/no_extra.html"],
    }
    return render(request, "accounts/home.html", context)


def manage_accounts(request: HttpRequest) -> HttpResponse:
    admin = _require_admin(request)
    if request.method == "POST":
        try:
            messages.success(request, _update_account(admin, request.POST))
        except Refusal as refusal:
            messages.error(request, str(refusal))
        return redirect("people")
    context = {
        "accounts": User.objects.annotate(factors=Count("authenticator")).order_by("email"),
        "admin_count": selectors.list_active_admins().count(),
        "admin_invitations": selectors.list_pending_admin_invitations(),
    }
    return render(request, "accounts/people.html", context)


@sensitive_post_parameters()
def invite_administrator(request: HttpRequest) -> HttpResponse:
    admin = _require_admin(request)
    links: dict[str, str] = {}
    form = AdministratorForm(
        request.POST if request.method == "POST" else None, needs_code=selectors.has_second_factor(admin)
    )
    if form.is_valid():
        data = form.cleaned_data
        credentials = Credentials(data["password"], data.get("code", ""))
        try:
            links[data["email"]] = actions.invite_administrator(
                actor=admin, email=data["email"], credentials=credentials
            )
        except Refusal as refusal:
            form.add_error(None, str(refusal))
    return render(request, "accounts/new_administrator.html", {"form": form, "links": links})


def _require_admin(request: HttpRequest) -> User:
    user = cast(User, request.user)
    if not user.is_site_admin:
        raise PermissionDenied
    return user


def _update_account(admin: User, post_data: QueryDict) -> str:
    """Run the action of the button in `post_data`, and return a confirmation."""
    if email := post_data.get("remove_administrator"):
        actions.remove_administrator(actor=admin, email=email)
        return f"{email} is not an administrator."
    enable = "enable" in post_data
    person_id = post_data.get("enable" if enable else "disable", "")
    person = actions.set_user_active(actor=admin, person_id=person_id, active=enable)
    return f"{person.email} is {'enabled' if enable else 'disabled'}."
