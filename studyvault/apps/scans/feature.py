"""What bias scans add to the workflow."""

from collections.abc import Iterator

from studyvault.apps.jobs.registry import JobKind
from studyvault.apps.scans import actions, presenters
from studyvault.apps.scans.selectors import benchmarks, responses, schedule
from studyvault.apps.studies import entitlement
from studyvault.apps.studies.entitlement import FileKind, Viewer
from studyvault.apps.studies.links import PageLink
from studyvault.apps.studies.models import Read, Stage
from studyvault.apps.studies.registry import Feature
from studyvault.apps.vault.models import SealedFile


def _list_tabs(viewer: Viewer) -> Iterator[PageLink]:
    yield PageLink("Bias scans", "scans")


def _list_user_tasks(viewer: Viewer) -> Iterator[PageLink]:
    if not viewer.holds_outcomes or viewer.study.stage == Stage.CLOSED:
        return
    if viewer.is_blind_statistician:
        # The existence of findings depends on the outcomes, so this task must not depend on it.
        yield PageLink("Read the bias scans, which show outcomes", "scans")
    elif viewer.is_statistician and responses.list_outstanding_responses(viewer.study):
        yield PageLink("Respond to the serious findings of the bias scans", "scans", signature="findings")
    elif viewer.is_statistician:
        for scan in schedule.list_due_scans(viewer.study):
            if scan.status == "assay_type_needed":
                yield PageLink(
                    "Declare the assay type in the plan, since a bias scan needs it", "scan", scan.id
                )
                return
    elif viewer.is_coordinator:
        for scan in schedule.list_due_scans(viewer.study):
            is_unread = not Read.objects.filter(user=viewer.user, file=scan.files.get("report")).exists()
            if scan.serious and not scan.lock_id and is_unread:
                yield PageLink(f"Read the serious findings about {scan.title.lower()}", "scan", scan.id)


def _allow_staff_with_results(viewer: Viewer, file: SealedFile) -> bool:
    # A scan of markers exists only once its step has closed.
    return viewer.can_see_step(1)


def _is_own_response(viewer: Viewer, file: SealedFile, content: bytes) -> bool:
    return file.owner_id == viewer.user.id


FEATURE = Feature(
    file_kinds={
        "scan": FileKind(entitlement.allow_outcome_holders, reveals_outcomes=True),
        "findings": FileKind(
            entitlement.allow_full_report_readers, reveals_outcomes=True, is_outcome_free=_is_own_response
        ),
        "marker_scan": FileKind(_allow_staff_with_results, reveals_outcomes=True),
        "marker_findings": FileKind(
            entitlement.allow_result_readers, reveals_outcomes=True, is_outcome_free=_is_own_response
        ),
        "scan_request": FileKind(entitlement.allow_outcome_holders, reveals_outcomes=False),
        "team_scan": FileKind(entitlement.allow_own_team, reveals_outcomes=False),
        "benchmark": FileKind(entitlement.allow_result_readers, reveals_outcomes=True),
    },
    jobs={
        "start_scans": JobKind(
            "studyvault.apps.scans.tasks.schedule.start_scans", "quick", title="Scheduling of bias scans"
        ),
        "scan": JobKind("studyvault.apps.scans.tasks.scans.execute_scan", "long", title="Bias scan"),
        "team_scan": JobKind("studyvault.apps.scans.tasks.scans.execute_scan", "long", title="Team's scan"),
        "benchmark": JobKind(
            "studyvault.apps.scans.tasks.benchmarks.fit_benchmark", "long", title="Fit of the benchmark rules"
        ),
    },
    job_reads={
        "scan": {
            *("manifest", "manifest_draft", "identities"),
            *("team_work", "code_key", "split"),
            *("source_measurements", "measurement_label", "note"),
            *("findings", "marker_findings"),
        },
        "benchmark": {"manifest", "split", "measurements", "measurement_label"},
        "score": {"benchmark"},
        "compare_methods": {"benchmark"},
        "write_result_table": {"benchmark"},
    },
    staff_events={
        "scan.requested": "Scan asked for",
        "scan.stored": "Scan stored",
        "finding.answered": "Response to a finding",
        "benchmark.stored": "Benchmark rules stored",
    },
    guards={
        Stage.STEP2_CLOSED: benchmarks.get_guard_failures,
        **dict.fromkeys(responses.GUARDED_STAGES, responses.get_guard_failures),
    },
    listeners=[actions.schedule_scans],
    entrants=[benchmarks.list_entrants],
    tabs=[_list_tabs],
    user_tasks=[_list_user_tasks],
    report_sections=[presenters.describe_scans],
    preview_sections=[presenters.describe_for_signing],
)
