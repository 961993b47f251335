"""Held-out estimates for any model and any measure. Every split keeps a subject's rows together.

To keep matched sets together too, pass `merge_groups(subjects, matched_sets)` as the subjects.

The caller passes two functions of row indices, so this module is independent of the type of outcome:

    def learn(train):                 # everything that learns from outcomes goes in here
        model = fit(x[train], y[train])
        return lambda rows: model.score(x[rows])

    def metric(rows, scores):         # may raise NotEstimable
        return auc(y[rows], scores)

    compute_mean_metric(metric, score_held_out(learn, build_folds(y, subjects, 5, rng=1)))
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from analysis.checks import Floats, Ints, NotEstimable, Rng, as_labels

Learner = Callable[[Ints], Callable[[Ints], Floats]]
Metric = Callable[[Ints, Floats], float]

# An inner loop needs this many different subjects of each stratum in a bootstrap resample.
MIN_DISTINCT_SUBJECTS = 3


@dataclass(frozen=True)
class Split:
    """Row indices for training and testing. In a bootstrap resample, `train` has repeats."""

    name: str
    train: Ints
    test: Ints


@dataclass(frozen=True)
class HeldOut:
    """The scores of a split's test rows, NaN where the model fails one, or the reason for no model."""

    split: Split
    scores: Floats | None
    reason: str | None = None


@dataclass(frozen=True)
class SubjectGroups:
    """`of_row` holds each row's subject, from 0. `min_stratum_size` subjects have a row in the rarest stratum.

    A subject's `kind` is twice its stratum, or lies between those of its strata if it has rows in several.
    """

    of_row: Ints
    kind: Ints
    min_stratum_size: int


def merge_groups(*labelings: Sequence[Hashable] | Ints) -> Ints:
    """Number the rows by first appearance, so that rows that share a label in any labeling share a number.

    Each labeling has one label per row. A label of None joins its row to no other.
    """
    parents = list(range(len(labelings[0])))

    def find_root(row: int) -> int:
        while parents[row] != row:
            parents[row] = parents[parents[row]]
            row = parents[row]
        return row

    for labels in labelings:
        first_rows: dict[Hashable, int] = {}
        for row, label in zip(range(len(parents)), labels, strict=True):
            if label is not None:
                low, high = sorted((find_root(row), find_root(first_rows.setdefault(label, row))))
                parents[high] = low
    return np.unique(np.array(list(map(find_root, range(len(parents)))), np.int64), return_inverse=True)[1]


def group_subjects(strata: ArrayLike, subjects: ArrayLike | None) -> SubjectGroups:
    levels = as_labels(strata, "strata", len(np.asarray(strata)))
    subject = np.arange(len(levels)) if subjects is None else as_labels(subjects, "subject", len(levels))
    present = np.zeros((subject.max() + 1, levels.max() + 1), bool)
    present[subject, levels] = True
    kind = present.argmax(axis=1) + levels.max() - present[:, ::-1].argmax(axis=1)
    return SubjectGroups(subject, kind, int(present.sum(axis=0).min()))


def build_folds(
    strata: ArrayLike, subjects: ArrayLike | None = None, count: int = 5, *, repeats: int = 1, rng: Rng = None
) -> list[Split]:
    """Build stratified folds of subjects. `count` is reduced to the size of the smallest stratum."""
    grouped, generator = group_subjects(strata, subjects), np.random.default_rng(rng)
    count, size = min(count, grouped.min_stratum_size), len(grouped.kind)
    if count < 2:
        raise NotEstimable("cross-validation needs two folds, and two subjects of each class")
    splits: list[Split] = []
    for _ in range(repeats):
        fold = np.empty(size, np.int64)
        fold[np.lexsort((generator.random(size), grouped.kind))] = np.arange(size) % count
        for is_held_out in fold[grouped.of_row] == np.arange(count)[:, None]:
            splits.append(
                Split(f"fold {len(splits) + 1}", (~is_held_out).nonzero()[0], is_held_out.nonzero()[0])
            )
    return splits


def draw_split(strata: ArrayLike, subjects: ArrayLike | None, training_fraction: float, rng: Rng) -> Split:
    """Return one split that trains on `training_fraction` of the subjects of each stratum."""
    grouped, generator = group_subjects(strata, subjects), np.random.default_rng(rng)
    training = np.zeros(len(grouped.kind), bool)
    for kind in np.unique(grouped.kind):
        order = generator.permutation(np.flatnonzero(grouped.kind == kind))
        training[order[: np.clip(round(training_fraction * len(order)), 1, len(order) - 1)]] = True
    return Split("split", np.flatnonzero(training[grouped.of_row]), np.flatnonzero(~training[grouped.of_row]))


