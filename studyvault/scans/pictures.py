"""The data of a report's charts, downsampled to a bounded size."""

from contextlib import suppress

import numpy as np

from analysis import NotEstimable
from analysis.arrays import compute_group_means, get_evenly_spaced_indices
from analysis.bias import find_bins, principal_components, wilcoxon_scan
from studyvault.errors import Refusal
from studyvault.scans.features import FeatureMatrix
from studyvault.scans.regions import get_feature_indices, list_checked_regions, select_range, select_region
from studyvault.scans.report import MeanSpectra, OrderCounts, Pictures, Points, Profile
from studyvault.scans.settings import Range, ScanSettings

MAX_PROFILE_POINTS = 4_000
MAX_SPECTRUM_POINTS = 600
MAX_SCATTER_POINTS = 1_000
MAX_ORDER_BINS = 50
PEAK_WINDOW_RADIUS = 100
MAX_REGIONS = 3


def build_pictures(features: FeatureMatrix, settings: ScanSettings, batch_feature: str | None) -> Pictures:
    """`batch_feature` names the feature to plot by batch. The default is the one with the smallest p."""
    measurements = features.measurements
    regions = list_checked_regions(measurements, settings)
    shaded = [
        region.mz for region in regions if region.mz and not region.retention_time and not region.features
    ]
    pairs = {"The two strongest features": _select_top_pair(features, features.ranking)}
    for region in regions[:MAX_REGIONS]:
        is_inside = select_region(measurements, region)[features.columns]
        pairs[f"The two strongest with {region}"] = _select_top_pair(
            features, features.ranking[is_inside[features.ranking]]
        )
    pairs |= {
        f"{first} and {second}": get_feature_indices([first, second], features.names)
        for first, second in settings.pairs
    }
    titles = {tuple(pair): title for title, pair in pairs.items() if len(pair) == 2}
    batch_columns = (
        get_feature_indices([batch_feature], features.names) if batch_feature else [int(features.ranking[0])]
    )
    return Pictures(
        profile=_build_profile(features, shaded),
        spectra=_build_mean_spectra(features, shaded[:MAX_REGIONS], settings.views),
        pairs=[_build_feature_points(features, title, list(pair)) for pair, title in titles.items()],
        components=_build_component_points(features),
        by_batch=None
        if features.batch is None
        else _build_feature_points(features, "One feature by batch", batch_columns),
    )


def count_outcomes_by_order(name: str, outcome: np.ndarray, position: np.ndarray) -> OrderCounts:
    """Count cases and controls in successive bins of `position`. Tied positions share a bin."""
    outcome, position = outcome[~np.isnan(position)], position[~np.isnan(position)]
    rank = np.searchsorted(np.sort(position), position)
    starts = np.unique(np.sort(rank)[:: max(1, -(-len(rank) // MAX_ORDER_BINS))])
    edges = np.r_[starts, len(rank)]
    cases, controls = (
        np.histogram(rank[is_in_class], edges)[0].tolist() for is_in_class in (outcome, ~outcome)
    )
    return OrderCounts(name=name, edges=edges.tolist(), cases=cases, controls=controls)


def _round_values(values: np.ndarray, digits: int = 6) -> list[float]:
    return [float(f"{value:.{digits}g}") for value in values.tolist()]


def _downsample_by_min_p(log10_p: np.ndarray, bin_count: int) -> np.ndarray:
    """Return the index of the smallest p in each of `bin_count` bins, so that downsampling hides no spike."""
    index_bins = np.array_split(np.arange(len(log10_p)), min(bin_count, len(log10_p)))
    return np.array([indices[log10_p[indices].argmin()] for indices in index_bins])


def _build_profile(features: FeatureMatrix, shaded: list[Range]) -> Profile:
    mz = features.measurements.mz
    x = features.columns + 1.0 if mz is None else mz[features.columns]
    order = np.argsort(x, kind="stable")
    indices = order[_downsample_by_min_p(features.scan.log10_p[order], MAX_PROFILE_POINTS)]
    return Profile(
        is_mz=mz is not None,
        x=_round_values(x[indices], 8),
        log10_p=_round_values(features.scan.log10_p[indices], 4),
        features=[features.names[index][:60] for index in indices],
        shaded=shaded,
    )


def _build_mean_spectra(
    features: FeatureMatrix, shaded: list[Range], views: list[Range]
) -> list[MeanSpectra]:
    measurements, outcome = features.measurements, features.cohort.outcome
    if measurements.mz is None or not measurements.spectra:
        if views:
            raise Refusal(
                "Mean spectra cannot be drawn, since the measurements are not raw spectra.",
                code="views_need_spectra",
            )
        return []
    windows = {
        f"Mean spectra for m/z {span}": select_range(measurements.mz, span) for span in (*shaded, *views)
    }
    best = features.columns[features.ranking[0]]
    windows["Mean spectra around the strongest feature"] = (
        np.abs(np.arange(len(measurements.mz)) - best) <= PEAK_WINDOW_RADIUS
    )
    spectra = []
    for title, is_inside in windows.items():
        if not is_inside.any():
            continue
        values = features.cohort.average_rows(measurements.values, is_inside)
        log10_p = wilcoxon_scan(outcome, values).log10_p
        indices = _downsample_by_min_p(log10_p, MAX_SPECTRUM_POINTS)
        controls, cases = (
            [None if np.isnan(mean) else mean for mean in _round_values(means)]
            for means in compute_group_means(values, outcome.astype(np.intp), indices)
        )
        mz = _round_values(measurements.mz[is_inside][indices], 8)
        spectra.append(
            MeanSpectra(
                title=title, mz=mz, cases=cases, controls=controls, log10_p=_round_values(log10_p[indices], 4)
            )
        )
    return spectra


def _select_top_pair(features: FeatureMatrix, ranked: np.ndarray) -> list[int]:
    """In spectra, the two come from different bins, since adjacent points belong to one peak."""
    if features.measurements.spectra:
        log10_p = features.scan.log10_p
        return sorted(
            (feature_bin.best for feature_bin in find_bins(ranked[:100], log10_p)),
            key=lambda index: log10_p[index],
        )[:2]
    return ranked[:2].tolist()


def _build_feature_points(features: FeatureMatrix, title: str, columns: list[int]) -> Points:
    prefix = "Intensity at m/z " if features.measurements.spectra else ""
    return _build_points(
        features, title, [prefix + features.names[index] for index in columns], features.values[:, columns]
    )


def _build_component_points(features: FeatureMatrix) -> Points | None:
    with suppress(NotEstimable):
        components = principal_components(features.values)
        axes = [
            f"Component {number} ({share:.0%} of the variance)"
            for number, share in enumerate(components.explained, 1)
        ]
        return _build_points(features, "Principal components", axes, components.scores)
    return None


def _build_points(features: FeatureMatrix, title: str, axes: list[str], values: np.ndarray) -> Points:
    # Sorted by value, so that the points do not disclose the row order.
    rows = np.flatnonzero(~np.isnan(values).any(axis=1))
    rows = rows[np.lexsort(values[rows].T[::-1])][get_evenly_spaced_indices(len(rows), MAX_SCATTER_POINTS)]
    return Points(
        title=title,
        axes=axes,
        x=_round_values(values[rows, 0]),
        y=_round_values(values[rows, 1]) if values.shape[1] > 1 else None,
        is_case=features.cohort.outcome[rows].tolist(),
        batch=None if features.batch is None else [name[:60] for name in features.batch[rows].tolist()],
    )
