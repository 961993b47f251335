"""Chen's compound score: the selected features, each weighted by its signed Wald statistic."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from analysis.checks import Floats, Ints, NotEstimable, as_matrix, as_proportion, as_subjects, format_rows
from analysis.multiplicity import adjust_benjamini_hochberg
from analysis.survival.cox import CoxScreen, cox_screen
from analysis.survival.followup import as_survival, average_subject_rows
from analysis.survival.risk_groups import risk_bounds

NO_MODEL = "no model: no feature passed the screen"


@dataclass(frozen=True)
class Recipe:
    """The options of `compound_score`.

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
    """

    fdr: float = 0.05
    top: int | None = None
    p_below: float | None = None
    test: Literal["likelihood_ratio", "wald", "score"] = "likelihood_ratio"
    weight: Literal["z", "chi_square"] = "z"
    standardise: bool = True

    def __post_init__(self) -> None:
        as_proportion(self.fdr, "fdr")
        if self.p_below is not None:
            as_proportion(self.p_below, "p_below", closed=True)
        if self.top is not None and self.top < 1:
            raise ValueError(f"top must be at least 1, got {self.top}")
        if self.test not in ("likelihood_ratio", "wald", "score"):
            raise ValueError("test must be 'likelihood_ratio', 'wald' or 'score'")
        if self.weight not in ("z", "chi_square"):
            raise ValueError("weight must be 'z' or 'chi_square'")

    def select(self, screen: CoxScreen) -> Ints:
        """Apply the screen.

        Parameters
        ----------
        screen : CoxScreen
            The result of `cox_screen`.

        Returns
        -------
        ndarray of int
            Ascending column indices of the features that pass.
        """
        p = {"likelihood_ratio": screen.p, "wald": screen.wald_p, "score": screen.score_p}[self.test]
        passes = screen.tested.copy()
        if self.p_below is not None:
            passes &= p < self.p_below
        elif self.top is None:
            passes &= adjust_benjamini_hochberg(p) <= self.fdr
        # Where p underflows to 0, its logarithm still tells features apart.
        ranked = np.lexsort((screen.log10_p, p))
        return np.sort(ranked[passes[ranked]][: self.top])


@dataclass(frozen=True)
class CompoundModel:
    """A fitted compound score: the sum of weight * (x - centre) / scale over the selected features.

    Attributes
    ----------
    selected : tuple of int
        Column indices. Empty if no feature passed the screen.
    weights, centres, scales : tuple of float
        The coefficients of each selected feature.
    separated : tuple of bool
        Whether each selected feature separates perfectly, and so is weighted by its score statistic.
    features : int
        Number of columns in the training matrix.
    beta : float or None
        Log hazard ratio of the score in the training data.
    bounds : tuple of float
        Bounds of the risk groups, for `risk_groups`.
    reason : str or None
        Why there is no model or no finite `beta`, if so.
    """

    selected: tuple[int, ...]
    weights: tuple[float, ...]
    centres: tuple[float, ...]
    scales: tuple[float, ...]
    separated: tuple[bool, ...]
    features: int
    beta: float | None
    bounds: tuple[float, ...]
    reason: str | None

    def predict(self, features: ArrayLike) -> Floats:
        """Compute the compound score.

        Parameters
        ----------
        features : array_like of shape (n, p)
            The columns of the training matrix. Only the selected ones need values.

        Returns
        -------
        ndarray of shape (n,)
            Scores. A higher score indicates an earlier event.

        Raises
        ------
        NotEstimable
            If no feature was selected.
        """
        if not self.selected:
            raise NotEstimable(NO_MODEL)
        features = as_matrix(features, "a feature", missing=True)
        if features.shape[1] != self.features:
            raise ValueError(f"there are {features.shape[1]} features where the model has {self.features}")
        selected_values = features[:, list(self.selected)]
        if (has_missing := np.isnan(selected_values).sum(axis=1) > 0).any():
            raise ValueError(f"a selected feature is missing in {format_rows(has_missing)}")
        # Adding one column at a time makes a specimen's score bitwise independent of the other rows.
        return sum(
            ((selected_values - self.centres) / self.scales * self.weights).T, np.zeros(len(selected_values))
        )

    def relative_hazard(self, features: ArrayLike) -> Floats:
        """Compute the hazard relative to that at a score of 0.

        Parameters
        ----------
        features : array_like of shape (n, p)
            The columns of the training matrix. Only the selected ones need values.

        Returns
        -------
        ndarray of shape (n,)
            exp(`beta` * score).

        Raises
        ------
        NotEstimable
            If `beta` is None.
        """
        if self.beta is None:
            raise NotEstimable(self.reason)
        return np.exp(self.beta * self.predict(features))


def compound_score(
    time: ArrayLike,
    event: ArrayLike,
    features: ArrayLike,
    recipe: Recipe | None = None,
    *,
    groups: int = 3,
    subject: ArrayLike | None = None,
) -> CompoundModel:
    """Fit a compound score: screen the features, sum them weighted by their Wald statistics, and fit a Cox model.

    Parameters
    ----------
    time : array_like of shape (n,)
        Follow-up times, finite and non-negative.
    event : array_like of bool, shape (n,)
        True where follow-up ended in the event, and false where it was censored.
    features : array_like of shape (n, p)
        Finite values, with one row per specimen and one column per feature.
    recipe : Recipe, optional
        Options of the screen and the weights. By default, ``Recipe()``.
    groups : int, default 3
        Number of risk groups.
    subject : array_like of shape (n,), optional
        Subject labels. A subject's rows are averaged, and must have one time and event.

    Returns
    -------
    CompoundModel
        The model. If no feature passes the screen, `selected` is empty and `reason` says so.

    References
    ----------
    .. [1] Chen (2009). Analysis of MALDI-TOF data.

    Examples
    --------
    >>> from analysis import Recipe, compound_score
    >>> features = [[1, 9], [2, 6], [1, 7], [2, 3], [2, 4], [1, 1]]
    >>> compound_score([1, 2, 3, 4, 5, 6], [1, 1, 1, 1, 1, 0], features, Recipe(top=1)).selected
    (1,)
    """
    time, event = as_survival(time, event)
    features = as_matrix(features, "a feature", len(time))
    time, event, features = average_subject_rows(time, event, features, as_subjects(subject, len(time)))
    recipe, screen = recipe or Recipe(), cox_screen(time, event, features)
    selected = recipe.select(screen)
    if not len(selected):
        return CompoundModel((), (), (), (), (), features.shape[1], None, (), NO_MODEL)
    z, selected_values = screen.z[selected], features[:, selected]
    model = CompoundModel(
        selected=tuple(selected.tolist()),
        weights=tuple((z if recipe.weight == "z" else z * np.abs(z)).tolist()),
        centres=tuple(selected_values.mean(axis=0).tolist()) if recipe.standardise else (0.0,) * len(z),
        scales=tuple(selected_values.std(axis=0, ddof=1).tolist()) if recipe.standardise else (1.0,) * len(z),
        separated=tuple(screen.separated[selected].tolist()),
        features=features.shape[1],
        beta=None,
        bounds=(),
        reason=None,
    )
    score = model.predict(features)
    fit = cox_screen(time, event, score)
    return replace(model, beta=fit.beta.tolist()[0], bounds=risk_bounds(score, groups), reason=fit.reason(0))
