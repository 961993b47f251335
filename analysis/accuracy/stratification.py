"""The specimens that a covariate-adjusted analysis can use, with their strata."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from analysis.accuracy.placement import assign_bands
from analysis.accuracy.resampling import assign_resampling_units, draw_weights
from analysis.accuracy.subjects import select_subjects
from analysis.checks import Bools, Floats, Ints, NotEstimable, as_labels, as_matrix, as_subjects, as_vector


@dataclass(frozen=True, eq=False)
class StratifiedSample:
    """The specimens whose stratum has both classes. `scores` and `strata` have one row per score."""

    outcome: Bools
    scores: Floats
    strata: Ints
    covariates: Floats | None
    subject: Ints | None

    def draw_weights(self, seed: int, n_resamples: int) -> Iterator[Ints]:
        # Bands are not part of the sampling design, so controls are not resampled within them.
        stratum = self.strata[0] if self.covariates is None else None
        return draw_weights(
            np.random.default_rng(seed),
            *assign_resampling_units(self.outcome, self.subject, stratum),
            n_resamples,
        )


def build_stratified_sample(
    outcome: Bools,
    scores: list[ArrayLike],
    strata: ArrayLike | None,
    covariates: ArrayLike | None,
    subject: ArrayLike | None,
) -> StratifiedSample:
    """Assign strata, drop the specimens whose stratum lacks a class, and sort the rest."""
    size = len(outcome)
    values = np.array([as_vector(score, "score", size) for score in scores])
    if strata is not None and covariates is None:
        design, stratum = None, np.tile(as_labels(strata, "stratum", size), (len(values), 1))
    elif covariates is not None and strata is None:
        design = as_matrix(covariates, "covariate", size)
        stratum = np.array([assign_bands(outcome, score, design) for score in values])
    else:
        raise ValueError("exactly one of strata and covariates is required")
    # Sorting makes the result for a seed independent of the input row order.
    rows = np.lexsort((outcome, *([] if design is None else design.T), *values, stratum[0]))
    # With several scores, dropping a specimen for one can leave another's band with a single class.
    previous_size = 0
    while len(rows) != previous_size:
        previous_size = len(rows)
        for labels in stratum:
            rows = rows[
                np.isin(
                    labels[rows], np.intersect1d(labels[rows[outcome[rows]]], labels[rows[~outcome[rows]]])
                )
            ]
    if not len(rows):
        raise NotEstimable("no stratum has both a case and a control")
    subjects = as_subjects(select_subjects(as_subjects(subject, size), rows), len(rows))
    return StratifiedSample(
        outcome[rows], values[:, rows], stratum[:, rows], None if design is None else design[rows], subjects
    )


def count_effective_pairs(cases: Ints, controls: Ints) -> float:
    """Return the equivalent number of independent case-control pairs in strata of these sizes.

    The approximation holds near an AUC of 1. A matched pair counts as one.
    """
    return float(cases.sum() ** 2 / (cases * (1 + (cases + controls - 2) / 4) / controls).sum())
