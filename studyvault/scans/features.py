"""The feature-by-feature parts of a scan: the Wilcoxon scan, batches and replicates."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from analysis import NotEstimable, bias
from analysis.bias.wilcoxon import WilcoxonScan
from studyvault.errors import Refusal
from studyvault.loading.sheets import Levels
from studyvault.records.measurements import Measurements
from studyvault.scans.cohort import Cohort
from studyvault.scans.regions import select_region
from studyvault.scans.report import BatchAgreement, Batches, BatchP, FeatureScan, Replicates, TopFeature
from studyvault.scans.settings import QualityMask, ScanSettings

TOP_FEATURE_COUNT = 20
MAX_LISTED_BATCHES = 50
MAX_HISTOGRAMS = 12
AGREEMENT_PERMUTATIONS = 1_000
NO_BATCH = "(not given)"


@dataclass(frozen=True)
class FeatureMatrix:
    """The `columns` of `measurements` that pass the quality mask, averaged by subject into `values`."""

    measurements: Measurements
    cohort: Cohort
    columns: np.ndarray
    values: np.ndarray
    batch: np.ndarray | None
    run_order: np.ndarray | None

    @cached_property
    def names(self) -> list[str]:
        return [self.measurements.features[column] for column in self.columns]

    @cached_property
    def scan(self) -> WilcoxonScan:
        return bias.wilcoxon_scan(self.cohort.outcome, self.values)

    @cached_property
    def ranking(self) -> np.ndarray:
        """The feature indices in order of increasing p."""
        return np.argsort(self.scan.log10_p, kind="stable")

    @property
    def strata_kind(self) -> Literal["batches", "run_blocks"] | None:
        if self.run_order is not None:
            return "run_blocks"
        return None if self.batch is None else "batches"

    def assign_run_blocks(self) -> np.ndarray | None:
        """Return None without a run order. Raise NotEstimable if the outcome is confounded with it."""
        if self.run_order is None:
            return None
        batch = np.zeros(len(self.run_order), int) if self.batch is None else self.batch
        return bias.assign_run_blocks(self.cohort.outcome, self.run_order, batch)


def build_feature_matrix(
    measurements: Measurements,
    cohort: Cohort,
    batch: np.ndarray | None,
    run_order: np.ndarray | None,
    mask: QualityMask,
) -> FeatureMatrix:
    is_kept, rows = select_region(measurements, mask.within), cohort.rows
    if min(mask.lowest_variance, mask.highest_mean) < 1:
        is_kept = bias.quality_mask(
            cohort.select_rows(measurements.values),
            within=is_kept,
            groups=cohort.subject[rows] if len(rows) > len(cohort.outcome) else batch,
            lowest_variance=mask.lowest_variance,
            highest_mean=mask.highest_mean,
        )
    if not is_kept.any():
        raise Refusal("The quality mask leaves no feature to scan.", code="quality_mask_empty")
    return FeatureMatrix(
        measurements,
        cohort,
        np.flatnonzero(is_kept),
        cohort.average_rows(measurements.values, is_kept),
        batch,
        run_order,
    )


def scan_features(features: FeatureMatrix, settings: ScanSettings, rng: np.random.Generator) -> FeatureScan:
    outcome, values, scan = features.cohort.outcome, features.values, features.scan
    top = features.ranking[:TOP_FEATURE_COUNT]
    adjusted_p = bias.permutation_scan(outcome, values, settings.permutations, rng=rng).adjusted_p
    stratified_p, supported = None, []
    with suppress(NotEstimable):
        run_blocks = features.assign_run_blocks()
        if (strata := features.batch if run_blocks is None else run_blocks) is not None:
            stratified = bias.permutation_scan(
                outcome, values, settings.permutations, rng=rng, batches=strata
            )
            stratified_p = stratified.adjusted_p
            strongest = np.argsort(-np.abs(stratified.z), kind="stable")[:TOP_FEATURE_COUNT]
            supported = [
                (features.names[index], stratified_p[index])
                for index in strongest
                if stratified_p[index] <= 0.05
            ]
    min_permuted_p = bias.least_shuffled_p(outcome, values[:, top], settings.permutations, rng=rng)
    scaled_p = bias.scaled_scan(outcome, values[:, top]).p
    return FeatureScan(
        features=len(features.columns),
        masked=len(features.measurements.features) - len(features.columns),
        constant=int((scan.constant & scan.tested).sum()),
        untested=int((~scan.tested).sum()),
        significant=int((scan.p <= settings.threshold).sum()),
        expected=settings.threshold * int((scan.tested & ~scan.constant).sum()),
        discoveries=int((scan.q <= 0.05).sum()),
        familywise=int((adjusted_p <= 0.05).sum()),
        within_batches=None if stratified_p is None else int((stratified_p <= 0.05).sum()),
        strata=features.strata_kind,
        supported=supported,
        top=[
            TopFeature(
                feature=features.names[index],
                p=scan.p[index],
                log10_p=scan.log10_p[index],
                q=scan.q[index],
                auc=scan.auc[index],
                missing=int(scan.missing[index]),
                adjusted_p=adjusted_p[index],
                within_batch_p=None if stratified_p is None else stratified_p[index],
                least_shuffled_p=min_permuted_p[rank],
                scaled_p=scaled_p[rank],
            )
            for rank, index in enumerate(top)
            if scan.tested[index]
        ],
    )


def compare_batches(features: FeatureMatrix, batch: np.ndarray, rng: np.random.Generator) -> Batches:
    outcome = features.cohort.outcome
    levels, batch_indices = np.unique(batch, return_inverse=True)
    cases, controls = (
        np.bincount(batch_indices[is_in_class], minlength=len(levels)) for is_in_class in (outcome, ~outcome)
    )
    tests, agreement, note = None, None, ""
    try:
        run_blocks = features.assign_run_blocks()
        tests = bias.batch_tests(outcome, features.values, batch, run_blocks=run_blocks)
        result = bias.batch_agreement(
            outcome, features.values, batch, AGREEMENT_PERMUTATIONS, rng=rng, run_blocks=run_blocks
        )
        best = np.argsort(tests.largest_p, kind="stable")[:10]
        agreement = BatchAgreement(
            level=result.level,
            observed=result.observed,
            expected=result.expected,
            p=result.p,
            permutations=AGREEMENT_PERMUTATIONS,
            top=[
                (features.names[index], tests.largest_p[index])
                for index in best
                if tests.largest_p[index] < 1
            ],
        )
    except NotEstimable as reason:
        note = (
            str(reason)
            if (cases * controls).any()
            else "confounded, since no batch holds both cases and controls"
        )
    counts = list(zip(levels.tolist(), cases.tolist(), controls.tolist(), strict=True))
    is_varying = features.scan.tested & ~features.scan.constant
    return Batches(
        total=len(levels),
        counts=counts[:MAX_LISTED_BATCHES],
        histograms=[
            BatchP(batch=name, counts=np.histogram(p[is_varying], 20, (0, 1))[0].tolist())
            for name, p in zip(tests.batches[:MAX_HISTOGRAMS], tests.p, strict=False)
        ]
        if tests
        else [],
        agreement=agreement,
        note=note,
    )


def estimate_variance_components(features: FeatureMatrix, days: Levels | None) -> list[Replicates]:
    """Estimate them for the top features, if any subject has replicates. `days` has one item a row."""
    rows = features.cohort.rows
    subjects, replicates = features.cohort.subject[rows], []
    if len(rows) == len(features.cohort.outcome):
        return []
    row_days = None if days is None else np.array([day or NO_BATCH for day in days])[rows]
    for index in features.ranking[:TOP_FEATURE_COUNT]:
        with suppress(NotEstimable):
            components = bias.variance_components(
                features.measurements.values[rows, features.columns[index]], subjects, row_days
            )
            replicates.append(
                Replicates(
                    feature=features.names[index],
                    subject=components.subject,
                    day=components.day,
                    residual=components.residual,
                    cv=components.cv,
                    icc=components.icc,
                )
            )
    return replicates
