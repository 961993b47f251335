"""Runs, and the data that a user may fit on. Every file is read through the gate, as that user."""

from collections.abc import Collection
from itertools import takewhile

from django.db.models import QuerySet
from django.http import Http404
from pydantic import TypeAdapter

from studyvault.apps.accounts.models import User
from studyvault.apps.jobs.models import Job
from studyvault.apps.measurements.documents import RunLayout
from studyvault.apps.measurements.models import Upload
from studyvault.apps.measurements.selectors import list_visible_sets, load_set
from studyvault.apps.measurements.transforms import rekey_rows
from studyvault.apps.studies import gate
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Release, Role, Stage, Study
from studyvault.apps.studies.permissions import require_member, require_signed_plan, require_stage
from studyvault.apps.studies.selectors import submissions
from studyvault.apps.studies.selectors.exports import Download
from studyvault.apps.vault.models import SealedFile
from studyvault.apps.workbench import sheets
from studyvault.apps.workbench.documents import NO_SOURCE, POOLED, RELEASED, Headline, RunRequest, Source
from studyvault.apps.workbench.models import Application, Run
from studyvault.apps.workbench.sheets import SheetSummary, summarise_sheet
from studyvault.discovery.features import build_empty_measurements
from studyvault.discovery.frozen_model import FrozenModel, parse_frozen_model
from studyvault.discovery.recipe import Recipe
from studyvault.discovery.report import AnyReport
from studyvault.errors import Forbidden, Refusal
from studyvault.records.measurements import Measurements
from studyvault.records.release import CodeKey, Sheet

_PENDING_STATES = (Job.State.WAITING, Job.State.RUNNING)
_REPORT_ADAPTER: TypeAdapter[AnyReport] = TypeAdapter(AnyReport)


def apply_plan_defaults(study: Study, recipe: Recipe) -> Recipe:
    """Return `recipe` with the plan's target specificity, unless it sets its own."""
    plan = require_signed_plan(study)
    if plan.outcome == "survival" or "target_specificity" in recipe.model_fields_set:
        return recipe
    return recipe.model_copy(update={"target_specificity": plan.target_specificity})


def list_visible_runs(viewer: Viewer) -> list[Run]:
    """Return the team's runs that `viewer` may open, newest first."""
    runs = viewer.study.runs.filter(team=viewer.team).select_related("request", "author")
    return [run for run in runs.reverse() if viewer.can_open(run.request)]


def get_visible_run(viewer: Viewer, run_id: str) -> Run:
    """Return the run. Raise Http404 if `viewer` may not open it, which hides that it exists."""
    run = viewer.study.runs.filter(id=run_id.replace("\0", "")).select_related("request", "author").first()
    if run is None or not viewer.can_open(run.request):
        raise Http404
    return run


def list_pending_runs(study: Study) -> QuerySet[Run]:
    return study.runs.filter(job__state__in=_PENDING_STATES)


def is_release_amended(run: Run) -> bool:
    """Whether an amendment has since replaced the release that `run` was fitted on."""
    releases = run.study.releases.filter(step=run.step, team=run.team_id if run.step < 3 else None)
    # A later tranche also replaces the release, but changes nothing that the run was fitted on.
    later_releases = takewhile(lambda release: release.file_id != run.basis_id, releases.reverse())
    return any(release.is_correction for release in later_releases)


def require_visible_run(viewer: Viewer, run: Run) -> None:
    if not viewer.can_open(run.request):
        raise Forbidden("That run is not open to you.", code="run_not_visible")


def read_request(user: User, run: Run) -> RunRequest:
    return gate.load_document(RunRequest, user, run.request, "view")


def read_headline(user: User, run: Run) -> Headline | None:
    return gate.load_document(Headline, user, run.files["headline"], "view") if run.files else None


def read_report(user: User, run: Run) -> AnyReport | None:
    content = gate.read_file(user, run.files["report"], "view") if run.files else b""
    return _REPORT_ADAPTER.validate_json(content) if content else None


def read_model(user: User, run: Run) -> FrozenModel:
    return parse_frozen_model(read_model_file(user, run).content)


def read_model_file(user: User, run: Run) -> Download:
    """Return the frozen model as a file for `studyvault predict`."""
    content = gate.read_file(user, run.files["model"], "view") if run.files else b""
    if not content:
        raise Refusal("This run has no model.", code="run_has_no_model")
    return Download(f"model-{run.id}.json", content, "application/json")


