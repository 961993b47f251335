"""Step 1: one shift in time for each spectrum, found by convolution with Gaussian peaks."""

import numpy as np
from scipy.ndimage import correlate1d

from analysis.checks import Floats

FWHM_PER_SD = 2.3548
STEPS_PER_WIDTH = 8
# With enough landmarks to form a pattern, the search covers this multiple of the allowed shift. A spectrum
# with a larger shift then fails, and is not aligned to the best of the incorrect matches.
MIN_PATTERN_LANDMARKS, SEARCH_RANGE_FACTOR = 8, 15


def find_shift(time: Floats, intensity: Floats, landmarks: Floats, width: float, limit: float) -> float:
    """Return the delay of the spectrum's peaks relative to `landmarks`, or NaN if it exceeds `limit`.

    `width` is a peak's width at half height. All values are in units of `time`.
    """
    if not len(landmarks) or limit == 0:
        return 0.0
    step, kernel_radius = width / STEPS_PER_WIDTH, 2 * STEPS_PER_WIDTH
    allowed_steps = int(np.ceil(limit / step))
    search_steps = STEPS_PER_WIDTH + allowed_steps * (
        SEARCH_RANGE_FACTOR if len(landmarks) >= MIN_PATTERN_LANDMARKS else 1
    )
    neighbourhoods = np.interp(
        landmarks[:, None]
        + step * np.arange(-search_steps - kernel_radius, search_steps + kernel_radius + 1),
        time,
        intensity,
    )
    gaussian = np.exp(
        -0.5 * (np.arange(-kernel_radius, kernel_radius + 1) * FWHM_PER_SD / STEPS_PER_WIDTH) ** 2
    )
    # A zero-mean kernel does not respond to a sloping baseline, which would bias every match.
    correlations = correlate1d(neighbourhoods, gaussian - gaussian.mean())[:, kernel_radius:-kernel_radius]
    # The coarse search sums square roots, so that one very large unrelated peak cannot dominate the landmarks.
    coarse_index = int(np.sqrt(np.maximum(correlations, 0)).sum(axis=0).argmax())
    if abs(coarse_index - search_steps) > allowed_steps:
        return np.nan
    start = coarse_index - STEPS_PER_WIDTH // 2
    local_matches = correlations[:, start : start + STEPS_PER_WIDTH + 1]
    # In the fine search, each landmark's weight is limited to the median landmark's.
    sizes = np.abs(local_matches).max(axis=1) + np.finfo(float).tiny
    summed = (local_matches * (np.minimum(np.median(sizes), sizes) / sizes)[:, None]).sum(axis=0)
    best = int(summed.argmax())
    if best in (0, STEPS_PER_WIDTH):
        return step * (coarse_index - search_steps)
    before, top, after = summed[best - 1 : best + 2]
    return float(step * (start + best - search_steps + 0.5 * (before - after) / (before - 2 * top + after)))


def remove_shift(time: Floats, intensity: Floats, shift: float) -> Floats:
    return np.interp(time + shift, time, intensity) if shift else intensity
