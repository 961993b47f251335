"""The job that runs a scan."""

from importlib.metadata import version

from pydantic import BaseModel

from analysis import wilcoxon_scan
from studyvault.apps.jobs.models import Job
from studyvault.apps.jobs.registry import CommitCallback, ProgressCallback
from studyvault.apps.scans.documents import Findings
from studyvault.apps.scans.models import Scan
from studyvault.apps.scans.scan_settings import apply_options, drop_inapplicable_regions
from studyvault.apps.scans.tasks.inputs import load_inputs
from studyvault.apps.scans.tasks.responses import build_carried_responses
from studyvault.apps.studies.audit import append_ledger_entry, lock_study
from studyvault.apps.studies.exposure import list_source_file_ids
from studyvault.apps.vault.actions import seal_file
from studyvault.apps.vault.models import SealedFile
from studyvault.apps.vault.selectors import get_file_ids
from studyvault.records.measurements import Measurements
from studyvault.scans.cohort import Cohort
from studyvault.scans.samples import Samples
from studyvault.scans.scanning import run_scan
from studyvault.scans.settings import ScanSettings
from studyvault.tables import write_csv


def execute_scan(job: Job, progress: ProgressCallback) -> CommitCallback:
    scan = Scan.objects.get(id=job.subject_id)
    scan_inputs, options = load_inputs(job, scan)
    measurements = scan_inputs.measurements
    settings = apply_options(
        drop_inapplicable_regions(ScanSettings.model_validate(scan.regions), measurements), options
    )
    report = run_scan(scan_inputs.samples, measurements, settings, progress)
    report = report.model_copy(update={"notes": scan_inputs.notes + report.notes})
    findings = Findings.from_report(scan_inputs.subject, report)
    carried_responses = build_carried_responses(job, scan, findings)
    files = {
        "report": _seal_result(scan, report, "scan"),
        "findings": _seal_result(scan, findings, "findings"),
    }
    if measurements and measurements.features:
        files["features"] = _seal_result(
            scan, _write_feature_table(scan_inputs.samples, measurements), "scan"
        )
    software = {name: version(name) for name in ("studyvault", "numpy", "scipy")}

    def commit() -> None:
        with lock_study(scan.study):
            # The staff chain is open to a statistician who is still blind, so it does not count the findings.
            facts = {"scan": scan.id, "team": scan.team_id, "software": software}
            append_ledger_entry(scan.study, "staff", "scan.stored", None, facts, files)
            serious, status = (0, "") if scan.team_id else (len(report.serious), report.status)
            Scan.objects.filter(id=scan.id).update(files=get_file_ids(files), serious=serious, status=status)
            for response in carried_responses:
                response.save()

    return commit


def _write_feature_table(samples: Samples, measurements: Measurements) -> bytes:
    cohort = Cohort.from_samples(samples, measurements.keys)
    scan = wilcoxon_scan(cohort.outcome, cohort.average_rows(measurements.values))
    columns = {"auc": scan.auc, "p": scan.p, "log10_p": scan.log10_p, "q": scan.q, "missing": scan.missing}
    rows = zip(measurements.features, *(column.tolist() for column in columns.values()), strict=True)
    return write_csv(["feature", *columns], rows)


def _seal_result(scan: Scan, content: bytes | BaseModel, kind: str) -> SealedFile:
    if scan.team_id and scan.author and scan.request:
        # Listed after the inputs were read, since the author may have gained exposures since the request.
        sources = {*scan.request.sources, *list_source_file_ids(scan.author, scan.study)}
        return seal_file(
            content, study_id=scan.study_id, kind="team_scan", team_id=scan.team_id, sources=sources
        )
    return seal_file(content, study_id=scan.study_id, kind=f"marker_{kind}" if scan.lock_id else kind)