def get_training_release(viewer: Viewer) -> Release:
    """Return the latest release whose outcomes `viewer` may see. Refuse if they cannot start a run."""
    require_member(viewer.user, viewer.study, Role.INVESTIGATOR)
    require_stage(viewer.study, "Models are built", Stage.STEP2_OPEN, Stage.STEP3)
    step, team = (3, None) if viewer.is_unblinded else (2, viewer.team)
    release = viewer.study.releases.filter(step=step, team=team).select_related("file").last()
    if release is None:
        raise Refusal(
            "No outcome is open to you. You get the full data by unblinding.", code="no_training_release"
        )
    return release


def list_measurement_sources(viewer: Viewer, step: int) -> list[Source]:
    """Return the sets of measurements that can be matched to the release of `step`."""
    keys = "pseudonyms" if step == 3 else "codes"
    return [
        Source(measurement_set.id, measurement_set.title, measurement_set.label.spectra)
        for measurement_set in list_visible_sets(viewer)
        if measurement_set.keys == keys or not measurement_set.shared
    ]


def list_sources(viewer: Viewer, step: int, sheet_summary: SheetSummary) -> list[Source]:
    availability = {
        Source(POOLED, "The teams' pooled markers"): sheet_summary.has_pooled_markers,
        Source(RELEASED, "The released columns of numbers"): sheet_summary.has_numeric_columns,
        Source(NO_SOURCE, "None: covariates alone"): sheet_summary.columns,
    }
    return list_measurement_sources(viewer, step) + [
        source for source, is_available in availability.items() if is_available
    ]


def get_source(viewer: Viewer, step: int, sheet_summary: SheetSummary, source_id: str) -> Source:
    for source in list_sources(viewer, step, sheet_summary):
        if source.id == source_id:
            return source
    raise Refusal("Those features are not among the ones that are open to you.", code="source_not_available")


def load_source(
    viewer: Viewer, sheet: Sheet, source_id: str, excluded_columns: Collection[str | None] = ()
) -> Measurements:
    """Load the features of a source. A released column in `excluded_columns` is not a feature."""
    if source_id == NO_SOURCE:
        return build_empty_measurements(sheet.codes)
    if source_id in (RELEASED, POOLED):
        names = sheet.pooled if source_id == POOLED else sheets.list_numeric_columns(sheet)
        return sheets.build_measurements(sheet, [name for name in names if name not in excluded_columns])
    measurements = load_set(viewer.user, viewer.study, source_id)
    if _get_own_upload(viewer, source_id) and (codes := _get_codes_by_pseudonym(viewer, sheet)):
        return rekey_rows(measurements, codes)
    return measurements


def read_uploaded_batches(viewer: Viewer, sheet: Sheet, source_id: str) -> dict[str, str] | None:
    """Return the batches by the codes of `sheet` if `source_id` is an upload of the viewer's team, or else None."""
    upload = _get_own_upload(viewer, source_id)
    if upload is None:
        return None
    batches = gate.load_document(RunLayout, viewer.user, upload.files["layout"], "analyse").batch
    if batches and (codes := _get_codes_by_pseudonym(viewer, sheet)):
        return {pseudonym: batches[code] for pseudonym, code in codes.items() if code in batches}
    return batches


def _get_own_upload(viewer: Viewer, source_id: str) -> Upload | None:
    return viewer.study.measurement_uploads.filter(id=source_id, team=viewer.team).first()


def _get_codes_by_pseudonym(viewer: Viewer, sheet: Sheet) -> dict[str, str]:
    """Return the team's primary code for each row of `sheet`. It is empty unless `sheet` is the full data."""
    if not (viewer.is_unblinded and viewer.team and viewer.team.key_id):
        return {}
    key, pseudonyms = (
        gate.load_document(CodeKey, viewer.user, viewer.team.key_id, "analyse"),
        set(sheet.codes),
    )
    pairs = sorted(zip(key.specimens, key.codes, strict=True))
    return {pseudonym: code for pseudonym, code in pairs if pseudonym in pseudonyms}


def read_sheet_summary(user: User, file: SealedFile | str, purpose: str) -> SheetSummary:
    return gate.read_cached_metadata(summarise_sheet, user, file, purpose)


def get_prediction_sheet_id(viewer: Viewer, run: Run) -> str:
    """Return the file ID of the sheet that a draft of `run` must predict. Refuse if no draft is allowed now."""
    require_visible_run(viewer, run)
    sheet_id = submissions.get_current_sheet_id(viewer.user, viewer.study)
    if run.step != viewer.study.open_step:
        raise Refusal(
            f"This run is on the Step {run.step} release, and that step has closed.",
            code="run_step_closed",
            step=run.step,
        )
    return sheet_id


def list_own_applications(viewer: Viewer) -> QuerySet[Application]:
    return Application.objects.filter(run__study=viewer.study, run__team=viewer.team, author=viewer.user)


def list_pending_applications(viewer: Viewer) -> QuerySet[Application]:
    return list_own_applications(viewer).filter(job__state__in=_PENDING_STATES)
