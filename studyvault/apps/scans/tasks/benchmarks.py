"""The job that fits the benchmark rules and predicts the validation part."""

from studyvault.apps.jobs.models import Job
from studyvault.apps.jobs.registry import CommitCallback, ProgressCallback
from studyvault.apps.measurements.documents import Label
from studyvault.apps.scans.documents import FittedRules
from studyvault.apps.scans.models import Benchmark
from studyvault.apps.scans.scan_settings import drop_inapplicable_regions
from studyvault.apps.scans.selectors import schedule
from studyvault.apps.scans.tasks.inputs import build_outcome_samples
from studyvault.apps.studies import gate
from studyvault.apps.studies.actions import scoring
from studyvault.apps.studies.audit import append_ledger_entry, lock_study
from studyvault.apps.vault.actions import seal_file
from studyvault.apps.vault.models import SealedFile
from studyvault.apps.vault.selectors import get_file_ids
from studyvault.records.manifest import Manifest
from studyvault.records.measurements import Measurements
from studyvault.records.release import Split
from studyvault.scans.rules import apply_rule, fit_rules
from studyvault.scans.settings import ScanSettings


def fit_benchmark(job: Job, progress: ProgressCallback) -> CommitCallback:
    benchmark = Benchmark.objects.get(id=job.subject_id)
    study = benchmark.study
    manifest = gate.load_document(Manifest, job, benchmark.manifest.file_id, "benchmark")
    if manifest.time is not None:
        return lambda: None  # A survival study has no benchmark rules.
    files = _fit_and_seal_rules(job, benchmark, manifest)

    def commit() -> None:
        with lock_study(study):
            append_ledger_entry(study, "staff", "benchmark.stored", None, {"benchmark": benchmark.id}, files)
            Benchmark.objects.filter(id=benchmark.id).update(files=get_file_ids(files))
            # A fit that failed may be tried again after the step has closed.
            if study.has_closed(2):
                scoring.score_closed_steps(study)

    return commit


def _fit_and_seal_rules(job: Job, benchmark: Benchmark, manifest: Manifest) -> dict[str, SealedFile]:
    study, share = benchmark.study, benchmark.share
    training_ids = set(gate.load_document(Split, job, study.split_id or "", "benchmark").specimens)
    measurements = Measurements.from_bytes(gate.read_file(job, share.file_id, "benchmark"))
    title = gate.load_document(Label, job, share.label_id, "benchmark").title
    settings = drop_inapplicable_regions(
        ScanSettings.model_validate(schedule.get_planned_regions(study)), measurements
    )
    rules = fit_rules(measurements, build_outcome_samples(manifest, sorted(training_ids)), settings)
    files = {"rules": seal_file(FittedRules(title=title, rules=rules), study_id=study.id, kind="benchmark")}
    for number, rule in enumerate(rules, 1):
        if rule.features:
            titled_rule = rule.model_copy(update={"name": f"{rule.name} on {title}"})
            predictions = apply_rule(titled_rule, measurements, set(manifest.specimens) - training_ids)
            files[f"predictions/{number}"] = seal_file(predictions, study_id=study.id, kind="benchmark")
    return files
