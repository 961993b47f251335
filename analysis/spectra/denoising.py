"""Step 2: thresholding of the undecimated cubic B-spline wavelet transform, and the local noise.

An undecimated transform does not depend on where a peak falls on the grid, and this wavelet does not ring,
so it adds no side lobes for step 5 to mistake for peaks.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from analysis.checks import Floats

MAX_LEVELS = 10
NOISE_WINDOW = 25  # peak widths
MIN_NOISE_POINTS = 128


def _iterate_levels(signal: Floats, count: int) -> Iterator[tuple[Floats, Floats]]:
    """Yield the detail and the approximation at each level."""
    for level in range(count):
        gap = 2**level
        smooth = np.pad(signal, 2 * gap, mode="symmetric")
        for _ in range(4):
            smooth = smooth[gap:] + smooth[:-gap]
        smooth /= 16
        yield signal - smooth, smooth
        signal = smooth


@cache
def _compute_noise_gains() -> list[float]:
    """Return the SD of each level's detail under white noise of SD 1."""
    impulse = np.zeros(2 ** (MAX_LEVELS + 3))
    impulse[len(impulse) // 2] = 1
    return [float(np.sqrt(np.square(detail).sum())) for detail, _ in _iterate_levels(impulse, MAX_LEVELS)]


def _count_levels(widths: Floats) -> NDArray[np.intp]:
    """Return the number of wavelet levels whose detail is finer than a peak."""
    return np.clip(np.log2(widths) - 0.5, 1, MAX_LEVELS).astype(np.intp)


def estimate_local_noise(intensity: Floats, widths: Floats) -> Floats:
    """Return the noise's SD at each point, from the median size of nearby details.

    `widths` is the peak width at each point, in points. A detector smooths its own noise, so the finest level
    understates it. The level used is the coarsest that peaks hardly reach.
    """
    points = len(intensity)
    windows = max(points // max(int(NOISE_WINDOW * widths.min()), MIN_NOISE_POINTS), 1)
    size = points // windows
    starts = np.linspace(0, points - size, windows).astype(int)
    window_levels = np.maximum(_count_levels(widths[starts + size // 2]) - 3, 0)
    sd = np.empty(windows)
    for level, (detail, _) in enumerate(_iterate_levels(intensity, window_levels.max() + 1)):
        at_level = window_levels == level
        sizes = np.abs(np.lib.stride_tricks.sliding_window_view(detail, size)[starts[at_level]])
        sd[at_level] = np.partition(sizes, size // 2, axis=1)[:, size // 2] / (
            ndtri(0.75) * _compute_noise_gains()[level]
        )
    # Where most points are equal the median is zero, and without a floor every single count would be a peak.
    steps = np.abs(np.diff(intensity))
    rounding = np.min(steps, where=steps > 0, initial=np.ptp(intensity)) / np.sqrt(12)
    floor = max(rounding, 1e-9 * np.abs(intensity).max(), np.finfo(float).tiny)
    return np.interp(np.arange(points), starts + size / 2, np.maximum(sd, floor))


def denoise(intensity: Floats, noise: Floats, widths: Floats, threshold: float) -> Floats:
    """Zero the wavelet details under `threshold` SDs, and shrink the others by the non-negative garrote."""
    if threshold == 0:
        return intensity
    counts, retained_detail = _count_levels(widths), np.zeros(len(intensity))
    for level, (detail, approximation) in enumerate(_iterate_levels(intensity, int(counts.max()))):
        limit = np.where(level < counts, threshold * _compute_noise_gains()[level] * noise, 0)
        large = np.flatnonzero(np.abs(detail) > limit)
        retained_detail[large] += detail[large] - limit[large] ** 2 / detail[large]
        coarse = approximation
    return coarse + retained_detail
