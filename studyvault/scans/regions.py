"""Selection of features by m/z range, retention time and name."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from studyvault.errors import Refusal
from studyvault.records.measurements import Measurements
from studyvault.scans.settings import Range, Region, ScanSettings
from studyvault.tables.formatting import quote_text

MIN_PROTEIN_MZ = 1_000
DEFAULT_IMPLAUSIBLE_REGION = Region(mz=Range(high=500))
_WHOLE_NUMBER = re.compile(r"[xX]?\d+")


def select_range(values: np.ndarray, span: Range) -> np.ndarray:
    """Return a boolean mask of the `values` in `span`."""
    return (values >= (-np.inf if span.low is None else span.low)) & (
        values < (np.inf if span.high is None else span.high)
    )


def select_region(measurements: Measurements, region: Region) -> np.ndarray:
    """Return a boolean mask of the features in `region`."""
    is_selected = np.ones(len(measurements.features), bool)
    for name, axis, span in (
        ("m/z", measurements.mz, region.mz),
        ("retention time", measurements.retention_time, region.retention_time),
    ):
        if span is not None:
            if axis is None:
                raise Refusal(
                    f"The range “{region}” cannot be used, since the features have no {name}.",
                    code="region_axis_missing",
                    region=str(region),
                    axis=name,
                )
            is_selected &= select_range(axis, span)
    if region.features:
        patterns = (re.escape(name).replace(r"\*", ".*").replace(r"\?", ".") for name in region.features)
        pattern = re.compile("|".join(patterns))
        is_selected &= [pattern.fullmatch(name) is not None for name in measurements.features]
    return is_selected


def list_implausible_regions(measurements: Measurements, settings: ScanSettings) -> list[Region]:
    """Return the regions in `settings`, preceded by the default region for declared protein spectra."""
    regions = list({str(region): region for region in settings.implausible}.values())
    if settings.assay_type == "protein_spectra" and _fits_default_region(measurements, settings):
        return [DEFAULT_IMPLAUSIBLE_REGION, *regions]
    return regions


def needs_assay_type(measurements: Measurements, settings: ScanSettings) -> bool:
    return settings.assay_type is None and _fits_default_region(measurements, settings)


def list_checked_regions(measurements: Measurements, settings: ScanSettings) -> list[Region]:
    """Return the implausible regions, preceded by the default region if it awaits an assay type."""
    conditional = [DEFAULT_IMPLAUSIBLE_REGION] if needs_assay_type(measurements, settings) else []
    return conditional + list_implausible_regions(measurements, settings)


def _fits_default_region(measurements: Measurements, settings: ScanSettings) -> bool:
    if not settings.default_range or any(region.mz for region in settings.implausible):
        return False
    # A plan covers all of a study's sets. In LC-MS, or without protein masses, low m/z is biological.
    if measurements.mz is None or measurements.retention_time is not None:
        return False
    return bool(
        measurements.mz.max() >= MIN_PROTEIN_MZ
        and select_region(measurements, DEFAULT_IMPLAUSIBLE_REGION).any()
    )


def drop_numbered_axis(measurements: Measurements, settings: ScanSettings) -> Measurements:
    """Drop an m/z axis of consecutive integers, which are usually gene IDs, unless `settings` uses m/z."""
    regions = [*settings.implausible, settings.mask.within, *(rule.within for rule in settings.rules)]
    if settings.assay_type in ("protein_spectra", "metabolomics") or settings.views:
        return measurements
    if measurements.mz is None or len(measurements.mz) < 2 or any(region.mz for region in regions):
        return measurements
    if np.median(np.diff(measurements.mz)) == 1 and all(map(_WHOLE_NUMBER.fullmatch, measurements.features)):
        return replace(measurements, mz=None, spectra=False)
    return measurements


def get_feature_indices(names: Sequence[str], features: Sequence[str]) -> list[int]:
    indices = {name: index for index, name in enumerate(features)} if names else {}
    for name in names:
        if name not in indices:
            raise Refusal(
                f"There is no feature {quote_text(name)} among those scanned.",
                code="feature_not_scanned",
                feature=name,
            )
    return [indices[name] for name in names]
