"""Transformations of a matrix for sharing: new keys, fewer features and redacted limits."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from studyvault.errors import Refusal
from studyvault.records.measurements import Measurements
from studyvault.tables.detection_limits import fill_marked_cells
from studyvault.tables.formatting import format_list
from studyvault.tables.labels import group_indices
from studyvault.tables.normalization import normalize_text


def take_rows(measurements: Measurements, rows: Sequence[int], keys: Sequence[str]) -> Measurements:
    """`Measurements.take` with new fills, since an old fill could disclose a withdrawn subject's value."""
    result = measurements.take(rows, keys)
    fill_marked_cells(result.values, result.limits)
    return result


def redact_limit_values(measurements: Measurements) -> Measurements:
    """Return a copy whose marks name no limit, and whose fills depend only on measured values."""
    if not measurements.limits:
        return measurements
    limits = replace(measurements.limits, values=np.full(len(measurements.limits), np.nan))
    values = measurements.values.copy()
    fill_marked_cells(values, limits)
    return replace(measurements, values=values, limits=limits)


def drop_features(measurements: Measurements, names: Collection[str]) -> Measurements:
    dropped_names = set(map(normalize_text, names))
    is_kept = np.array([normalize_text(name) not in dropped_names for name in measurements.features])
    if not is_kept.any():
        raise Refusal("No feature is left.", code="no_feature_left")
    if is_kept.all():
        return measurements
    return measurements.take_features(np.flatnonzero(is_kept))


def withhold_features(measurements: Measurements, names: list[str]) -> Measurements:
    """Like `drop_features`, but refuse a name that matches no feature."""
    feature_names = set(map(normalize_text, measurements.features))
    if unknown_names := [name for name in names if normalize_text(name) not in feature_names]:
        raise Refusal(
            f"The measurements have no feature {format_list(unknown_names)} to withhold.",
            code="unknown_withheld_features",
            features=unknown_names,
        )
    return drop_features(measurements, names)


def rekey_rows(measurements: Measurements, old_keys: Mapping[str, str]) -> Measurements:
    """`old_keys` maps each new key to an old one.

    Several new keys may share an old key, since a code with no row would be recognisable as a duplicate or a pool.
    """
    rows = group_indices(measurements.keys)
    pairs = [(row, key) for key, old_key in old_keys.items() for row in rows.get(old_key, [])]
    if not pairs:
        raise Refusal(
            "None of the measured specimens is in the manifest any more.", code="no_measured_specimen"
        )
    return take_rows(measurements, [row for row, _ in pairs], [key for _, key in pairs])