def build_batch_splits(batches: ArrayLike, subjects: ArrayLike | None = None) -> list[Split]:
    """Hold out each batch once. Its subjects' rows in other batches are excluded from training."""
    names = np.asarray(batches)
    batch = as_labels(names, "batch", len(names))
    subject = np.arange(len(batch)) if subjects is None else as_labels(subjects, "subject", len(batch))
    tests = [np.flatnonzero(batch == index) for index in range(batch.max() + 1)]
    return [Split(str(names[t[0]]), np.flatnonzero(~np.isin(subject, subject[t])), t) for t in tests]


def draw_bootstrap_splits(
    strata: ArrayLike, subjects: ArrayLike | None = None, count: int = 50, *, rng: Rng = None
) -> list[Split]:
    """Draw subjects with replacement within each stratum. Those not drawn give the test rows.

    A stratum is drawn again until it leaves a subject out, so that every resample can be evaluated.
    """
    grouped, generator = group_subjects(strata, subjects), np.random.default_rng(rng)
    if grouped.min_stratum_size < 2:
        raise NotEstimable("the bootstrap needs two subjects of each class")
    subject, splits = grouped.of_row, []
    for index in range(count):
        multiplicity = np.zeros(len(grouped.kind), np.int64)
        for kind, size in enumerate(np.bincount(grouped.kind).tolist()):
            drawn = np.ones(size, np.int64)
            while (
                size > 1 and not min(MIN_DISTINCT_SUBJECTS, size - 1) <= int(np.count_nonzero(drawn)) < size
            ):
                drawn = np.bincount(generator.integers(size, size=size), minlength=size)
            multiplicity[grouped.kind == kind] = drawn
        train = np.repeat(np.arange(len(subject)), multiplicity[subject])
        splits.append(Split(f"resample {index + 1}", train, np.flatnonzero(multiplicity[subject] == 0)))
    return splits


def score_held_out(
    learn: Learner, splits: Iterable[Split], on_split: Callable[[], None] = lambda: None
) -> list[HeldOut]:
    """Fit on each split and score its test rows. `on_split` is called after each, and may raise to cancel."""
    results = []
    for split in splits:
        try:
            results.append(HeldOut(split, learn(split.train)(split.test)))
        except NotEstimable as reason:
            results.append(HeldOut(split, None, str(reason)))
        on_split()
    return results


def compute_metric_values(metric: Metric, results: Sequence[HeldOut]) -> list[float]:
    """Return the metric on the scored rows of each split that can give it. Scores of different models are never pooled."""
    values = []
    for result in results:
        if result.scores is not None and (scored := ~np.isnan(result.scores)).any():
            with suppress(NotEstimable):
                values.append(metric(result.split.test[scored], result.scores[scored]))
    return values


def count_failures(results: Sequence[HeldOut]) -> int:
    """Return the test rows, over all splits, that their split's model could not score."""
    return sum(int(np.isnan(result.scores).sum()) for result in results if result.scores is not None)


def compute_mean_metric(metric: Metric, results: Sequence[HeldOut]) -> float | None:
    values = compute_metric_values(metric, results)
    return float(np.mean(values)) if values else None


def point632_plus(apparent: float, out_of_bag: float, chance: float = 0.5) -> float:
    """Combine apparent and out-of-bag performance by the .632+ rule, for a measure in which higher is better.

    The relative overfitting R = (`apparent` - `out_of_bag`) / (`apparent` - `chance`) is limited to [0, 1],
    and is 0 if `apparent` is at most `chance`. The weight of `out_of_bag` is 0.632 / (1 - 0.368 R).

    Parameters
    ----------
    apparent : float
        Performance on the training data.
    out_of_bag : float
        Mean performance on the subjects left out of bootstrap resamples.
    chance : float, default 0.5
        Performance of a model with no information.

    Returns
    -------
    float
        The weighted estimate.

    References
    ----------
    .. [1] Efron and Tibshirani (1997). Improvements on cross-validation: the .632+ bootstrap method. Journal
       of the American Statistical Association.
    .. [2] Chen (2009). Analysis of MALDI-TOF data.

    Examples
    --------
    >>> from analysis import point632_plus
    >>> round(point632_plus(0.77, 0.68), 4)
    0.7052
    """
    overfit = min(max((apparent - out_of_bag) / (apparent - chance), 0), 1) if apparent > chance else 0
    weight = 0.632 / (1 - 0.368 * overfit)
    return (1 - weight) * apparent + weight * out_of_bag
