"""The results of preprocessing, and the reasons for which a spectrum fails."""

from dataclasses import dataclass

from analysis.checks import Floats
from analysis.spectra.peaks import PointIndices

FLAT = "the spectrum is flat"
UNCALIBRATED = "its peaks lie beyond the largest shift that calibration allows"
FEW_PEAKS = "it has too few peaks above the noise"


@dataclass(frozen=True)
class Stages:
    """One spectrum after each step, on the fitted axis.

    Attributes
    ----------
    raw : ndarray of shape (points,)
        Input intensities.
    shift : float
        Calibration shift, in units of flight time.
    calibrated : ndarray of shape (points,)
        Intensities after the shift is removed.
    noise : ndarray of shape (points,)
        Local standard deviation of the noise.
    denoised : ndarray of shape (points,)
        Intensities after wavelet thresholding.
    baseline : ndarray of shape (points,)
        Estimated baseline.
    corrected : ndarray of shape (points,)
        Denoised intensities less the baseline, with a minimum of 0.
    area : float
        Total area under `corrected`.
    peaks : ndarray of int
        Point indices of the detected peaks.
    failure : str or None
        Why the spectrum is unusable, if it is.
    """

    raw: Floats
    shift: float
    calibrated: Floats
    noise: Floats
    denoised: Floats
    baseline: Floats
    corrected: Floats
    area: float
    peaks: PointIndices
    failure: str | None


@dataclass(frozen=True)
class PeakAreas:
    """The features of n spectra.

    Attributes
    ----------
    areas : ndarray of shape (n, peaks)
        Normalised area of each common peak. A failed spectrum has a row of NaN.
    failures : list of str or None
        Why each spectrum failed, if it did.
    """

    areas: Floats
    failures: list[str | None]
