"""`run_scan`, which runs every check and assembles the report."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from studyvault.display.numbers import format_count
from studyvault.loading.sheets import Levels
from studyvault.records.measurements import Measurements
from studyvault.scans import coverage
from studyvault.scans.checks import artefacts, covariates, design
from studyvault.scans.checks.limits import check_detection_limits
from studyvault.scans.checks.missingness import MissingCounts, check_missingness
from studyvault.scans.checks.nuisances import check_nuisances
from studyvault.scans.cohort import Cohort
from studyvault.scans.evidence import Evidence, compute_permutation_count, evaluate_evidence
from studyvault.scans.features import (
    NO_BATCH,
    FeatureMatrix,
    build_feature_matrix,
    compare_batches,
    estimate_variance_components,
    scan_features,
)
from studyvault.scans.pictures import build_pictures, count_outcomes_by_order
from studyvault.scans.regions import drop_numbered_axis, list_checked_regions, needs_assay_type
from studyvault.scans.report import (
    Batches,
    FeatureScan,
    Finding,
    Pictures,
    Replicates,
    ScanReport,
    Training,
    UncheckedItem,
)
from studyvault.scans.rules import evaluate_rules
from studyvault.scans.samples import Samples
from studyvault.scans.settings import ScanSettings

# Batch, batch effect, missing values, detection limits and the default implausible range; and the run order and
# drift, each overall and within batches.
FIXED_CHECK_COUNT = 9


@dataclass
class _MeasurementResults:
    """The parts of a report that depend on the measurements. The defaults are those of a scan without any."""

    evidence: list[Evidence] = field(default_factory=list)
    duplicates: list[Finding] = field(default_factory=list)
    missing_counts: list[MissingCounts] = field(default_factory=list)
    unchecked: list[UncheckedItem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    scan: FeatureScan | None = None
    batches: Batches | None = None
    replicates: list[Replicates] = field(default_factory=list)
    training: Training | None = None
    pictures: Pictures = field(default_factory=Pictures)


def run_scan(
    samples: Samples,
    measurements: Measurements | None = None,
    settings: ScanSettings | None = None,
    progress: Callable[[float], None] = lambda fraction: None,
) -> ScanReport:
    """Check the design and, if given, the `measurements`, whose keys are the IDs of the `samples`.

    If `samples` has no batches, the runs of `measurements` are used. `progress` is called with the completed
    fraction, and may raise to cancel the scan. Input that cannot be scanned raises a Refusal.
    """
    settings = settings or ScanSettings()
    rng = np.random.default_rng(settings.seed)
    permutation_count = compute_permutation_count(
        len(samples.covariates) + len(samples.orders) + len(settings.implausible) + FIXED_CHECK_COUNT
    )
    cohort = Cohort.from_samples(samples, samples.ids)
    outcome, orders = cohort.outcome, design.aggregate_orders(samples, cohort)
    evidence, presence_masks, unchecked = _check_design(samples, cohort, orders, permutation_count, rng)
    if samples.marker_limits is not None:
        evidence += check_detection_limits(samples.marker_limits, cohort, "comparator_limit")
    progress(0.05)

    results = _MeasurementResults()
    if measurements is not None and not measurements.features:
        unchecked.append(coverage.NO_FEATURES)
    elif measurements is not None:
        measurements = drop_numbered_axis(measurements, settings)
        measured_ids = set(measurements.keys)
        is_measured = cohort.average_specimens([key in measured_ids for key in samples.ids]) > 0
        presence_masks["every measurement"] = is_measured
        results = _scan_measurements(samples, measurements, settings, permutation_count, rng, progress)
        if not is_measured.all():
            subjects = format_count(int((~is_measured).sum()), "subject")
            results.notes.append(f"Left out of the feature scan for having no measurement: {subjects}.")
    if presence_masks:
        values = np.where(np.transpose(list(presence_masks.values())), 0, np.nan)
        results.missing_counts.append(MissingCounts.from_values(list(presence_masks), outcome, values))
    checks, findings = evaluate_evidence(
        [*results.evidence, *evidence, *check_missingness(results.missing_counts)]
    )
    order_counts = [
        count_outcomes_by_order(name, outcome, position)
        for name, position in orders.items()
        if design.is_present(position).any()
    ]
    unchecked = [*results.unchecked, *unchecked, *coverage.list_inestimable(checks)]
    progress(1.0)
    return ScanReport(
        settings=settings,
        cases=int(outcome.sum()),
        controls=int((~outcome).sum()),
        findings=findings + results.duplicates,
        checks=checks,
        scan=results.scan,
        batches=results.batches,
        replicates=results.replicates,
        training=results.training,
        pictures=results.pictures.model_copy(update={"orders": order_counts}),
        notes=results.notes,
        status=coverage.get_status(checks, findings, unchecked),
        unchecked=unchecked,
    )


def _check_design(
    samples: Samples,
    cohort: Cohort,
    orders: dict[str, np.ndarray],
    permutation_count: int,
    rng: np.random.Generator,
) -> tuple[list[Evidence], dict[str, np.ndarray], list[UncheckedItem]]:
    """Return the evidence, each column's mask of the subjects that have a value, and the unchecked items."""
    outcome, evidence, presence_masks = cohort.outcome, [], {}
    unchecked = [] if samples.covariates or samples.covariates_checked else [coverage.NO_COVARIATES]
    for name, column in samples.covariates.items():
        values = design.aggregate_covariate(cohort, column)
        has_value = design.is_present(values)
        if described_class := covariates.find_described_class(name, outcome[has_value], values[has_value]):
            unchecked.append(covariates.describe_class_column(name, described_class))
            continue
        presence_masks[name] = has_value
        result = design.check_balance(name, outcome, values, permutation_count, rng)
        evidence.append(covariates.mark_prognostic(result, name) if samples.survival else result)
    for name, marker_values in samples.markers.items():
        presence_masks[name] = design.is_present(cohort.average_specimens(marker_values))
    for name, position in orders.items():
        result, is_run_order = design.check_order(name, outcome, position, rng), name == design.RUN_ORDER
        evidence.append(
            covariates.mark_enrolment_order(result) if samples.survival and not is_run_order else result
        )
        # An order that one class lacks, such as that of the dates of diagnosis, describes the other class.
        if is_run_order or result.p is not None:
            presence_masks[name] = design.is_present(position)
    if samples.batch is not None:
        batch, run_order = cohort.merge_levels(samples.batch), orders.get(design.RUN_ORDER)
        evidence = [*design.check_batches(outcome, batch, run_order, permutation_count, rng), *evidence]
        presence_masks["batch"] = design.is_present(batch)
    return evidence, presence_masks, unchecked


