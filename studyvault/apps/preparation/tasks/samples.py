"""The job that reads a cohort file and draws a sample from it."""

from hashlib import sha256

from pydantic import BaseModel

from studyvault.apps.jobs.models import Job
from studyvault.apps.jobs.registry import CommitCallback, ProgressCallback
from studyvault.apps.preparation.computations.cohort import CohortTable
from studyvault.apps.preparation.documents.samples import SampleSummary, Shortfall
from studyvault.apps.preparation.models import Sample
from studyvault.apps.preparation.selectors.samples import read_request
from studyvault.apps.studies import gate
from studyvault.apps.studies.audit import append_ledger_entry, lock_study
from studyvault.apps.studies.selectors import drafts
from studyvault.apps.vault.actions import save_sealed_files, seal_file
from studyvault.apps.vault.selectors import get_file_ids
from studyvault.errors import BadInput, Problem, Refusal
from studyvault.records.drafts import DraftReport
from studyvault.tables import SheetChoiceError, Table, read_table
from studyvault.tables.missing_outcomes import drop_missing_outcomes

# A million subjects, with several draws each.
MAX_COHORT_ROWS = 10_000_000


def process_cohort(job: Job, progress: ProgressCallback) -> CommitCallback:
    """Read as the sample's author. A problem in the file is stored in the report, and does not fail the job."""
    sample = Sample.objects.get(id=job.subject_id)
    study, request = sample.study, read_request(sample.author, sample.study, sample)
    upload, design = gate.read_file(sample.author, sample.files["upload"], "sample"), request.design
    report, documents = DraftReport(), dict[str, bytes | BaseModel]()
    try:
        table = read_table(
            upload,
            name=request.file_name,
            options=request.options,
            expect=[design.specimen, design.subject] if design else [],
            progress=lambda share: progress(share / 2),
            most_rows=MAX_COHORT_ROWS,
        )
        if design and design.status:
            table = drop_missing_outcomes(table, design.status, None, [*design.case, *design.left_out])
        report = _build_preview(table)
        if design:
            documents = _draw_sample(
                sample, CohortTable(table, design), request.seed, sha256(upload).hexdigest()
            )
    except Refusal as refusal:
        problems = refusal.problems if isinstance(refusal, BadInput) else [Problem(str(refusal))]
        sheets = refusal.sheets if isinstance(refusal, SheetChoiceError) else report.sheets
        report = report.model_copy(update={"problems": problems, "sheets": sheets})
    files = {
        name: seal_file(content, study_id=study.id, kind="sample" if name == "summary" else "cohort")
        for name, content in (documents | {"report": report}).items()
    }

    def commit() -> None:
        with lock_study(study):
            save_sealed_files(*files.values())
            Sample.objects.filter(id=sample.id).update(files=sample.files | get_file_ids(files))
            if documents:
                facts = {"sample": sample.id, "repeats": sample.repeats_id}
                append_ledger_entry(
                    study, "staff", "sample.drawn", None, facts, {"summary": files["summary"]}
                )

    return commit


def _draw_sample(sample: Sample, cohort: CohortTable, seed: str, digest: str) -> dict[str, bytes | BaseModel]:
    draw = cohort.draw_sample(int(seed, 16))
    manifest = cohort.write_manifest(draw)
    original_manifest = sample.repeats and gate.read_file(
        sample.author, sample.repeats.files["manifest"], "sample"
    )
    summary = SampleSummary(
        design=cohort.design,
        seed=seed,
        cohort_sha256=digest,
        flow=list(draw.flow),
        groups=list(draw.groups),
        short=[
            Shortfall(
                group=shortfall.group,
                stratum="; ".join(f"{name}: {value}" for name, value in shortfall.stratum) or "all",
                wanted=shortfall.wanted,
                drawn=shortfall.drawn,
            )
            for shortfall in draw.short
        ],
        balance=list(draw.balance),
        date_columns=sorted(set(cohort.date_columns)),
        unmatched_case_count=draw.unmatched_case_count,
        weight_totals={}
        if draw.weight is None
        else {
            group.group: round(draw.weight[[name == group.group for name in draw.group]].sum())
            for group in draw.groups
        },
        same=original_manifest == manifest if original_manifest else None,
    )
    return {"manifest": manifest, "summary": summary}


def _build_preview(table: Table) -> DraftReport:
    rows = [row[: drafts.MAX_PREVIEW_COLUMNS] for row in table.get_first_rows(drafts.MAX_PREVIEW_ROWS)]
    columns = table.columns[: drafts.MAX_PREVIEW_COLUMNS]
    return DraftReport(
        columns=columns, rows=rows, row_count=len(table), sheets=table.sheets, notes=table.notes
    )
