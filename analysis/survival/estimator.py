"""The compound score as a scikit-learn estimator. Importing this module loads scikit-learn."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from analysis.checks import Bools, Floats, NotEstimable
from analysis.survival.compound import Recipe, compound_score
from analysis.survival.concordance import concordance
from analysis.survival.followup import as_survival


def survival_target(time: ArrayLike, event: ArrayLike) -> np.ndarray:
    """Combine times and events into the `y` of `CompoundScore`.

    Parameters
    ----------
    time : array_like of shape (n,)
        Follow-up times, finite and non-negative.
    event : array_like of bool, shape (n,)
        True where follow-up ended in the event, and false where it was censored.

    Returns
    -------
    structured ndarray of shape (n,)
        Records with the fields "event" and "time", as scikit-survival uses.
    """
    time, event = as_survival(time, event)
    return np.asarray(np.rec.fromarrays([event, time], [("event", bool), ("time", float)]))


def _unpack_target(y: ArrayLike) -> tuple[Floats, Bools]:
    target = np.asarray(y)
    names = target.dtype.names or ()
    if len(names) != 2 or target[names[0]].dtype != bool:
        raise ValueError("y must hold records of event and time: make it with survival_target(time, event)")
    return target[names[1]], target[names[0]]


class CompoundScore(BaseEstimator):
    """A scikit-learn estimator for `compound_score`.

    Parameters
    ----------
    fdr : float, default 0.05
        False discovery rate of the screen. It applies only if `top` and `p_below` are both None.
    top : int, optional
        Keep at most this many features, with the smallest p-values.
    p_below : float, optional
        Keep only the features whose unadjusted p-value is strictly below this.
    test : {"likelihood_ratio", "wald", "score"}, default "likelihood_ratio"
        The test that gives the p-values.
    weight : {"z", "chi_square"}, default "z"
        Weight each feature by its Wald statistic, or by the signed square of it.
    standardise : bool, default True
        Whether to standardise each feature by its training mean and standard deviation.
    groups : int, default 3
        Number of risk groups.

    Attributes
    ----------
    model_ : CompoundModel
        The fitted model.

    References
    ----------
    .. [1] Chen (2009). Analysis of MALDI-TOF data.
    """

    def __init__(
        self,
        *,
        fdr: float = 0.05,
        top: int | None = None,
        p_below: float | None = None,
        test: Literal["likelihood_ratio", "wald", "score"] = "likelihood_ratio",
        weight: Literal["z", "chi_square"] = "z",
        standardise: bool = True,
        groups: int = 3,
    ) -> None:
        self.fdr, self.top, self.p_below, self.test = fdr, top, p_below, test
        self.weight, self.standardise, self.groups = weight, standardise, groups

    def fit(self, X: ArrayLike, y: ArrayLike, subject: ArrayLike | None = None) -> Self:
        """Fit the compound score.

        Parameters
        ----------
        X : array_like of shape (n, p)
            One row per specimen and one column per feature.
        y : structured ndarray of shape (n,)
            Events and times, from `survival_target`.
        subject : array_like of shape (n,), optional
            Subject labels. A subject's rows are averaged, and must have one time and event.

        Returns
        -------
        self
            The fitted estimator.
        """
        options = self.get_params()
        groups = options.pop("groups")
        features = validate_data(self, X)
        self.model_ = compound_score(
            *_unpack_target(y), features, Recipe(**options), groups=groups, subject=subject
        )
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """Compute the compound score.

        Parameters
        ----------
        X : array_like of shape (n, p)
            One row per specimen and one column per feature.

        Returns
        -------
        ndarray of shape (n,)
            Scores. A higher score indicates an earlier event.

        Raises
        ------
        NotEstimable
            If no feature was selected.
        """
        check_is_fitted(self)
        return self.model_.predict(validate_data(self, X, reset=False, ensure_all_finite="allow-nan"))

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """Compute Harrell's C.

        Parameters
        ----------
        X : array_like of shape (n, p)
            One row per specimen and one column per feature.
        y : structured ndarray of shape (n,)
            Events and times, from `survival_target`.

        Returns
        -------
        float
            The concordance index, which is 0.5 if no feature was selected.

        Raises
        ------
        NotEstimable
            If no pair is comparable.
        """
        check_is_fitted(self)
        time, event = _unpack_target(y)
        result = concordance(time, event, self.predict(X) if self.model_.selected else np.zeros(len(time)))
        if result.c is None:
            raise NotEstimable(result.reason)
        return result.c

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
