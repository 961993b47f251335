"""Variances and effective sample sizes when subjects contribute several specimens."""

from functools import cached_property
from math import inf

import numpy as np

from analysis.checks import Bools, Floats, Ints


def select_subjects(subject: Ints | None, rows: Bools | Ints) -> Ints | None:
    """Return the subject codes of `rows`, which is a mask or indices, or None if `subject` is None."""
    if subject is None:
        return None
    # compress is several times faster than indexing with an irregular mask.
    return subject.compress(rows) if rows.dtype == np.bool_ else subject[rows]


def count_subjects(subject: Ints | None, rows: int) -> int:
    return rows if subject is None else int(np.count_nonzero(np.bincount(subject)))


def has_too_few_subjects(outcome: Bools, subject: Ints | None) -> bool:
    """Return whether either class has fewer than two subjects."""
    return any(
        count_subjects(select_subjects(subject, rows), int(np.count_nonzero(rows))) < 2
        for rows in (outcome, ~outcome)
    )


def compute_degrees_of_freedom(outcome: Bools, subject: Ints | None) -> float:
    """Return the smaller class's effective number of subjects (Kish's), less one."""
    counts = (
        int(np.count_nonzero(rows))
        if subject is None
        else _compute_kish_size(np.bincount(subject.compress(rows)))
        for rows in (outcome, ~outcome)
    )
    return max(1.0, min(counts) - 1)


def compute_effective_size(values: Floats | Bools, subject: Ints | None) -> float:
    """Return the number of independent rows whose mean has the variance of the mean of `values`.

    It is at most the number of rows. For constant values the within-subject correlation is not estimable, and
    is taken to be 1.
    """
    rows = len(values)
    if subject is None:
        return rows
    if values.min() == values.max():
        return _compute_kish_size(np.bincount(subject))
    centred = values - values.mean()
    design_effect = np.square(np.bincount(subject, centred)).sum() / np.square(centred).sum()
    return rows / max(1.0, float(design_effect))


def compute_effective_sizes_above(subject: Ints, missed: Ints) -> Floats:
    """For each i, apply `compute_effective_size` to the calls that are negative in the first `missed[i]` rows.

    One more positive row changes only its own subject's count, so cumulative sums give every cut at once.
    """
    rows, sizes = len(subject), np.bincount(subject)
    order = subject.argsort(kind="stable")
    earlier_row_counts = np.empty(rows, np.int64)
    earlier_row_counts[order] = np.arange(rows) - (sizes.cumsum() - sizes)[subject[order]]
    squares, products = (
        np.append(0, terms.cumsum())[missed] for terms in (2 * earlier_row_counts + 1, sizes[subject])
    )
    share, squared_sizes = missed / rows, np.square(sizes).sum()
    sum_of_squares = rows * share * (1 - share)
    design_effect = np.divide(
        squares - 2 * share * products + share**2 * squared_sizes,
        sum_of_squares,
        out=np.full(len(missed), squared_sizes / rows),
        where=sum_of_squares > 0,
    )
    return rows / np.maximum(1, design_effect)


class Influence:
    """The covariance of estimates whose error is a mean over cases plus a mean over controls.

    `cases` and `controls` hold influence values, of shape (estimates, specimens). Without subjects the
    covariance is DeLong's, and with them Obuchowski's (1997).
    """

    def __init__(
        self, cases: Floats, controls: Floats, case_subject: Ints | None, control_subject: Ints | None
    ) -> None:
        self.classes = (cases, case_subject), (controls, control_subject)
        self.subject_counts = [count_subjects(subject, values.shape[1]) for values, subject in self.classes]

    def compute_effective_sizes(self, index: int) -> tuple[float, float]:
        cases, controls = (compute_effective_size(values[index], subject) for values, subject in self.classes)
        return cases, controls

    def is_even(self) -> bool:
        """Whether, in each class, every subject has the same number of specimens."""
        sizes = (np.bincount(subject) for _, subject in self.classes if subject is not None)
        return all(counts[counts > 0].min() == counts.max() for counts in sizes)

    @cached_property
    def _sums(self) -> tuple[Floats, Floats]:
        """Each class's centred values, summed by subject."""
        (cases, case_subject), (controls, control_subject) = self.classes
        a, b = _centre_rows(cases), _centre_rows(controls)
        if case_subject is not None and control_subject is not None:
            subject_count = max(case_subject.max(), control_subject.max()) + 1
            a = np.array([np.bincount(case_subject, row, subject_count) for row in a])
            b = np.array([np.bincount(control_subject, row, subject_count) for row in b])
        return a, b

    def compute_variance_df(self, index: int) -> float:
        """Satterthwaite's degrees of freedom for a variance: few where a few subjects make most of it."""
        total = variance_of_variance = 0.0
        for sums, (values, _), subjects in zip(self._sums, self.classes, self.subject_counts, strict=True):
            contributions = np.square(sums[index] / values.shape[1])
            total += contributions.sum()
            variance_of_variance += np.square(contributions).sum() - contributions.sum() ** 2 / subjects
        return float(2 * total**2 / variance_of_variance) if variance_of_variance > 0 else inf

    def compute_covariance(self) -> Floats | None:
        if min(self.subject_counts) < 2:
            return None
        (cases, case_subject), (controls, _) = self.classes
        a, b = self._sums
        between: Floats | float = 0.0
        if case_subject is not None:
            subject_count = a.shape[1]
            cross = _compute_inner_products(a, b) / (cases.shape[1] * controls.shape[1])
            between = subject_count / (subject_count - 1) * (cross + cross.T)
        case_subject_count, control_subject_count = self.subject_counts
        return (
            case_subject_count
            / (case_subject_count - 1)
            * _compute_inner_products(a, a)
            / cases.shape[1] ** 2
            + control_subject_count
            / (control_subject_count - 1)
            * _compute_inner_products(b, b)
            / controls.shape[1] ** 2
            + between
        )


def _compute_kish_size(sizes: Ints) -> float:
    """Return Kish's effective number of subjects, given their numbers of specimens."""
    return float(sizes.sum()) ** 2 / float(np.square(sizes).sum())


def _centre_rows(values: Floats) -> Floats:
    # Subtracting the first value gives exact zeros in a constant row; subtracting its rounded mean would not.
    shifted = values - values[:, :1]
    shifted -= shifted.mean(axis=1, keepdims=True)
    return shifted


def _compute_inner_products(a: Floats, b: Floats) -> Floats:
    # Unlike a threaded matrix product, this sums in one order, so equal rows give equal entries.
    return np.einsum("ik,jk->ij", a, b)
