"""The workbench's pages."""

from django.core.paginator import Paginator
from django.forms import BoundField
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_POST

from studyvault.apps.jobs.models import Job
from studyvault.apps.studies.models import Role
from studyvault.apps.studies.selectors import drafts, jobs
from studyvault.apps.workbench import actions, presenters, selectors
from studyvault.apps.workbench.forms import build_recipe_form, build_setup_form, build_spectrum_form
from studyvault.discovery.presenters.runs import describe_run
from studyvault.discovery.recipe import SPECTRA, Recipe
from studyvault.display import Section
from studyvault.errors import Refusal
from studyvault.web.common.pages import Page, show_refusals_in, study_page, validate_forms
from studyvault.web.common.responses import build_download_response

RUNS_PER_PAGE = 20
MAX_SUGGESTED_CODES = 1000


@study_page("workbench", Role.INVESTIGATOR)
def list_runs(page: Page) -> HttpResponse:
    refusal_message = _get_start_refusal(page)
    paginator = Paginator(selectors.list_visible_runs(page.viewer), RUNS_PER_PAGE)
    page_obj = paginator.get_page(page.request.GET.get("page"))
    rows = [
        (run, selectors.read_request(page.user, run), selectors.read_headline(page.user, run))
        for run in page_obj
    ]
    return page.render("workbench/list.html", refusal_message=refusal_message, page_obj=page_obj, rows=rows)


@study_page("new_run", Role.INVESTIGATOR)
def start_run(page: Page) -> HttpResponse:
    """The query parameter `like` names a run whose settings are the forms' initial values."""
    release = selectors.get_training_release(page.viewer)
    sheet_summary = selectors.read_sheet_summary(page.user, release.file, "view")
    initial_setup, initial_recipe = None, selectors.apply_plan_defaults(page.study, Recipe())
    if run_id := page.request.GET.get("like"):
        run_request = selectors.read_request(page.user, selectors.get_visible_run(page.viewer, run_id))
        initial_setup, initial_recipe = run_request.setup, run_request.recipe
    sources = selectors.list_sources(page.viewer, release.step or 0, sheet_summary)
    setup = build_setup_form(page.post_data, initial_setup, sheet_summary, sources)
    recipe = build_recipe_form(page.post_data, initial_recipe, sheet_summary)
    if validate_forms(setup, recipe):
        with show_refusals_in(setup):
            run = actions.start_run(**page.action_kwargs, setup=setup.record, recipe=recipe.record)
            return page.redirect("run", run.id)
    sections: dict[str, list[BoundField]] = {}
    for title, fields in recipe.sections:
        sections.setdefault(title, []).extend(fields)
    return page.render(
        "workbench/new.html",
        setup=setup,
        recipe=recipe,
        sources=sources,
        step=release.step,
        spectra=sections.pop(SPECTRA),
        sections=sections,
    )


@study_page("run", Role.INVESTIGATOR)
def show_run(page: Page, run_id: str) -> HttpResponse:
    run = selectors.get_visible_run(page.viewer, run_id)
    report, refusal_message, sources = selectors.read_report(page.user, run), "", []
    try:
        sheet_summary = selectors.read_sheet_summary(
            page.user, selectors.get_prediction_sheet_id(page.viewer, run), "view"
        )
        sources = selectors.list_sources(page.viewer, run.step, sheet_summary)
    except Refusal as refusal:
        refusal_message = str(refusal)
    return page.render(
        "workbench/run.html",
        run=run,
        run_request=selectors.read_request(page.user, run),
        headline=selectors.read_headline(page.user, run),
        report=report,
        sections=describe_run(report) if report else [],
        can_follow_job=jobs.can_follow_job(page.viewer, run.job),
        corrected=selectors.is_release_amended(run),
        refusal_message=refusal_message,
        sources=sources,
        can_start_run=not _get_start_refusal(page),
    )


@require_POST
@study_page("cancel_run", Role.INVESTIGATOR)
def cancel_run(page: Page, run_id: str) -> HttpResponse:
    actions.cancel_run(**page.action_kwargs, run=selectors.get_visible_run(page.viewer, run_id))
    return page.redirect("run", run_id)


@study_page("run_model", Role.INVESTIGATOR)
def download_model(page: Page, run_id: str) -> HttpResponse:
    return build_download_response(
        selectors.read_model_file(page.user, selectors.get_visible_run(page.viewer, run_id))
    )


@study_page("compare_runs", Role.INVESTIGATOR)
def compare_runs(page: Page) -> HttpResponse:
    return page.render(
        "workbench/compare.html",
        sections=presenters.describe_comparison(page.viewer, page.request.GET.getlist("run")),
    )


@study_page("run_spectra", Role.INVESTIGATOR)
def show_spectra(page: Page, run_id: str) -> HttpResponse:
    run = selectors.get_visible_run(page.viewer, run_id)
    run_request = selectors.read_request(page.user, run)
    data: dict[str, object] = {"source": run_request.setup.source, **page.request.GET.dict()}
    form = build_spectrum_form(data, selectors.list_measurement_sources(page.viewer, run.step))
    sections, keys = list[Section](), list[str]()
    if form.is_valid():
        with show_refusals_in(form):
            # The form then shows the code that was drawn, which may be a default.
            sections, keys, data["code"] = presenters.describe_spectrum_stages(page.viewer, run, form.record)
    return page.render(
        "workbench/spectra.html",
        run=run,
        run_request=run_request,
        form=form,
        sections=sections,
        codes=keys[:MAX_SUGGESTED_CODES],
    )


@require_POST
@study_page("apply_run", Role.INVESTIGATOR)
def apply_run(page: Page, run_id: str) -> HttpResponse:
    run = selectors.get_visible_run(page.viewer, run_id)
    application = actions.apply_run(**page.action_kwargs, run=run, source=page.request.POST.get("source"))
    return page.redirect("application", application.id)


@study_page("application", Role.INVESTIGATOR)
def show_application(page: Page, application_id: str) -> HttpResponse:
    application = get_object_or_404(selectors.list_own_applications(page.viewer), id=application_id)
    return page.render(
        "workbench/application.html",
        application=application,
        name=selectors.read_request(page.user, application.run).setup.name,
        cause=jobs.read_failure_cause(page.viewer, application.job)
        if application.job.state == Job.State.FAILED
        else "",
        draft=application.draft,
        report=drafts.read_draft(page.user, page.study, application.draft)[1] if application.draft else None,
    )


def _get_start_refusal(page: Page) -> str:
    try:
        selectors.get_training_release(page.viewer)
    except Refusal as refusal:
        return str(refusal)
    return ""
