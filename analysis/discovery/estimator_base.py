"""Base classes of the scikit-learn estimators. Importing this module loads scikit-learn."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import ClassifierTags, Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from analysis.checks import Bools, Floats, as_labels
from analysis.discovery.training import TrainingData


class SupervisedEstimator(BaseEstimator):
    """An estimator for two classes, of which `classes_[1]` is the case. Subclasses implement `_fit`."""

    def fit(
        self, X: ArrayLike, y: ArrayLike, subjects: ArrayLike | None = None, batches: ArrayLike | None = None
    ) -> Self:
        """Fit the estimator.

        Parameters
        ----------
        X : array_like of shape (n, p)
            One row per specimen and one column per feature.
        y : array_like of shape (n,)
            Labels of exactly two classes. The greater label is the case.
        subjects : array_like of shape (n,), optional
            Subject labels. Any resampling keeps a subject's rows together.
        batches : array_like of shape (n,), optional
            Batch labels, which ``selection="batches"`` requires.

        Returns
        -------
        self
            The fitted estimator.
        """
        x, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_, index = np.unique(labels, return_inverse=True)
        if len(self.classes_) != 2:
            raise ValueError(
                f"Only binary classification is supported. y has {len(self.classes_)} class(es)."
            )
        subject = np.arange(len(x)) if subjects is None else as_labels(subjects, "subject", len(x))
        batch = None if batches is None else as_labels(batches, "batch", len(x))
        self._fit(TrainingData(index == 1, x, subject, batch))
        return self

    def _fit(self, data: TrainingData) -> None:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags


class MaskSelector(SelectorMixin):
    """A feature selector whose `fit` sets the boolean mask `support_`."""

    support_: Bools

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return self.support_


class ScorerClassifier(ClassifierMixin, SupervisedEstimator):
    """A classifier whose `_fit` sets `model_`, which is plain data, and `cutoff_`."""

    model_: Any
    cutoff_: float

    def decision_function(self, X: ArrayLike) -> Floats:
        """Compute the model's score minus `cutoff_`.

        Parameters
        ----------
        X : array_like of shape (n, p)
            One row per specimen and one column per feature.

        Returns
        -------
        ndarray of shape (n,)
            Margins. A positive margin predicts a case.
        """
        check_is_fitted(self)
        return self.model_.score(validate_data(self, X, dtype=np.float64, reset=False)) - self.cutoff_

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Predict each specimen's class.

        Parameters
        ----------
        X : array_like of shape (n, p)
            One row per specimen and one column per feature.

        Returns
        -------
        ndarray of shape (n,)
            `classes_[1]` where the score is strictly above `cutoff_`, and otherwise `classes_[0]`.
        """
        called = self.decision_function(X) > 0
        return self.classes_[called.astype(np.intp)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags
