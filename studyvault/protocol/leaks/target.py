"""The hidden outcomes, and how well a vector of scores predicts them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import erfc, sqrt
from typing import Self

import numpy as np

from analysis import auc
from analysis.checks import Bools, Floats, Ints
from studyvault.records.manifest import Manifest, Outcome

# An AUC, C-index or absolute rank correlation at or above this is a leak.
ASSOCIATION_THRESHOLD = 0.95
# Properties of fewer rows are not tested.
MIN_MARKED_COUNT = 10
ALPHA = 0.01
FOLD_COUNT = 5
NEIGHBOUR_COUNT = 6


@dataclass(frozen=True)
class Target:
    """One element a specimen. With `time`, a case is an event. `subjects` numbers the subjects from 0."""

    classes: np.ndarray
    subjects: Ints
    time: Floats | None

    @classmethod
    def build(
        cls,
        outcomes: Sequence[Outcome],
        time: Sequence[float] | None = None,
        subjects: Sequence[str] | None = None,
    ) -> Self:
        indices = (
            np.arange(len(outcomes)) if subjects is None else np.unique_inverse(subjects).inverse_indices
        )
        return cls(np.array(outcomes), indices, None if time is None else np.array(time))

    @classmethod
    def from_manifest(cls, manifest: Manifest) -> Self:
        return cls.build(manifest.outcomes, manifest.time, manifest.subjects)

    @cached_property
    def cases(self) -> Bools:
        return self.classes == "case"

    @cached_property
    def is_scored(self) -> Bools:
        return self.classes != "other"

    @cached_property
    def groups(self) -> dict[str, Bools]:
        """The classes that a property could reveal, by the name that messages use."""
        controls = self.classes == "control"
        if self.time is not None:
            return {"events": self.cases, "censored": controls}
        return {
            "cases": self.cases,
            "controls": controls,
            "other outcomes": ~self.is_scored,
            "non-cases": ~self.cases,
        }

    @cached_property
    def test_folds(self) -> list[Bools]:
        """A subject is in one fold, since their other specimens would predict their outcome."""
        return [self.subjects % FOLD_COUNT == fold for fold in range(FOLD_COUNT)]

    @property
    def contrast(self) -> str:
        return "cases from controls" if self.time is None else "events from the censored"

    def count_subjects(self, rows: np.ndarray) -> int:
        return int(np.count_nonzero(np.bincount(self.subjects[rows])))

    def compute_auc(self, scores: Floats) -> float:
        """Return the AUC of the rows that have a score, or 0.5 if they lack a class."""
        rows = self.is_scored & ~np.isnan(scores)
        cases = self.cases[rows]
        return auc(cases, scores[rows]) if cases.any() and not cases.all() else 0.5

    def is_separated(self, scores: Floats, trial_count: int = 1) -> bool:
        """Whether the AUC reaches the threshold, and is significant for the best of `trial_count` scores."""
        auc_value = self.compute_auc(scores)
        if auc_value < ASSOCIATION_THRESHOLD:
            return False
        rows = self.is_scored & ~np.isnan(scores)
        case_count, control_count = (self.count_subjects(rows & side) for side in (self.cases, ~self.cases))
        z = (auc_value - 0.5) * sqrt(12 * case_count * control_count / (case_count + control_count + 1))
        return trial_count * erfc(z / sqrt(2)) < ALPHA

    def predict_from_neighbours(self, values: Floats) -> Floats:
        """Return for each row the share of cases among the nearest values in other folds, or NaN for NaN.

        This finds any pattern along one axis: a level, both tails, or blocks of dates.
        """
        shares = np.full(len(values), np.nan)
        order = np.argsort(values)
        order = order[self.is_scored[order] & ~np.isnan(values[order])]
        for is_test in self.test_folds:
            training, test = order[~is_test[order]], order[is_test[order]]
            starts, stops = (np.searchsorted(values[training], values[test], s) for s in ("left", "right"))
            padding = np.maximum(NEIGHBOUR_COUNT - (stops - starts) + 1, 0) // 2
            starts, stops = np.maximum(starts - padding, 0), np.minimum(stops + padding, len(training))
            case_counts = np.concatenate([[0], np.cumsum(self.cases[training])])
            shares[test] = (case_counts[stops] - case_counts[starts]) / np.maximum(stops - starts, 1)
        return shares
