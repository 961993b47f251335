"""Who may see which scan and follow its job, and the reads of a scan's files. Pages and API share these."""

from django.db.models import QuerySet

from studyvault.apps.accounts.models import User
from studyvault.apps.jobs.models import Job
from studyvault.apps.measurements.selectors import MeasurementSet, get_full_data_file_id, list_visible_sets
from studyvault.apps.scans.documents import Findings
from studyvault.apps.scans.models import Scan
from studyvault.apps.scans.selectors import schedule
from studyvault.apps.studies import entitlement, gate
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.exposure import ExposureNotAccepted
from studyvault.apps.studies.models import Stage, Study
from studyvault.apps.studies.selectors.exports import Download
from studyvault.apps.studies.selectors.jobs import can_follow_job
from studyvault.apps.vault.selectors import get_sealed_files
from studyvault.errors import Forbidden, Refusal
from studyvault.records.manifest import Identities
from studyvault.scans.report import Finding, ScanReport

EXPOSURE_WARNING = "A scan shows outcomes, so you are asked to accept the exposure before you open one."


def list_visible_scans(viewer: Viewer) -> list[Scan]:
    """Return the study's scans for staff, or a team's scans for its members, oldest first."""
    if viewer.team:
        team_scans = _query_scans(viewer.study).filter(team=viewer.team)
        return [scan for scan in team_scans if _can_open_files(viewer, scan)]
    if not viewer.holds_outcomes:
        return []
    return list_study_scans(viewer)


def list_study_scans(viewer: Viewer) -> list[Scan]:
    """Return the scans that belong to no team, for a viewer who the caller knows may see outcomes.

    Scans of markers need the right to see results. Scans of a manifest that was replaced before the first
    plan was signed are omitted.
    """
    study, first_plan = viewer.study, viewer.study.plans.first()
    manifest = study.manifest
    if first_plan:
        manifest = study.manifests.get(file=first_plan.entry.header.files["manifest"].id)
    if manifest is None:
        return []
    scans = _query_scans(study).filter(team=None, manifest__number__gte=manifest.number)
    return [scan for scan in scans if not scan.lock_id or entitlement.can_see_results(viewer)]


def list_current_scan_ids(study: Study) -> set[str]:
    """Return the IDs of the automatic scans that no later change has replaced."""
    return {scan.id for scan in schedule.list_due_scans(study)}


def get_visible_scan(viewer: Viewer, scan_id: str) -> Scan:
    for scan in list_visible_scans(viewer):
        if scan.id == scan_id:
            return scan
    raise Forbidden("That scan is not open to you.", code="scan_not_visible")


def get_readable_scan(viewer: Viewer, scan_id: str) -> Scan:
    """Ask for consent before the gate would, since even the number of a scan's findings depends on outcomes."""
    scan = get_visible_scan(viewer, scan_id)
    if scan.files and viewer.must_accept_exposure:
        raise ExposureNotAccepted
    return scan


def get_followed_job(viewer: Viewer, scan: Scan) -> Job | None:
    """Return the scan's job if its progress or failure may be shown to the viewer."""
    return scan.job if can_follow_job(viewer, scan.job) else None


def load_scan_report(user: User, study: Study, scan: Scan) -> ScanReport:
    """Only the coordinator can identify a specimen, so only they get source IDs in place of pseudonyms."""
    report = gate.load_document(ScanReport, user, _get_file_id(user, study, scan, "report"), "view")
    if not Viewer(user, study.id).is_coordinator:
        return report
    findings = [
        _restore_source_ids(user, scan, finding) if finding.kind == "duplicate" else finding
        for finding in report.findings
    ]
    return report.model_copy(update={"findings": findings})


def _restore_source_ids(user: User, scan: Scan, finding: Finding) -> Finding:
    identities = gate.load_document(Identities, user, scan.manifest.identities_id, "view")
    text = finding.strength
    for pseudonym, source_id in identities.source_ids.items():
        text = text.replace(pseudonym, source_id)
    return finding.model_copy(update={"strength": text})


def load_findings(user: User, scan: Scan) -> Findings:
    return gate.load_document(Findings, user, scan.files["findings"], "view")


def read_feature_table(user: User, study: Study, scan: Scan) -> Download:
    return Download(
        f"scan-{scan.id}.csv", gate.read_file(user, _get_file_id(user, study, scan, "features"), "download")
    )


def _get_file_id(user: User, study: Study, scan: Scan, name: str) -> str:
    files = get_visible_scan(Viewer(user, study.id), scan.id).files
    if not files:
        raise Refusal("This scan has not finished.", code="scan_unfinished")
    if name not in files:
        raise Refusal("This scan looked at no features.", code="scan_has_no_features")
    return str(files[name])


def _query_scans(study: Study) -> QuerySet[Scan]:
    return study.scans.select_related("lock__team", "author", "request", "manifest")


def _can_open_files(viewer: Viewer, scan: Scan) -> bool:
    files = get_sealed_files(scan.files).values()
    return scan.request is not None and all(map(viewer.can_open, (scan.request, *files)))


def get_outcomes_file_id(viewer: Viewer, measurement_set: MeasurementSet) -> str:
    """Return the release that gives an investigator outcomes under the keys of `measurement_set`."""
    if measurement_set.keys == "pseudonyms":
        return get_full_data_file_id(viewer)
    release = viewer.team.releases.filter(step=2).last() if viewer.team else None
    if release is None:
        raise Refusal(
            "A scan needs outcomes. You get those of the training part when Step 2 opens.",
            code="scan_needs_outcomes",
        )
    return release.file_id


def list_scannable_sets(viewer: Viewer) -> list[MeasurementSet]:
    if viewer.study.stage == Stage.CLOSED or not (viewer.is_statistician or viewer.team):
        return []
    has_training_outcomes = viewer.team is not None and viewer.team.releases.filter(step=2).exists()
    return [
        measurement_set
        for measurement_set in list_visible_sets(viewer)
        if has_training_outcomes or measurement_set.keys == "pseudonyms"
    ]
