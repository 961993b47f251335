"""Estimation of the peak width, which sets the scale of every step."""

import numpy as np
lazy from scipy import signal

from analysis.checks import Floats
from analysis.spectra.denoising import denoise, estimate_local_noise

SEGMENT_COUNT = 6
PEAKS_PER_SEGMENT = 8
MIN_SNR = 10  # signal-to-noise of a peak whose width can be trusted
INITIAL_WIDTH, MIN_WIDTH = 8.0, 2.0


def measure_widths(spectra: Floats) -> tuple[list[float], list[float]]:
    """Return point indices, and the median half-height width in points of the tallest peaks near each."""
    points = spectra.shape[1]
    initial_widths = np.full(points, INITIAL_WIDTH)
    segment_peaks: list[list[tuple[float, float]]] = [[] for _ in range(SEGMENT_COUNT)]
    for spectrum in spectra:
        noise = estimate_local_noise(spectrum, initial_widths)
        smooth = denoise(spectrum, noise, initial_widths, 4.0)
        # The window prevents a broad baseline feature from being measured as one peak.
        maxima, properties = signal.find_peaks(
            smooth, prominence=MIN_SNR * noise, width=0, wlen=max(points // 30, 100)
        )
        for segment, peaks in enumerate(segment_peaks):
            inside = np.flatnonzero(maxima * SEGMENT_COUNT // points == segment)
            tallest = inside[np.argsort(-properties["prominences"][inside])[:PEAKS_PER_SEGMENT]]
            peaks += zip(maxima[tallest], properties["widths"][tallest], strict=True)
    groups = [peaks for peaks in segment_peaks if len(peaks) >= 2 * len(spectra)] or [
        [peak for peaks in segment_peaks for peak in peaks] or [(0.0, INITIAL_WIDTH)]
    ]
    positions, widths = np.transpose([np.median(peaks, axis=0) for peaks in groups])
    return positions.tolist(), np.maximum(widths, MIN_WIDTH).tolist()
