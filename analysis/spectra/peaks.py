"""Steps 5 and 6: one spectrum's peaks, and the peaks that spectra have in common."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d
lazy from scipy import signal

from analysis.checks import Floats

PointIndices = NDArray[np.intp]

# Denoising lowers a faint peak by about a fifth, so the height threshold is scaled by this factor.
DENOISED_HEIGHT_FRACTION = 0.78
# A maximum also needs a prominence of this fraction of the threshold, which excludes ripples on a flank.
MIN_PROMINENCE_FRACTION = 0.1
CELLS_PER_WIDTH = 32


def detect_peaks(corrected: Floats, noise: Floats, snr: float) -> PointIndices:
    cut = DENOISED_HEIGHT_FRACTION * snr * noise
    return signal.find_peaks(corrected, height=cut, prominence=MIN_PROMINENCE_FRACTION * cut)[0]


@dataclass(frozen=True)
class CommonPeak:
    """A peak that the training spectra have in common.

    Attributes
    ----------
    apex : int
        Index of the point with the highest density of detected peaks.
    start, stop : int
        The half-open range of point indices that the peak covers.
    share : float
        Fraction of the training spectra with a peak in that range.
    """

    apex: int
    start: int
    stop: int
    share: float


def find_common_peaks(
    detected_peaks: Sequence[PointIndices], widths: Floats, bandwidth: float, share: float
) -> list[CommonPeak]:
    """Return the maxima of the kernel density of all peak positions that more than `share` of the spectra show.

    The density is taken along an axis counted in peak widths, so that one bandwidth suits every mass.
    """
    margin = 1 + int(np.ceil(5 * bandwidth * CELLS_PER_WIDTH))
    point_cells = margin + np.round(np.cumsum(CELLS_PER_WIDTH / widths)).astype(np.intp)
    cells = [point_cells[points] for points in detected_peaks]
    counts = np.bincount(np.concatenate(cells), minlength=point_cells[-1] + margin)
    density = gaussian_filter1d(counts.astype(float), bandwidth * CELLS_PER_WIDTH, mode="constant")
    maxima = signal.find_peaks(density)[0]
    if not len(maxima):
        return []
    rise = np.diff(density, prepend=0.0, append=0.0)
    minima = np.flatnonzero((rise[:-1] <= 0) & (rise[1:] >= 0) & (density < density.max()))
    after = np.searchsorted(minima, maxima)
    low, high = minima[after - 1], minima[after]
    fractions = sum(
        np.searchsorted(spectrum_cells, high) > np.searchsorted(spectrum_cells, low)
        for spectrum_cells in cells
    ) / len(detected_peaks)
    starts, stops = np.searchsorted(point_cells, low), np.searchsorted(point_cells, high)
    apexes = np.clip(np.round(np.interp(maxima, point_cells, np.arange(len(widths)))), starts, stops - 1)
    return [
        CommonPeak(int(apex), int(start), int(stop), float(fraction))
        for apex, start, stop, fraction in zip(apexes, starts, stops, np.asarray(fractions), strict=True)
        if fraction > share
    ]
