"""Stacks spectra into a matrix on one m/z axis."""

import numpy as np

from studyvault.errors import Refusal
from studyvault.tables.formatting import quote_text
from studyvault.tables.spectra.spectrum import Spectrum

MIN_OVERLAP = 0.9
"""The fraction of the median m/z range that every spectrum must cover."""


def is_profile(mz: np.ndarray) -> bool:
    """Whether the spacing of `mz` changes smoothly, as a raw spectrum's does and a peak list's does not."""
    steps = np.diff(mz)
    return len(steps) > 1 and bool(np.median(np.abs(np.diff(steps)) / steps[1:]) < 0.25)


def stack_spectra(spectra: dict[str, Spectrum]) -> tuple[np.ndarray, np.ndarray, bool]:
    """The m/z axis, one row of intensities for each of `spectra`, and whether they were interpolated.

    If the axes differ, the result is on their mean over the range that all cover, so that it reveals no single
    spectrum's axis. The keys of `spectra` are file names, for messages.
    """
    axes = [spectrum.mz for spectrum in spectra.values()]
    if all(np.array_equal(axis, axes[0]) for axis in axes):
        return axes[0].copy(), np.stack([spectrum.intensity for spectrum in spectra.values()]), False
    _check_can_interpolate(spectra)
    mz = _compute_mean_axis(axes)
    values = np.empty((len(spectra), len(mz)))
    for row, spectrum in zip(values, spectra.values(), strict=True):
        row[:] = np.interp(mz, spectrum.mz, spectrum.intensity)
    return mz, values, True


def _check_can_interpolate(spectra: dict[str, Spectrum]) -> None:
    median_low, median_high = np.median([spectrum.mz[[0, -1]] for spectrum in spectra.values()], axis=0)
    for name, spectrum in spectra.items():
        if spectrum.centroided or not is_profile(spectrum.mz):
            raise Refusal(
                f"{quote_text(name)} is a list of peaks, and the files' m/z values differ. "
                "Give raw spectra, or one table of aligned peaks.",
                code="unaligned_peak_list",
                file_name=name,
            )
        low, high = spectrum.mz[[0, -1]].tolist()
        if min(high, median_high) - max(low, median_low) < MIN_OVERLAP * (median_high - median_low):
            raise Refusal(
                f"{quote_text(name)} covers m/z {low:g} to {high:g}, but most of the spectra cover "
                f"{median_low:g} to {median_high:g}. It may be cut short.",
                code="spectrum_range_too_short",
                file_name=name,
                low=low,
                high=high,
            )


def _compute_mean_axis(axes: list[np.ndarray]) -> np.ndarray:
    """The mean of `axes` over their common range, with their median point count, to nine significant digits."""
    low, high = max(axis[0] for axis in axes), min(axis[-1] for axis in axes)
    index_ranges = [np.interp([low, high], axis, np.arange(len(axis))) for axis in axes]
    point_count = round(np.median([last - first for first, last in index_ranges])) + 1
    mz = np.zeros(point_count)
    for axis, (first, last) in zip(axes, index_ranges, strict=True):
        mz += np.interp(np.linspace(first, last, point_count), np.arange(len(axis)), axis) / len(axes)
    return np.array([float(f"{value:.9g}") for value in mz])
