"""The accuracy of a predicted tissue of origin."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from analysis.accuracy.rates import Rate, rate
from analysis.accuracy.subjects import select_subjects
from analysis.checks import (
    Bools,
    Ints,
    as_booleans,
    as_matrix,
    as_subjects,
    as_vector,
    format_rows,
    freeze_array,
)


@dataclass(frozen=True, eq=False)
class OriginAccuracy:
    """How well n cases are assigned to k classes.

    Attributes
    ----------
    confusion : ndarray of int, shape (k, k + 1)
        Detected cases by true class (rows) and first choice (columns). The last column counts those with no
        single first choice.
    top1 : Rate
        Share of the detected cases whose true class is the first choice.
    top2 : Rate
        Share of the detected cases whose true class is among the first two choices.
    detected_and_placed : Rate
        Share of all cases that are detected, with the true class as the first choice.
    in_top1, in_top2 : ndarray of bool, shape (n,)
        For each case, detected or not, whether its true class is the first choice, or among the first two.
    """

    confusion: Ints
    top1: Rate
    top2: Rate
    detected_and_placed: Rate
    in_top1: Bools
    in_top2: Bools


def evaluate_origin(
    true_class: ArrayLike,
    probabilities: ArrayLike,
    detected: ArrayLike,
    *,
    level: float = 0.95,
    subject: ArrayLike | None = None,
) -> OriginAccuracy:
    """Compute the confusion matrix and the top-1 and top-2 accuracy among the true positives.

    A tie counts against the model, so equal probabilities earn nothing. A class with probability 0 is no choice.

    Parameters
    ----------
    true_class : array_like of int, shape (n,)
        Each case's true class, as a column index of `probabilities`.
    probabilities : array_like of shape (n, k)
        Predicted class probabilities. For a predicted class, 1 in its column and 0 elsewhere.
    detected : array_like of bool, shape (n,)
        True for a case that is called positive.
    level : float, default 0.95
        Two-sided confidence level.
    subject : array_like of shape (n,), optional
        Subject labels. Rows with one label are treated as correlated. By default rows are independent.

    Returns
    -------
    OriginAccuracy
        The `confusion` matrix, and the rates with their Clopper-Pearson intervals.

    Examples
    --------
    >>> from analysis import evaluate_origin
    >>> result = evaluate_origin([0, 1, 2], [[0.7, 0.2, 0.1], [0.5, 0.4, 0.1], [0, 0, 1]], [1, 1, 0])
    >>> result.top1.estimate, result.top2.estimate
    (0.5, 1.0)
    """
    classes = as_vector(true_class, "true_class")
    matrix = as_matrix(probabilities, "probabilities", len(classes))
    detected, subject = as_booleans(detected, "detected", len(classes)), as_subjects(subject, len(classes))
    class_count = matrix.shape[1]
    if (is_invalid := ~np.isin(classes, np.arange(class_count))).any():
        raise ValueError(f"true_class must be from 0 to {class_count - 1}: see {format_rows(is_invalid)}")
    truth = classes.astype(np.int64)
    own = matrix[np.arange(len(truth)), truth]
    rank = np.where(own > 0, (matrix >= own[:, None]).sum(axis=1), class_count + 2)
    is_best = (matrix == matrix.max(axis=1, keepdims=True)) & (matrix > 0)
    choice = np.where(is_best.sum(axis=1) == 1, is_best.argmax(axis=1), class_count)
    confusion = np.zeros((class_count, class_count + 1), np.int64)
    np.add.at(confusion, (truth[detected], choice[detected]), 1)
    top1, top2 = (
        rate(rank[detected] <= limit, level=level, subject=select_subjects(subject, detected))
        for limit in (1, 2)
    )
    placed = rate(detected & (rank == 1), level=level, subject=subject)
    return OriginAccuracy(
        freeze_array(confusion), top1, top2, placed, freeze_array(rank == 1), freeze_array(rank <= 2)
    )
