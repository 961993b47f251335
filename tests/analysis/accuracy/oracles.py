"""Test oracles: slow, literal implementations of the definitions, and small data sets."""

from fractions import Fraction

import numpy as np

# Five controls, then five cases.
Y = np.arange(10) >= 5
A = np.array([1.0, 2, 3, 4, 7, 5, 6, 8, 9, 10])
B = np.array([2.0, 6, 3, 8, 5, 1, 7, 9, 4, 10])


def build_study(controls, cases):
    return np.arange(len(controls) + len(cases)) >= len(controls), np.array([*controls, *cases], float)


def simulate_study(seed, max_rows=60):
    """Three scores, tied for odd seeds, and subjects of whom some have samples in both classes."""
    rng = np.random.default_rng(seed)
    rows = int(rng.integers(max_rows // 2, max_rows))
    outcome = rng.permutation(np.arange(rows) < rng.integers(6, rows // 2))
    scores = rng.normal(size=(rows, 3)) + outcome[:, None] * rng.normal(0.7, 1, 3)
    return outcome, scores.round() if seed % 2 else scores, rng.integers(rows // 2, size=rows)


def compute_win_matrix(outcome, score):
    return (np.sign(score[outcome][:, None] - score[~outcome]) + 1) / 2


def compute_delong_covariance(outcome, scores):
    tables = np.array([compute_win_matrix(outcome, score) for score in scores.T])
    return np.cov(tables.mean(axis=2)) / outcome.sum() + np.cov(tables.mean(axis=1)) / (~outcome).sum()


def compute_obuchowski_covariance(outcome, first, second, subject):
    subjects = sorted(set(subject))
    m, n = outcome.sum(), (~outcome).sum()

    def sum_by_subject(score):
        table = compute_win_matrix(outcome, score) - compute_win_matrix(outcome, score).mean()
        a = [table[subject[outcome] == label].sum() / n for label in subjects]
        b = [table[:, subject[~outcome] == label].sum() / m for label in subjects]
        return np.array(a), np.array(b)

    (a1, b1), (a2, b2) = sum_by_subject(first), sum_by_subject(second)
    i, i10, i01 = len(subjects), len(set(subject[outcome])), len(set(subject[~outcome]))
    return (
        i10 / (i10 - 1) * (a1 @ a2) / m**2
        + i01 / (i01 - 1) * (b1 @ b2) / n**2
        + i / (i - 1) * (a1 @ b2 + a2 @ b1) / (m * n)
    )


def find_cut(outcome, score, specificity):
    """The lowest control value that gives at least this specificity."""
    controls = score[~outcome]
    required_count = Fraction(str(specificity)) * len(controls)
    return np.unique(controls)[
        np.argmax([int((controls <= value).sum()) >= required_count for value in np.unique(controls)])
    ]


def compute_sensitivity(outcome, score, specificity):
    return np.mean(score[outcome] > find_cut(outcome, score, specificity))


def iterate_resampled_rows(rng, outcome, subject=None):
    """One resample, drawing subjects within those with cases only, controls only and both."""
    subject = np.arange(len(outcome)) if subject is None else subject
    rows = [np.flatnonzero(subject == label) for label in np.unique(subject)]
    kinds = np.array([outcome[value].any() + 2 * (~outcome[value]).any() for value in rows])
    while True:
        drawn = [rng.choice(np.flatnonzero(kinds == kind), (kinds == kind).sum()) for kind in set(kinds)]
        yield np.concatenate([rows[i] for i in np.concatenate(drawn)])


def build_indicator(count, total):
    return np.arange(total) < count
