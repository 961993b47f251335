"""Loading the inputs of each kind of scan through the gate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from studyvault.apps.accounts.models import User
from studyvault.apps.jobs.models import Job
from studyvault.apps.measurements.documents import Label, RunLayout
from studyvault.apps.measurements.models import Share, Upload
from studyvault.apps.measurements.selectors import get_visible_set, load_set
from studyvault.apps.measurements.transforms import drop_features
from studyvault.apps.scans.documents import Options, ScanRequest
from studyvault.apps.scans.models import Scan
from studyvault.apps.scans.selectors.scans import get_outcomes_file_id
from studyvault.apps.studies import gate, tranches
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.selectors.tranches import load_split
from studyvault.errors import Refusal
from studyvault.loading.matching import get_natural_sort_key
from studyvault.loading.sheets import Levels, Numbers
from studyvault.records.drafts import DraftRequest
from studyvault.records.manifest import Identities, Manifest
from studyvault.records.measurements import Measurements
from studyvault.records.model import Predictions
from studyvault.records.release import EVENT, OUTCOME, Cell, CodeKey, Note, Sheet
from studyvault.scans.samples import Samples, format_levels, manifest_samples, marker_measurements
from studyvault.tables import read_table
from studyvault.tables.formatting import quote_text

SURVIVAL_NOTE = (
    "In this survival study a case is a subject with the event, and a control one who was censored."
)


@dataclass(frozen=True)
class ScanInputs:
    subject: str
    samples: Samples
    measurements: Measurements | None = None
    notes: list[str] = field(default_factory=list)


def load_inputs(job: Job, scan: Scan) -> tuple[ScanInputs, Options]:
    if scan.author and scan.request:
        request = gate.load_document(ScanRequest, scan.author, scan.request, "scan")
        if scan.team_id:
            return _load_team_inputs(scan.author, scan, request), request.options
        return _load_share_inputs(job, scan, request.options), request.options
    if scan.share_id:
        return _load_share_inputs(job, scan, Options()), Options()
    return (_load_lock_inputs if scan.lock_id else _load_manifest_inputs)(job, scan), Options()


def _load_manifest_inputs(job: Job, scan: Scan) -> ScanInputs:
    """Only row positions are taken from the uploaded file, so that no source ID can appear in a finding."""
    manifest = gate.load_document(Manifest, job, scan.manifest.file_id, "scan")
    source_ids = gate.load_document(Identities, job, scan.manifest.identities_id, "scan").source_ids
    draft = scan.study.drafts.get(files__parsed=scan.manifest.file_id)
    request = gate.load_document(DraftRequest, job, draft.request, "scan")
    assert request.mapping is not None
    expect = [request.mapping.source_id, request.mapping.outcome]
    table = read_table(
        gate.read_file(job, draft.files["upload"], "scan"), options=request.options, expect=expect
    )
    rows = {source_id: row for row, source_id in enumerate(table.ids(request.mapping.source_id, []))}
    ids = [source_ids[specimen] for specimen in manifest.specimens]
    orders = {"ID order": _rank_naturally(ids)}
    if (row_order := [rows[source_id] for source_id in ids]) != orders["ID order"]:
        orders["row order"] = row_order

    # The outcome's own column may also be a covariate, and cannot confound itself.
    outcome_columns = [
        table.find_column(name) for name in (request.mapping.outcome, request.mapping.time) if name
    ]
    columns = [column for column in manifest.columns if column.name not in outcome_columns]
    samples = manifest_samples(manifest.model_copy(update={"columns": columns}))
    # Mostly unique text, such as dates or file names, has an order but no groups, and may identify subjects.
    ordinal_columns = {
        name: column for name, column in samples.covariates.items() if _is_mostly_unique(column)
    }
    orders |= {
        f"order of {quote_text(name)}": _rank_naturally(column) for name, column in ordinal_columns.items()
    }
    covariates = {name: column for name, column in samples.covariates.items() if name not in ordinal_columns}
    return ScanInputs(
        scan.title, replace(samples, covariates=covariates, orders=orders), None, _get_notes(manifest)
    )


def _load_lock_inputs(job: Job, scan: Scan) -> ScanInputs:
    assert scan.lock is not None
    predictions = gate.load_document(Predictions, job, scan.lock.file_id, "scan")
    code_key = gate.load_document(CodeKey, job, scan.lock.team.key_id or "", "scan")
    measurements = marker_measurements(
        predictions, dict(zip(code_key.codes, code_key.specimens, strict=True))
    )
    manifest = gate.load_document(Manifest, job, scan.manifest.file_id, "scan")
    notes = _get_notes(manifest) if measurements.features else ["The lock holds no marker values."]
    inputs = ScanInputs(scan.title, build_outcome_samples(manifest, measurements.keys), measurements, notes)
    return _use_tranches_as_batches(job, scan, inputs)


def _use_tranches_as_batches(job: Job, scan: Scan, inputs: ScanInputs) -> ScanInputs:
    """Each tranche is assayed separately, so it is a batch, unless the upload names its own batches."""
    if not tranches.has_tranches(scan.study) or inputs.samples.batch is not None:
        return inputs
    split = load_split(job, scan.study, "scan")
    # The training part is released with the first tranche.
    labels = dict.fromkeys(split.specimens, "tranche 1") | {
        specimen: f"tranche {number}"
        for number, specimens in enumerate(split.tranches, 1)
        for specimen in specimens
    }
    batch: Levels = [labels.get(specimen) for specimen in inputs.samples.ids]
    if len(set(batch) - {None}) < 2:
        return inputs
    notes = [*inputs.notes, "Each tranche is treated as a batch."]
    return replace(inputs, samples=replace(inputs.samples, batch=batch), notes=notes)


def _load_share_inputs(job: Job, scan: Scan, options: Options) -> ScanInputs:
    """Load the original upload, which has its runs, without the features withheld from the teams."""
    assert scan.share is not None
    files = scan.share.upload.files
    manifest = gate.load_document(Manifest, job, scan.manifest.file_id, "scan")
    measurements = drop_features(
        Measurements.from_bytes(gate.read_file(job, files["parsed"], "scan")),
        _load_withheld_features(job, scan.share),
    )
    samples = _apply_layout(
        build_outcome_samples(manifest), gate.load_document(RunLayout, job, files["layout"], "scan")
    )
    columns = {column.name: column.to_cells() for column in manifest.columns}
    label = gate.load_document(Label, job, scan.share.label_id, "scan")
    samples = _apply_column_options(samples, columns, options)
    inputs = ScanInputs(f"Shared measurements: {label.title}", samples, measurements, _get_notes(manifest))
    return _use_tranches_as_batches(job, scan, inputs)


def _load_team_inputs(user: User, scan: Scan, request: ScanRequest) -> ScanInputs:
    """Read as `user`, so that only the outcomes released to them are accessible."""
    viewer = Viewer(user, scan.study_id)
    measurement_set = get_visible_set(viewer, request.set_id)
    sheet = gate.load_document(Sheet, user, get_outcomes_file_id(viewer, measurement_set), "scan")
    classes: dict[Cell, bool] = (
        {1.0: True, 0.0: False, 2.0: False} if sheet.survival else {"case": True, "control": False}
    )
    subjects = {code: codes[0] for codes in sheet.same_subject for code in codes}
    samples = Samples(
        sheet.codes,
        [classes.get(cell) for cell in sheet.columns[EVENT if sheet.survival else OUTCOME]],
        [subjects.get(code, code) for code in sheet.codes],
        survival=sheet.survival,
        covariates_checked=True,
    )
    if not measurement_set.shared:
        layout = Upload.objects.get(id=measurement_set.id).files["layout"]
        samples = _apply_layout(samples, gate.load_document(RunLayout, user, layout, "scan"))
    return ScanInputs(
        measurement_set.title,
        _apply_column_options(samples, sheet.columns, request.options),
        load_set(user, scan.study, measurement_set.id, "scan"),
        [SURVIVAL_NOTE] if sheet.survival else [],
    )


def build_outcome_samples(manifest: Manifest, only: Sequence[str] | None = None) -> Samples:
    """Build samples without the covariates, which the scan of the manifest checks."""
    samples = manifest_samples(manifest.model_copy(update={"columns": []}), only=only)
    return replace(samples, covariates_checked=True)


def _get_notes(manifest: Manifest) -> list[str]:
    return [] if manifest.time is None else [SURVIVAL_NOTE]


def _load_withheld_features(job: Job, share: Share) -> list[str]:
    return gate.load_document(Note, job, share.entry.header.files["note"].id, "scan").withheld


def _apply_layout(samples: Samples, layout: RunLayout) -> Samples:
    return replace(
        samples,
        batch=None if layout.batch is None else [layout.batch.get(key) for key in samples.ids],
        run_order=None if layout.run_order is None else [layout.run_order.get(key) for key in samples.ids],
    )


def _apply_column_options(
    samples: Samples, columns: Mapping[str, Sequence[Cell]], options: Options
) -> Samples:
    def get_levels(name: str) -> Levels:
        if name not in columns:
            raise Refusal(f"There is no column {quote_text(name)}.", code="unknown_scan_column", column=name)
        return format_levels(columns[name])

    if options.batch_column:
        samples = replace(samples, batch=get_levels(options.batch_column))
    if options.training_column:
        training = [level == options.training_value for level in get_levels(options.training_column)]
        if not any(training):
            raise Refusal(
                f"No specimen has {quote_text(options.training_value)} in {quote_text(options.training_column)}.",
                code="training_value_absent",
                column=options.training_column,
                value=options.training_value,
            )
        samples = replace(samples, training=training)
    return samples


def _is_mostly_unique(column: Numbers | Levels) -> bool:
    texts = [cell for cell in column if isinstance(cell, str)]
    return 2 * len(set(texts)) > len(texts) > 0


def _rank_naturally(texts: Sequence[object]) -> Numbers:
    sorted_texts = sorted({text for text in texts if isinstance(text, str)}, key=get_natural_sort_key)
    ranks: dict[object, int] = {text: index for index, text in enumerate(sorted_texts)}
    return [ranks.get(text) for text in texts]
