"""Feature selectors for scikit-learn pipelines. Importing this module loads scikit-learn."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from analysis.bias.quality import quality_mask
from analysis.checks import Bools
from analysis.discovery.estimator_base import MaskSelector, SupervisedEstimator
from analysis.discovery.ranking import Selection, compute_merits, select_best_per_bin, sort_by_merit
from analysis.discovery.training import TrainingData


class QualityMask(MaskSelector, BaseEstimator):
    """The feature selector of `analysis.bias.quality_mask`, which uses no outcome.

    Parameters
    ----------
    within : ndarray of bool, shape (p,), optional
        True for the features in the declared ranges. By default, all.
    lowest_variance : float, default 1.0
        Fraction of the declared features to keep by lowest variance, in (0, 1].
    highest_mean : float, default 1.0
        Fraction of the declared features to keep by highest mean, in (0, 1].

    Attributes
    ----------
    support_ : ndarray of bool, shape (p,)
        True for the selected features.
    """

    def __init__(
        self, within: Bools | None = None, lowest_variance: float = 1.0, highest_mean: float = 1.0
    ) -> None:
        self.within = within
        self.lowest_variance = lowest_variance
        self.highest_mean = highest_mean

    def fit(self, X: ArrayLike, y: Any = None, groups: ArrayLike | None = None) -> Self:
        """Compute the mask.

        Parameters
        ----------
        X : array_like of shape (n, p)
            One row per specimen and one column per feature.
        y : None, optional
            Ignored.
        groups : array_like of shape (n,), optional
            Labels within which the variance is computed: subjects if there are replicates, and otherwise
            batches.

        Returns
        -------
        self
            The fitted selector.
        """
        self.support_ = quality_mask(validate_data(self, X), groups=groups, **self.get_params())
        return self


class TopFeatures(MaskSelector, SupervisedEstimator):
    """A selector of the highest-ranked features. Tied features keep their column order.

    Parameters
    ----------
    selection : {"wilcoxon", "selectivity_ratio", "batches", "none"}, default "wilcoxon"
        Rank by the Wilcoxon p-value, by the selectivity ratio, by the largest within-batch p-value in a
        consistent direction (Harbron 2006), or in column order.
    count : int, default 10
        Maximum number of features to keep.
    binned : bool, default False
        Whether to keep only the best of each run of adjacent columns.
    scale : bool, default False
        Whether the selectivity ratio divides each feature by its standard deviation.
    random_state : int or None, default 0
        Seed of the random draws.

    Attributes
    ----------
    ranking_ : ndarray of int
        Column indices, best first.
    support_ : ndarray of bool, shape (p,)
        True for the selected features.
    """

    def __init__(
        self,
        selection: Selection = "wilcoxon",
        count: int = 10,
        *,
        binned: bool = False,
        scale: bool = False,
        random_state: int | None = 0,
    ) -> None:
        self.selection = selection
        self.count = count
        self.binned = binned
        self.scale = scale
        self.random_state = random_state

    def _fit(self, data: TrainingData) -> None:
        if self.count < 1:
            raise ValueError(f"count must be at least 1, got {self.count}")
        design: dict[str, Any] = {"subjects": data.subjects, "batches": data.batches, "scale": self.scale}
        order = sort_by_merit(
            compute_merits(self.selection, data.outcome, data.x, rng=self.random_state, **design)
        )
        columns = np.arange(data.feature_count)
        self.ranking_ = select_best_per_bin(order, columns, self.count) if self.binned else order
        self.support_ = np.isin(columns, self.ranking_[: self.count])
