"""The plan: read, write, sign, amend."""

from django.contrib import messages
from django.http import HttpResponse

from studyvault.apps.studies.actions import plans
from studyvault.apps.studies.actions.changes.amendment import propose_plan
from studyvault.apps.studies.models import Role
from studyvault.apps.studies.permissions import require_not_closed
from studyvault.apps.studies.selectors import design, statements
from studyvault.web.common.forms.base import Form
from studyvault.web.common.forms.fields import build_reason_field
from studyvault.web.common.forms.signing import SignatureForm
from studyvault.web.common.pages import Page, show_refusals_in, study_page, validate_forms
from studyvault.web.common.presenters import describe_settings
from studyvault.web.common.statements import describe_plan_statement
from studyvault.web.pages.forms.plan import PlanForm


@study_page("plan")
def show_plan(page: Page) -> HttpResponse:
    versions = list(page.study.plans.select_related("entry").reverse())
    return page.render(
        "studies/plan.html",
        versions=[(version, describe_settings("The plan", version.settings)) for version in versions],
        confirmatory_version=next((version for version in versions if version.blind), None),
        sections=design.get_assessment(**page.action_kwargs).sections
        if versions and page.viewer.is_staff
        else [],
    )


@study_page("edit_plan", Role.STATISTICIAN)
def edit_plan(page: Page) -> HttpResponse:
    """Save a draft of the plan, or once a plan is signed, propose an amendment."""
    require_not_closed(page.study)
    is_amendment = page.study.plan is not None
    outline = design.read_outline(page.user, page.study)
    form = PlanForm(page.post_data, design.get_working_plan(page.user, page.study), outline)
    reason_form = Form(page.post_data)
    if is_amendment:
        reason_form.fields["reason"] = build_reason_field("Reason for the amendment")
    if validate_forms(form, reason_form):
        with show_refusals_in(form):
            if is_amendment:
                proposal = propose_plan(**page.action_kwargs, plan=form.record, **reason_form.cleaned_data)
                return page.redirect("proposal", proposal.id)
            plans.save_plan(**page.action_kwargs, plan=form.record)
            return page.redirect("sign_plan")
    time_unit_note = f" Follow-up is in {outline.time_unit}." if outline.time_unit else ""
    survival_intro = f"The outcome is survival.{time_unit_note} Every member will see the signed plan."
    return page.render(
        "studies/plan_form.html",
        title="Amend the plan" if is_amendment else "Write the plan",
        intro=survival_intro if outline.survival else "",
        form=form,
        extra_form=reason_form,
        button="Review and sign" if is_amendment else "Save and review",
    )


@study_page("sign_plan", Role.STATISTICIAN)
def sign_plan(page: Page) -> HttpResponse:
    statement = statements.build_plan_statement(page.user, page.study)
    form = SignatureForm(page.post_data, page.user, statement)
    if form.is_valid():
        with show_refusals_in(form):
            plans.sign_plan(**page.action_kwargs, signature=form.signature)
            messages.success(page.request, "The plan is signed, and the split is being drawn.")
            return page.redirect("overview")
    sections = describe_plan_statement(page.viewer, statement)
    return page.render("studies/sign_plan.html", form=form, sections=sections)