def _scan_measurements(
    samples: Samples,
    measurements: Measurements,
    settings: ScanSettings,
    permutation_count: int,
    rng: np.random.Generator,
    progress: Callable[[float], None],
) -> _MeasurementResults:
    cohort = Cohort.from_samples(samples, measurements.keys)
    # These steps copy the unmasked matrix. They run before the masked copy exists, to limit peak memory.
    results = _check_artefacts(measurements, cohort, settings, permutation_count, rng)
    progress(0.2)
    if samples.training is not None:
        results.training = evaluate_rules(measurements, samples, settings)
    progress(0.25)

    runs = measurements.runs if len({measurements.runs[row] for row in cohort.rows}) > 1 else None
    row_batches: Levels | None = runs if samples.batch is None else cohort.expand_to_rows(samples.batch)
    batch = None if row_batches is None else cohort.merge_levels(row_batches)
    run_order = None if samples.run_order is None else cohort.average_specimens(samples.run_order)
    if batch is None:
        results.unchecked.append(coverage.NO_BATCH_COLUMN)
    else:
        if samples.batch is None:
            results.evidence += design.check_batches(cohort.outcome, batch, run_order, permutation_count, rng)
        batch = np.where(batch == "", NO_BATCH, batch)
    if run_order is None or np.isnan(run_order).all():
        run_order = None
        results.unchecked.append(coverage.NO_RUN_ORDER)
    features = build_feature_matrix(measurements, cohort, batch, run_order, settings.mask)
    results.evidence += check_nuisances(features)
    progress(0.4)
    results.scan = scan_features(features, settings, rng)
    progress(0.8)
    batch_feature = None
    if batch is not None:
        results.batches = compare_batches(features, batch, rng)
        if (agreement := results.batches.agreement) and agreement.top:
            batch_feature = agreement.top[0][0]
    results.replicates = estimate_variance_components(features, runs or row_batches)
    progress(0.9)
    results.pictures = build_pictures(features, settings, batch_feature)
    missing_counts, case_only_items = _count_missing_features(features)
    results.missing_counts.append(missing_counts)
    results.unchecked += case_only_items
    return results


def _check_artefacts(
    measurements: Measurements,
    cohort: Cohort,
    settings: ScanSettings,
    permutation_count: int,
    rng: np.random.Generator,
) -> _MeasurementResults:
    """Check the implausible regions, duplicate rows and detection limits."""
    regions = list_checked_regions(measurements, settings)
    results = _MeasurementResults(unchecked=[] if regions else [coverage.NO_REGION])
    for region in regions:
        results.evidence.append(
            artefacts.check_implausible_region(measurements, cohort, region, permutation_count, rng)
        )
    results.duplicates += artefacts.find_duplicates(measurements, cohort)
    results.evidence += check_detection_limits(measurements, cohort)
    if needs_assay_type(measurements, settings):
        results.evidence[0] = artefacts.mark_conditional(results.evidence[0], regions[0])
        results.unchecked.append(coverage.ASSAY_TYPE_QUESTION)
    elif regions and regions[0] not in settings.implausible:
        results.notes.append(
            f"No implausible m/z range was named, so the default for protein spectra applies: {regions[0]}."
        )
    return results


def _count_missing_features(features: FeatureMatrix) -> tuple[MissingCounts, list[UncheckedItem]]:
    """A disease attribute that only cases have, such as a stage, is listed as unchecked and not counted."""
    outcome, unchecked = features.cohort.outcome, []
    counts = MissingCounts.from_values(features.names, outcome, features.values)
    for index in np.flatnonzero((counts.in_controls == (~outcome).sum()) & (counts.in_cases < outcome.sum())):
        if covariates.is_disease_attribute(features.names[index]):
            unchecked.append(covariates.describe_class_column(features.names[index], "cases"))
            counts.in_cases[index] = counts.in_controls[index] = 0
    return counts, unchecked
