"""The leak check of measurements. It looks for what no assay gives, since markers should follow the outcome."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from studyvault.apps.measurements.leak_variables import MAX_FEATURES, build_variables, is_layout_name
from studyvault.apps.measurements.presenters import format_mark
from studyvault.display.numbers import format_count
from studyvault.protocol.leaks import find_leaks, find_missing_count_leaks
from studyvault.protocol.leaks.combinations import find_combination_leaks
from studyvault.protocol.leaks.marks import Mark, find_revealing_marks
from studyvault.protocol.leaks.target import MIN_MARKED_COUNT, Target
from studyvault.protocol.leaks.variables import Variable
from studyvault.records.limit_marks import ABOVE, BELOW
from studyvault.records.manifest import Manifest
from studyvault.records.measurements import Measurements
from studyvault.records.release import Leak, LeakCheck
from studyvault.tables.labels import group_indices

WHOLE_SET = "the whole set"
MAX_LEAKS = 200
# The highest probability that chance alone makes some feature of a set an exact copy of the outcome.
COPY_ALPHA = 0.001
LAYOUT_MESSAGE = "Its name says that it gives the lab's layout, and teams get no batch or run order."


def check_measurements(
    measurements: Measurements, manifest: Manifest, held: Sequence[Variable] = ()
) -> LeakCheck:
    """`measurements` is keyed by the manifest's pseudonyms. `held` has the variables that teams already have."""
    target, specimens = Target.from_manifest(manifest), _get_specimen_indices(measurements, manifest)
    feature_count = len(measurements.features)
    leaks = [
        Leak(column=name, test="layout", message=LAYOUT_MESSAGE)
        for name in measurements.features
        if is_layout_name(name)
    ]
    variables, is_screened = build_variables(measurements, manifest), feature_count > MAX_FEATURES
    marks = _get_missingness_marks(measurements, specimens, len(manifest.specimens))
    leaks += find_leaks(variables, target, marks, feature_count if is_screened else 1)
    # The count of one missing feature repeats that feature's leak.
    if not any(leak.test == "missingness" for leak in leaks):
        missing_counts = np.full(len(manifest.specimens), np.nan)
        missing_counts[specimens] = [np.isnan(row).sum() for row in measurements.values]
        leaks += find_missing_count_leaks(missing_counts, target)
    if not is_screened:
        leaks += find_combination_leaks([*held, *variables], target)
    if measurements.mz is not None:
        leaks += _iter_outcome_copies(measurements, np.array(manifest.outcomes)[specimens], specimens)
    leaks += find_limit_leaks(measurements, manifest)
    if len(leaks) > MAX_LEAKS:
        leaks[MAX_LEAKS:] = [
            Leak(column="further features", message=f"{len(leaks) - MAX_LEAKS:,} more are like these.")
        ]
    return LeakCheck(columns=[format_count(feature_count, "feature")], leaks=leaks)


def find_limit_leaks(measurements: Measurements, manifest: Manifest) -> list[Leak]:
    """Return one leak for each feature whose detection limits follow the outcome."""
    marks = _get_limit_marks(
        measurements, _get_specimen_indices(measurements, manifest), len(manifest.specimens)
    )
    leaks, merged_leaks = find_revealing_marks(marks, Target.from_manifest(manifest)), []
    for first, *others in group_indices([leak.column for leak in leaks]).values():
        suffix = f" The same holds for {format_count(len(others), 'other limit')}." if others else ""
        merged_leaks.append(leaks[first].model_copy(update={"message": leaks[first].message + suffix}))
    return merged_leaks


def _iter_outcome_copies(
    measurements: Measurements, outcomes: np.ndarray, specimens: np.ndarray
) -> Iterator[Leak]:
    """Yield the features of spectra or peaks that have one value in all cases and another in all controls.

    `outcomes` and `specimens` have one item a row. Missing values are ignored. A real peak varies within a class.
    """
    values, class_masks = measurements.values, [outcomes == "case", outcomes == "control"]
    (case_min, case_max), (control_min, control_max) = (
        [
            extreme.reduce(values, axis=0, where=mask[:, None], initial=np.nan)
            for extreme in (np.fmin, np.fmax)
        ]
        for mask in class_masks
    )
    is_copy = (case_min == case_max) & (control_min == control_max) & (case_min != control_min)
    for column in np.flatnonzero(is_copy):
        is_present = ~np.isnan(values[:, column])
        case_count, control_count = (len(set(specimens[mask & is_present])) for mask in class_masks)
        if math.comb(case_count + control_count, case_count) >= 2 * len(is_copy) / COPY_ALPHA:
            message = "It has one value in every case and another in every control."
            yield Leak(column=measurements.features[column], test="copy", message=message)


def _get_specimen_indices(measurements: Measurements, manifest: Manifest) -> np.ndarray:
    indices = {specimen: index for index, specimen in enumerate(manifest.specimens)}
    return np.array([indices[key] for key in measurements.keys])


def _get_missingness_marks(
    measurements: Measurements, specimens: np.ndarray, specimen_count: int
) -> Iterator[Mark]:
    row_counts = np.bincount(specimens, minlength=specimen_count)
    for row_count in Counter(row_counts.tolist()):
        description = f"It has {format_count(row_count, 'row')}" if row_count else "It has no measurement"
        yield Mark(WHOLE_SET, "rows", description, np.flatnonzero(row_counts == row_count))
    is_missing = np.zeros((specimen_count, len(measurements.features)), bool)
    for index, row in zip(specimens, measurements.values, strict=True):
        is_missing[index] |= np.isnan(row)
    for feature in np.flatnonzero(is_missing.any(axis=0)):
        lacks_feature = is_missing[:, feature]
        yield Mark(
            measurements.features[feature], "missingness", "It is missing", np.flatnonzero(lacks_feature)
        )
        yield Mark(
            measurements.features[feature],
            "missingness",
            "It has a value",
            np.flatnonzero(~lacks_feature & (row_counts > 0)),
        )


def _get_limit_marks(
    measurements: Measurements, specimens: np.ndarray, specimen_count: int
) -> Iterator[Mark]:
    """Yield one mark for each distinct limit of a feature, since a limit identifies a plate or a run.

    `specimens` has each row's specimen index. A good marker is below its limit in controls only, so each limit
    is tested within the specimens known to lie beyond it. With a fair layout, the limit is independent of class there.
    """
    if not (limits := measurements.limits):
        return
    for column, indices in limits.group_by_column():
        rows, sides = limits.rows[indices], limits.sides[indices]
        for side in (BELOW, ABOVE):
            # Signed so that smaller is further beyond the limit. An unnamed limit is the furthest.
            measured = -side * measurements.values[:, column]
            measured[rows] = np.nan
            side_rows, side_limits = rows[sides == side], limits.values[indices[sides == side]]
            bounds = np.where(np.isnan(side_limits), -np.inf, -side * side_limits)
            distinct_bounds, first_indices, counts = np.unique(bounds, return_index=True, return_counts=True)
            for index in np.flatnonzero(counts >= MIN_MARKED_COUNT):
                bound = distinct_bounds[index]
                # Limits with no measured value between them censor the same range.
                next_value = measured[measured >= bound].min(initial=np.inf)
                population = np.zeros(specimen_count, bool)
                population[specimens[side_rows[bounds <= next_value]]] = True
                population[specimens[measured < bound]] = True
                description = f"It is “{format_mark(side, side_limits[first_indices[index]])}”"
                marked = np.unique(specimens[side_rows[bounds == bound]])
                yield Mark(measurements.features[column], "limit", description, marked, population)
