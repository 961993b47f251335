"""The fitted preprocessing. Each spectrum is processed independently, so none affects another's features."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from analysis.checks import Floats
from analysis.spectra.axis import as_spectra, compute_spacing, to_flight_time
from analysis.spectra.baseline import find_baseline
from analysis.spectra.calibration import find_shift, remove_shift
from analysis.spectra.denoising import denoise, estimate_local_noise
from analysis.spectra.peaks import CommonPeak, detect_peaks
from analysis.spectra.results import FEW_PEAKS, FLAT, UNCALIBRATED, PeakAreas, Stages
from analysis.spectra.settings import MAX_LANDMARKS, Settings


@dataclass(frozen=True)
class Preprocessing:
    """A fitted preprocessing, as plain data that can be stored as JSON.

    Attributes
    ----------
    settings : Settings
        Parameters of the steps.
    mz : list of float
        The fitted axis.
    widths_at, widths : list of float
        Point indices, and the peak width in points at each. Widths are interpolated linearly between them.
    landmarks : list of float
        Masses on which spectra are calibrated.
    median_area : float
        Median total area of the training spectra, to which each spectrum is scaled.
    fewest_peaks : int
        Minimum number of peaks in a usable spectrum.
    peaks : list of CommonPeak
        The common peaks, in order of m/z.
    floors : list of float
        Each common peak's minimum area: that of a peak as tall as the noise. A smaller area is
        indistinguishable from zero, and its logarithm would dominate real differences.
    """

    settings: Settings
    mz: list[float]
    widths_at: list[float]
    widths: list[float]
    landmarks: list[float]
    median_area: float
    fewest_peaks: int
    peaks: list[CommonPeak]
    floors: list[float]

    def __post_init__(self) -> None:
        """Validate every field, since they may have been read from a user's file."""
        points = len(self.mz)
        as_spectra(self.axis, self.axis[None])
        checks = {
            "each peak width needs one rising position": (
                not 0 < len(self.widths) == len(self.widths_at) or (np.diff(self.widths_at) <= 0).any()
            ),
            "a peak width must lie between 1 point and the spectrum's length": not all(
                1 <= width <= max(points, 100) for width in self.widths
            ),
            f"calibration takes at most {MAX_LANDMARKS} masses": len(self.landmarks) > MAX_LANDMARKS,
            "the median area must be above zero": not self.median_area > 0,
            "each common peak needs one floor above zero": (
                len(self.floors) != len(self.peaks) or not all(floor > 0 for floor in self.floors)
            ),
            "common peaks must lie on the axis, in order and apart": (
                not all(0 <= peak.start <= peak.apex < peak.stop <= points for peak in self.peaks)
                or any(first.stop > second.start for first, second in pairwise(self.peaks))
            ),
        }
        if messages := [message for message, has_failed in checks.items() if has_failed]:
            raise ValueError("; ".join(messages))

    @cached_property
    def axis(self) -> Floats:
        """The m/z of each point."""
        return np.array(self.mz, dtype=float)

    @cached_property
    def time(self) -> Floats:
        """The flight time of each point."""
        return to_flight_time(self.axis)

    @cached_property
    def spacing(self) -> Floats:
        """The width in m/z of each point."""
        return compute_spacing(self.axis)

    @cached_property
    def point_widths(self) -> Floats:
        """The peak width, in points, at each point."""
        return np.interp(np.arange(len(self.mz)), self.widths_at, self.widths)

    @cached_property
    def _search_parameters(self) -> tuple[Floats, float, float]:
        """The landmarks, a peak's width and the largest shift, in units of time."""
        landmarks = to_flight_time(np.array(self.landmarks))
        if not len(landmarks):
            return landmarks, 1.0, 0.0
        width = float(
            np.median(np.interp(landmarks, self.time, self.point_widths * compute_spacing(self.time)))
        )
        limit = self.settings.max_shift * abs(self.time[0] + self.time[-1]) / 4
        return landmarks, width, float(np.clip(limit, width, 50 * width)) if limit else 0.0

    @property
    def peak_mz(self) -> Floats:
        """The m/z of each common peak's apex."""
        return self.axis[[peak.apex for peak in self.peaks]]

    @property
    def peak_names(self) -> list[str]:
        """The feature names: `peak_mz` to eight significant digits."""
        return [f"{mz:.8g}" for mz in self.peak_mz]

    def compute_shift(self, raw: Floats) -> float:
        """Estimate a spectrum's calibration shift.

        Parameters
        ----------
        raw : ndarray of shape (points,)
            Intensities on the fitted axis.

        Returns
        -------
        float
            The shift in units of flight time, or NaN if it exceeds the limit.
        """
        return find_shift(self.time, raw.astype(float, copy=False), *self._search_parameters)

    def resample_to_axis(self, mz: Floats, intensity: Floats) -> Floats:
        """Interpolate a spectrum onto the fitted axis.

        Parameters
        ----------
        mz, intensity : ndarray of shape (k,)
            The spectrum, which must cover the axis to within one peak width at each end.

        Returns
        -------
        ndarray of shape (points,)
            Intensities on the fitted axis.
        """
        start = int(np.searchsorted(mz, self.axis[0]))
        if np.array_equal(mz[start : start + len(self.axis)], self.axis):
            return intensity[start : start + len(self.axis)]
        tolerance = self.point_widths * self.spacing
        if mz[0] > self.axis[0] + tolerance[0] or mz[-1] < self.axis[-1] - tolerance[-1]:
            raise ValueError(
                f"the spectra run from m/z {mz[0]:.6g} to {mz[-1]:.6g}, "
                f"and the preprocessing needs {self.axis[0]:.6g} to {self.axis[-1]:.6g}"
            )
        return np.interp(self.axis, mz, intensity)

    def stages(self, mz: ArrayLike, intensity: ArrayLike) -> Stages:
        """Process one spectrum, and keep the result of each step.

        Parameters
        ----------
        mz : array_like of shape (k,)
            Strictly increasing m/z values that cover the fitted axis.
        intensity : array_like of shape (k,)
            Finite intensities.

        Returns
        -------
        Stages
            The spectrum after each step.
        """
        axis, [spectrum] = as_spectra(mz, np.asarray(intensity)[None])
        return self.compute_stages(self.resample_to_axis(axis, spectrum))

    def compute_stages(self, raw: Floats) -> Stages:
        """Compute `stages` for a spectrum that is already validated and on the fitted axis.

        Parameters
        ----------
        raw : ndarray of shape (points,)
            Finite intensities.

        Returns
        -------
        Stages
            The spectrum after each step.
        """
        raw = raw.astype(float, copy=False)
        settings, widths, shift = self.settings, self.point_widths, self.compute_shift(raw)
        calibrated = remove_shift(self.time, raw, 0.0 if np.isnan(shift) else shift)
        # Interpolation smooths noise by an amount that depends on the shift, so it is measured before.
        noise = estimate_local_noise(raw, widths)
        denoised = denoise(calibrated, noise, widths, settings.threshold)
        baseline = find_baseline(denoised, widths, settings.baseline_window)
        corrected = np.maximum(denoised - baseline, 0)
        peaks = detect_peaks(corrected, noise, settings.snr)
        checks = {FLAT: np.ptp(raw) == 0, FEW_PEAKS: len(peaks) < max(self.fewest_peaks, 1)}
        checks[UNCALIBRATED] = np.isnan(shift)
        return Stages(
            raw=raw,
            shift=float(np.nan_to_num(shift)),
            calibrated=calibrated,
            noise=noise,
            denoised=denoised,
            baseline=baseline,
            corrected=corrected,
            area=float((corrected * self.spacing).sum()),
            peaks=peaks,
            failure=next((message for message, has_failed in checks.items() if has_failed), None),
        )

    def compute_areas(self, corrected: Floats, area: float) -> Floats:
        """Normalise one spectrum to the training median, and integrate its common peaks.

        Parameters
        ----------
        corrected : ndarray of shape (points,)
            Baseline-corrected intensities.
        area : float
            Total area under `corrected`.

        Returns
        -------
        ndarray of shape (peaks,)
            Peak areas, each at least its floor.
        """
        bounds = np.array([(peak.start, peak.stop) for peak in self.peaks], dtype=np.intp).ravel()
        within = np.add.reduceat(np.append(corrected * self.spacing, 0.0), bounds)[::2]
        return np.maximum(within * (self.median_area / area), self.floors)

    def transform(self, mz: ArrayLike, spectra: ArrayLike) -> PeakAreas:
        """Compute the peak areas of new spectra.

        Parameters
        ----------
        mz : array_like of shape (k,)
            Strictly increasing m/z values that cover the fitted axis.
        spectra : array_like of shape (n, k)
            Finite intensities, one spectrum per row.

        Returns
        -------
        PeakAreas
            The `areas`, and the `failures`.
        """
        axis, rows = as_spectra(mz, spectra)
        areas = np.full((len(rows), len(self.peaks)), np.nan)
        failures = []
        for index, row in enumerate(rows):
            stages = self.compute_stages(self.resample_to_axis(axis, row))
            failures.append(stages.failure)
            if stages.failure is None:
                areas[index] = self.compute_areas(stages.corrected, stages.area)
        return PeakAreas(areas, failures)
