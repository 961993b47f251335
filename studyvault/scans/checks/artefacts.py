"""Checks of the measurements: implausible regions and duplicates."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from analysis.bias import assess_region, find_duplicate_rows, wilcoxon_scan
from studyvault.display.numbers import format_count, format_decimal, format_p_value
from studyvault.records.measurements import Measurements
from studyvault.scans.cohort import Cohort
from studyvault.scans.evidence import MAX_LISTED, Evidence
from studyvault.scans.regions import select_region
from studyvault.scans.report import Finding
from studyvault.scans.settings import Region
from studyvault.tables.formatting import quote_text


def check_implausible_region(
    measurements: Measurements,
    cohort: Cohort,
    region: Region,
    permutation_count: int,
    rng: np.random.Generator,
) -> Evidence:
    """Test whether the features in `region` predict the outcome."""
    check_id, title = f"implausible:{region}", f"Implausible region: {region}"
    is_inside = select_region(measurements, region)
    if not is_inside.any():
        return Evidence(check_id, "implausible_region", title, "Not estimable: no feature lies in it")
    values = cohort.average_rows(measurements.values, is_inside)
    classifier, scan = (
        assess_region(cohort.outcome, values, permutation_count, rng=rng),
        wilcoxon_scan(cohort.outcome, values),
    )
    best_index = int(scan.log10_p.argmin())
    name = measurements.features[np.flatnonzero(is_inside)[best_index]]
    return Evidence(
        check_id,
        "implausible_region",
        title,
        f"The strongest of its {format_count(values.shape[1], 'feature')} is {quote_text(name)}, at p "
        f"{format_p_value(scan.p[best_index])}, and a classifier that uses only them has a "
        f"cross-validated AUC of {format_decimal(classifier.auc)}",
        f"{classifier.folds}-fold cross-validation, with up to {permutation_count:,} shuffles",
        classifier.p,
        f"Cases can be told from controls by {region}, where no biology is expected.",
        "The classes were probably collected, handled or measured differently, which can affect every feature. "
        "Find the cause before trusting any marker, and confirm on specimens measured blind in a random order.",
    )


def mark_conditional(evidence: Evidence, region: Region) -> Evidence:
    """Make the default region's check advisory: without an assay type, the difference may be biological."""
    return replace(
        evidence,
        title=f"{evidence.title}, if these are protein spectra",
        observation=f"Cases can be told from controls by {region}.",
        action="In protein MALDI or SELDI spectra no biology is expected there, and this is a serious artefact. "
        "In metabolomics it can be biology. Declare the assay type before trusting any marker.",
        advisory=True,
    )


def find_duplicates(measurements: Measurements, cohort: Cohort) -> Iterator[Finding]:
    rows = cohort.rows
    if not (pairs := find_duplicate_rows(cohort.select_rows(measurements.values), cohort.subject[rows])):
        return
    lines = []
    for pair in pairs[:MAX_LISTED]:
        first, second = (quote_text(measurements.keys[rows[index]]) for index in (pair.first, pair.second))
        row_names = f"two replicates of {first}" if first == second else f"{first} and {second}"
        similarity = f"differ by {pair.distance:.0%} of the usual distance between nearest rows"
        lines.append(f"{row_names} {'are identical' if pair.identical else similarity}")
    suffix = f"; and {len(pairs) - MAX_LISTED:,} more" if len(pairs) > MAX_LISTED else ""
    text = "; ".join(lines)
    yield Finding(
        id="duplicate",
        kind="duplicate",
        serious=False,
        seen=f"The measurements hold {format_count(len(pairs), 'pair')} of identical or nearly identical rows.",
        strength=f"{text[0].upper()}{text[1:]}{suffix}.",
        action="Look for a copied file or one specimen under two IDs. Keep one row of each pair, or give both "
        "one subject, so that it cannot be in the training and the validation part at once.",
    )
