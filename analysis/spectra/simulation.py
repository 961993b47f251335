"""Simulated time-of-flight spectra whose peaks, shifts, baselines and noise are known."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from analysis.checks import Floats
from analysis.spectra.axis import to_flight_time
from analysis.spectra.calibration import FWHM_PER_SD


@dataclass(frozen=True)
class SimulatedSpectra:
    """`snr` has a row per spectrum and a column per peak. `widths`, at half height, and `shifts` are in time."""

    mz: Floats
    spectra: Floats
    masses: Floats
    widths: Floats
    snr: Floats
    shifts: Floats
    baselines: Floats
    noise: Floats


def simulate_spectra(
    count: int,
    *,
    points: int = 12_000,
    peaks: int = 80,
    width: float = 12.0,
    variation: float = 0.3,
    abundance: ArrayLike = 1.0,
    rng: int | np.random.Generator | None = None,
) -> SimulatedSpectra:
    """Return Gaussian peaks on a falling, humped baseline between m/z 1,500 and 15,000, with noise that follows it.

    Peaks are `width` points wide at the low end and twice that at the high, and at least 1.5 widths apart.
    Their typical signal-to-noise is log-uniform from 1 to 200, and its log has SD `variation` among spectra.
    `abundance`, one row per spectrum and one column per peak, multiplies it.
    """
    generator = np.random.default_rng(rng)
    time = np.linspace(np.sqrt(1500), np.sqrt(15_000), points)
    step, axis_fraction = time[1] - time[0], np.linspace(0, 1, points)
    span = np.log(2) * points / width  # the axis's length in peak widths
    unoccupied_span = span - 10 - 1.5 * peaks
    if unoccupied_span <= 0:
        raise ValueError(f"{peaks} peaks of width {width:g} do not fit in {points} points")
    positions = (
        2 ** ((5 + np.sort(generator.uniform(0, unoccupied_span, peaks)) + 1.5 * np.arange(peaks)) / span) - 1
    )
    centres, widths = np.interp(positions, axis_fraction, time), width * step * (1 + positions)
    snr = np.exp(generator.uniform(0, np.log(200), peaks) + generator.normal(0, variation, (count, peaks)))
    snr *= np.asarray(abundance)
    shifts = generator.normal(0, 0.3 * width * step, count)
    fall, hump, gain = np.exp(generator.normal(0, 0.25, (3, count, 1)))
    baselines = (
        30
        + 600 * fall * np.exp(-5 * axis_fraction)
        + 80 * hump * np.exp(-(((axis_fraction - 0.4) / 0.15) ** 2))
    )
    noise = 0.5 * np.sqrt(baselines)
    spectra = baselines + noise * generator.standard_normal((count, points))
    for centre, peak_width, ratios in zip(centres, widths, snr.T, strict=True):
        nearby_points = np.flatnonzero(np.abs(time - centre) < 5 * peak_width)
        heights = ratios * noise[:, np.searchsorted(time, centre)]
        distance = (time[nearby_points] - centre - shifts[:, None]) * FWHM_PER_SD / peak_width
        spectra[:, nearby_points] += heights[:, None] * np.exp(-0.5 * distance**2)
    return SimulatedSpectra(
        time**2, gain * spectra, centres**2, widths, snr, shifts, gain * baselines, gain * noise
    )


def match_peaks(truth: SimulatedSpectra, times: ArrayLike) -> np.ndarray:
    """Return a mask of the true peaks that have one of the calibrated `times` within half their width.

    Each true peak accounts for at most one time, so any further time is a false peak.
    """
    distance = np.abs(np.asarray(times)[:, None] - to_flight_time(truth.masses))
    return (distance <= truth.widths / 2).any(axis=0)
