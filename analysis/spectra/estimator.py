"""The preprocessing as a scikit-learn transformer."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from analysis.checks import Floats
from analysis.spectra.fitting import fit_preprocessing
from analysis.spectra.settings import Settings


class SpectrumPreprocessor(TransformerMixin, BaseEstimator):
    """A scikit-learn transformer from raw spectra to peak areas. See `fit_preprocessing`.

    Parameters
    ----------
    mz : array_like of shape (points,), optional
        The m/z of each column. By default the columns are equal steps of flight time.
    known_masses : sequence of float, optional
        Masses of calibrant peaks. By default, the tallest peaks of the most typical spectrum.
    min_mz, max_mz : float, optional
        Range of m/z to keep, inclusive.
    max_shift, threshold, baseline_window, snr, bandwidth, min_share : float, optional
        As in `analysis.spectra.settings.Settings`, with the same defaults.

    Attributes
    ----------
    mz_ : ndarray of shape (points,)
        The input axis.
    preprocessing_ : Preprocessing
        The fitted preprocessing.
    failures_ : list of str or None
        Why each training spectrum failed, if it did.

    References
    ----------
    .. [1] Chen (2009). Analysis of MALDI-TOF data.
    """

    def __init__(
        self,
        mz: ArrayLike | None = None,
        *,
        known_masses: Sequence[float] = (),
        min_mz: float | None = None,
        max_mz: float | None = None,
        max_shift: float = Settings.max_shift,
        threshold: float = Settings.threshold,
        baseline_window: float = Settings.baseline_window,
        snr: float = Settings.snr,
        bandwidth: float = Settings.bandwidth,
        min_share: float = Settings.min_share,
    ) -> None:
        self.mz = mz
        self.known_masses = known_masses
        self.min_mz = min_mz
        self.max_mz = max_mz
        self.max_shift = max_shift
        self.threshold = threshold
        self.baseline_window = baseline_window
        self.snr = snr
        self.bandwidth = bandwidth
        self.min_share = min_share

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Fit the preprocessing.

        Parameters
        ----------
        X : array_like of shape (n, points)
            Finite intensities, one spectrum per row.
        y : None, optional
            Ignored.

        Returns
        -------
        self
            The fitted transformer.
        """
        self.fit_transform(X)
        return self

    def fit_transform(self, X: ArrayLike, y: Any = None) -> Floats:
        """Fit the preprocessing, and return the training spectra's peak areas.

        Parameters
        ----------
        X : array_like of shape (n, points)
            Finite intensities, one spectrum per row.
        y : None, optional
            Ignored.

        Returns
        -------
        ndarray of shape (n, peaks)
            Peak areas. A failed spectrum gives a row of NaN.
        """
        spectra = validate_data(self, X)
        self.mz_ = np.arange(1.0, spectra.shape[1] + 1) ** 2 if self.mz is None else np.array(self.mz, float)
        self.preprocessing_, peak_areas = fit_preprocessing(
            self.mz_,
            spectra,
            Settings(**{field.name: getattr(self, field.name) for field in fields(Settings)}),
            known_masses=self.known_masses,
            min_mz=self.min_mz,
            max_mz=self.max_mz,
        )
        self.failures_ = peak_areas.failures
        return peak_areas.areas

    def transform(self, X: ArrayLike) -> Floats:
        """Compute peak areas.

        Parameters
        ----------
        X : array_like of shape (n, points)
            Finite intensities, one spectrum per row.

        Returns
        -------
        ndarray of shape (n, peaks)
            Peak areas. A failed spectrum gives a row of NaN.
        """
        check_is_fitted(self)
        return self.preprocessing_.transform(self.mz_, validate_data(self, X, reset=False)).areas

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the output columns.

        Parameters
        ----------
        input_features : None, optional
            Ignored.

        Returns
        -------
        ndarray of str, shape (peaks,)
            The m/z of each peak's apex.
        """
        check_is_fitted(self)
        return np.array(self.preprocessing_.peak_names, dtype=object)
