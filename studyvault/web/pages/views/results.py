"""Results, the blind-safe summary, and unplanned analyses."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404

from studyvault.apps.studies import analyses
from studyvault.apps.studies.actions import scoring
from studyvault.apps.studies.models import Role
from studyvault.apps.studies.permissions import require_signed_plan
from studyvault.apps.studies.presenters import method_notices
from studyvault.apps.studies.selectors import design, jobs, locks, releases, rescoring, results
from studyvault.evaluation import describe
from studyvault.web.common.forms.base import Form
from studyvault.web.common.pages import Page, show_refusals_in, study_page, validate_forms
from studyvault.web.pages.forms.plan import PlanForm


@study_page("results")
def list_results(page: Page) -> HttpResponse:
    viewer = page.viewer
    visible_results = results.list_visible_results(viewer)
    pending_jobs = [result.job for result in visible_results if result.job.pending]
    return page.render(
        "studies/results.html",
        results=visible_results,
        rescored_ids={result.original_id for result in visible_results if result.file_id},
        rescoring_notice=method_notices.get_rescoring_notice(viewer),
        can_rescore=viewer.is_statistician and rescoring.list_outdated_results(page.study).exists(),
        pending_job=next((job for job in pending_jobs if jobs.can_follow_job(viewer, job)), None),
        locks=locks.list_visible_locks(viewer) if viewer.has_staff_access else [],
        full_data=releases.get_visible_full_data(viewer),
    )


@study_page("result")
def show_result(page: Page, result_id: str) -> HttpResponse:
    results.require_visible_results(page.viewer)
    result = get_object_or_404(page.study.results, id=result_id)
    return page.render(
        "studies/result.html",
        result=result,
        sections=describe(results.read_result(page.user, result)) if result.file_id else [],
        method_sections=method_notices.get_method_sections(page.user, result),
        can_rescore=page.viewer.is_statistician
        and rescoring.list_outdated_results(page.study).contains(result),
    )


@study_page("rescore", Role.STATISTICIAN)
def rescore_results(page: Page) -> HttpResponse:
    if page.post_data is not None:
        scoring.rescore_results(**page.action_kwargs)
        return page.redirect("results")
    comparisons = map(rescoring.get_comparison, rescoring.list_outdated_results(page.study))
    # Read before the sections, so that a job that ends in between still reloads the page.
    unfinished_job = next(
        (comparison.job for comparison in comparisons if comparison and not comparison.file_id), None
    )
    sections = method_notices.describe_outdated_results(**page.action_kwargs)
    return page.render("studies/rescore.html", job=unfinished_job, sections=sections)


@study_page("summary")
def show_summary(page: Page) -> HttpResponse:
    sections = method_notices.describe_released_summary(**page.action_kwargs)
    return page.render("studies/summary.html", sections=sections)


@study_page("explore", Role.STATISTICIAN)
def explore_step(page: Page) -> HttpResponse:
    planned_steps = analyses.list_planned_steps(require_signed_plan(page.study))
    outline = design.read_outline(page.user, page.study)
    form = PlanForm(page.post_data, design.get_working_plan(page.user, page.study), outline)
    step_form = Form(page.post_data)
    step_form.fields["step"] = forms.TypedChoiceField(
        label="Step to analyse",
        choices=[(step, f"Step {step}") for step in planned_steps if page.study.has_closed(step)],
        coerce=int,
    )
    if validate_forms(form, step_form):
        with show_refusals_in(form):
            result = scoring.explore_step(**page.action_kwargs, plan=form.record, **step_form.cleaned_data)
            return page.redirect("result", result.id)
    intro = "Change any setting. The run is recorded and labelled exploratory, and the steps and the split stay as signed."
    return page.render(
        "studies/plan_form.html",
        title="Unplanned analysis",
        intro=intro,
        form=form,
        extra_form=step_form,
        button="Run",
    )
