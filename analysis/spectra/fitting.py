"""Fitting the preprocessing to training spectra. No outcome is used."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from analysis.checks import Floats, NotEstimable
from analysis.spectra.axis import as_spectra, to_mz
from analysis.spectra.peaks import find_common_peaks
from analysis.spectra.preprocessing import Preprocessing
from analysis.spectra.results import FEW_PEAKS, FLAT, PeakAreas
from analysis.spectra.settings import Settings
from analysis.spectra.widths import measure_widths

TYPICAL_SPECTRUM_COUNT = 3  # spectra on which peak widths are measured
LANDMARK_COUNT = 20
NOISE_STRIDE = 32
MAX_CACHED_POINTS = 1 << 23  # Corrected spectra beyond these are computed twice, to bound the memory.
MIN_PEAK_FRACTION = 0.2  # of the median spectrum's count


def fit_preprocessing(
    mz: ArrayLike,
    spectra: ArrayLike,
    settings: Settings | None = None,
    *,
    known_masses: Sequence[float] = (),
    min_mz: float | None = None,
    max_mz: float | None = None,
    progress: Callable[[float], None] = lambda fraction: None,
) -> tuple[Preprocessing, PeakAreas]:
    """Fit the preprocessing of time-of-flight spectra, and apply it to the training spectra.

    The steps are calibration, wavelet denoising, baseline subtraction, normalisation, peak detection, the
    choice of common peaks, and integration. No outcome is used.

    Parameters
    ----------
    mz : array_like of shape (points,)
        Strictly increasing m/z values.
    spectra : array_like of shape (n, points)
        Finite intensities, one spectrum per row.
    settings : Settings, optional
        Parameters of the steps. By default, ``Settings()``.
    known_masses : sequence of float, optional
        Masses of calibrant peaks. By default, the tallest peaks of the most typical spectrum.
    min_mz, max_mz : float, optional
        Range of m/z to keep, inclusive.
    progress : callable, optional
        Called with the fraction completed. It may raise to cancel.

    Returns
    -------
    preprocessing : Preprocessing
        The fitted preprocessing, which is plain data.
    training : PeakAreas
        What its `transform` returns for `spectra`.

    Raises
    ------
    NotEstimable
        If the m/z range is empty, or a known mass is outside it.

    References
    ----------
    .. [1] Chen (2009). Analysis of MALDI-TOF data.

    Examples
    --------
    >>> from analysis import fit_preprocessing
    >>> from analysis.spectra.simulation import simulate_spectra
    >>> simulated = simulate_spectra(4, points=2000, peaks=20, rng=1)
    >>> preprocessing, training = fit_preprocessing(simulated.mz, simulated.spectra[:3])
    >>> new = preprocessing.transform(simulated.mz, simulated.spectra[3:])
    >>> new.failures, new.areas.shape == (1, len(preprocessing.peaks))
    ([None], True)
    """
    settings = settings or Settings()
    axis, rows = _crop_spectra(*as_spectra(mz, spectra), min_mz, max_mz)
    if outside := [known for known in known_masses if not axis[0] < known < axis[-1]]:
        raise NotEstimable(f"the known mass {outside[0]:g} is outside m/z {axis[0]:.6g} to {axis[-1]:.6g}")
    typical = rows[_find_typical_spectra(rows)].astype(float)
    draft = Preprocessing(settings, axis.tolist(), *measure_widths(typical), [], 1.0, 1, [], [])
    if settings.max_shift:
        draft = replace(
            draft, landmarks=[*map(float, known_masses)] or _choose_landmarks(draft, typical[0], rows)
        )

    corrected, noise = {}, np.empty(rows[:, ::NOISE_STRIDE].shape)
    totals, detected_peaks, failures = np.empty(len(rows)), [], []
    for index, row in enumerate(rows):
        stages = draft.compute_stages(row)
        if index * len(axis) < MAX_CACHED_POINTS:
            corrected[index] = stages.corrected
        totals[index] = stages.area
        noise[index] = stages.noise[::NOISE_STRIDE]
        detected_peaks.append(stages.peaks)
        failures.append(stages.failure)
        progress((index + 1) / len(rows))

    counts = [len(peaks) for peaks, failure in zip(detected_peaks, failures, strict=True) if failure is None]
    min_peak_count = int(np.ceil(MIN_PEAK_FRACTION * np.median(counts or [1])))
    failures = [
        FEW_PEAKS if failure != FLAT and len(peaks) < min_peak_count else failure
        for peaks, failure in zip(detected_peaks, failures, strict=True)
    ]
    fitted = replace(draft, fewest_peaks=min_peak_count)
    if valid_rows := [index for index, failure in enumerate(failures) if failure is None]:
        peaks = find_common_peaks(
            [detected_peaks[i] for i in valid_rows],
            draft.point_widths,
            settings.bandwidth,
            settings.min_share,
        )
        median, apexes = (
            float(np.median(totals[valid_rows])),
            np.array([peak.apex for peak in peaks], dtype=int),
        )
        heights = np.median(
            noise[valid_rows][:, apexes // NOISE_STRIDE] * median / totals[valid_rows, None], axis=0
        )
        floors = heights * (draft.point_widths * draft.spacing)[apexes]
        fitted = replace(fitted, median_area=median, peaks=peaks, floors=floors.tolist())
    areas = np.full((len(rows), len(fitted.peaks)), np.nan)
    for index in valid_rows:
        spectrum = corrected[index] if index in corrected else draft.compute_stages(rows[index]).corrected
        areas[index] = fitted.compute_areas(spectrum, totals[index])
        progress(1.0)
    return fitted, PeakAreas(areas, failures)


def _crop_spectra(axis: Floats, rows: Floats, low: float | None, high: float | None) -> tuple[Floats, Floats]:
    start = 0 if low is None else np.searchsorted(axis, low)
    stop = len(axis) if high is None else np.searchsorted(axis, high, side="right")
    if start >= stop:
        raise NotEstimable(
            f"the spectra run from m/z {axis[0]:.6g} to {axis[-1]:.6g}, outside the chosen range"
        )
    return axis[start:stop], rows[:, start:stop]


def _find_typical_spectra(rows: Floats) -> list[int]:
    """Return the spectra whose shape is nearest to the mean shape. A flat one is never typical."""
    varying = np.flatnonzero(np.ptp(rows, axis=1))
    if not len(varying):
        return [0]
    shapes = rows[varying, :: max(rows.shape[1] // 4000, 1)].astype(float)
    shapes -= shapes.mean(axis=1, keepdims=True)
    shapes /= np.maximum(np.linalg.norm(shapes, axis=1, keepdims=True), np.finfo(float).tiny)
    return varying[np.argsort(-shapes @ shapes.sum(axis=0), kind="stable")[:TYPICAL_SPECTRUM_COUNT]].tolist()


def _choose_landmarks(draft: Preprocessing, typical: Floats, rows: Floats) -> list[float]:
    """Return the masses of a typical spectrum's tallest peaks, corrected by the median shift of all spectra."""
    stages = draft.compute_stages(typical)
    tallest = np.sort(
        stages.peaks[np.argsort(-stages.corrected[stages.peaks], kind="stable")[:LANDMARK_COUNT]]
    )
    aligned = replace(draft, landmarks=draft.axis[tallest].tolist())
    shifts = [shift for row in rows if np.ptp(row) and np.isfinite(shift := aligned.compute_shift(row))]
    return to_mz(draft.time[tallest] + np.median(shifts or [0.0])).tolist()
