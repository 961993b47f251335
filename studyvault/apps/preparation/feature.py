"""What preparation adds to the workflow."""

from collections.abc import Iterator

from studyvault.apps.jobs.registry import JobKind
from studyvault.apps.preparation import changes
from studyvault.apps.preparation.models import Layout
from studyvault.apps.preparation.presenters.precision import describe_precision
from studyvault.apps.preparation.report.power import describe_amended_power, describe_size_and_power
from studyvault.apps.preparation.report.specimens import describe_specimen_flow
from studyvault.apps.preparation.selectors.layouts import can_open_arrivals, can_open_plate_map
from studyvault.apps.preparation.selectors.precision import can_open_precision, read_precision
from studyvault.apps.preparation.tasks.precision import schedule_precision
from studyvault.apps.studies import entitlement
from studyvault.apps.studies.entitlement import FileKind, Viewer
from studyvault.apps.studies.links import PageLink
from studyvault.apps.studies.models import Proposal, Stage
from studyvault.apps.studies.registry import Feature
from studyvault.display import Section


def list_tabs(viewer: Viewer) -> Iterator[PageLink]:
    if viewer.is_staff:
        yield PageLink("Preparation", "preparation")
    elif viewer.team and Layout.objects.filter(team=viewer.team).exists():
        yield PageLink("Shipment", "shipment")


def list_tasks(viewer: Viewer) -> Iterator[PageLink]:
    study = viewer.study
    if viewer.is_coordinator and study.manifest is None:
        yield PageLink("Or draw the specimens from a cohort", "preparation")
    elif viewer.is_coordinator and study.stage == Stage.SETUP and study.split_id:
        if study.teams.filter(key=None) and not study.proposals.filter(state=Proposal.State.OPEN):
            yield PageLink("If tubes go to the labs, lay out their plates first", "lay_out")
    elif viewer.is_statistician and study.manifest and study.plan is None:
        sizing = study.sizings.filter(answer__isnull=False).last()
        if sizing and not (study.plan_draft or {}).get("cases_needed"):
            yield PageLink("Put the study's size into the plan", "size", sizing.id)
    elif viewer.team and study.open_step in (1, 2):
        layout = Layout.objects.filter(team=viewer.team).first()
        if (
            layout
            and viewer.can_open(layout.plates)
            and not any(viewer.can_open(arrival.file) for arrival in layout.arrivals.all())
        ):
            yield PageLink("Record which tubes arrived", "shipment")


def list_report_sections(viewer: Viewer) -> Iterator[Section]:
    if viewer.study.plan:
        yield from describe_size_and_power(viewer)
    if viewer.holds_outcomes:
        yield from describe_specimen_flow(viewer)
    yield from describe_precision(read_precision(viewer))


FEATURE = Feature(
    file_kinds={
        "cohort": FileKind(entitlement.allow_coordinator, reveals_outcomes=True),
        "sample": FileKind(entitlement.allow_outcome_holders, reveals_outcomes=True),
        "layout": FileKind(entitlement.allow_outcome_holders, reveals_outcomes=True),
        "plate_map": FileKind(can_open_plate_map, reveals_outcomes=False),
        "arrivals": FileKind(can_open_arrivals, reveals_outcomes=False),
        "precision": FileKind(can_open_precision, reveals_outcomes=False),
    },
    jobs={
        "size": JobKind(
            "studyvault.apps.preparation.tasks.sizes.simulate_size", "long", title="Study size simulation"
        ),
        "sample": JobKind(
            "studyvault.apps.preparation.tasks.samples.process_cohort", "long", title="Sampling from a cohort"
        ),
        "precision": JobKind(
            "studyvault.apps.preparation.tasks.precision.compute_precision", "long", title="Assay precision"
        ),
    },
    job_reads={"prepare": {"layout"}, "precision": {"manifest", "code_key", "team_work"}},
    public_events={changes.LAYOUT_EVENT: "Plates laid out"},
    staff_events={
        "size.requested": "Study size requested",
        "sample.requested": "Cohort submitted",
        "sample.drawn": "Sample drawn",
        "sample.used": "Sample made a manifest draft",
        "arrivals.recorded": "Arrivals recorded",
        "precision.stored": "Assay precision stored",
    },
    changes=[changes.LayoutChange()],
    guards=dict.fromkeys((Stage.STEP1_OPEN, Stage.STEP2_OPEN), changes.get_layout_guard_failures),
    listeners=[schedule_precision],
    user_tasks=[list_tasks],
    tabs=[list_tabs],
    preview_sections=[changes.describe_teams_without_plates, describe_amended_power],
    report_sections=[list_report_sections],
)
