"""Eligibility of a cohort's specimens for sampling, with the counts after each rule."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from analysis.checks import Bools, Ints, as_booleans, as_labels, as_vector, format_rows
from analysis.design.matching import encode_sorted


class InvalidRowsError(ValueError):
    """Rows of the cohort are inconsistent. `rows` holds their indices, so that a caller can locate them."""

    def __init__(self, problem: str, is_invalid: Bools) -> None:
        super().__init__(f"{problem}: see {format_rows(is_invalid)}")
        self.problem, self.rows = problem, np.flatnonzero(is_invalid)


@dataclass(frozen=True)
class FlowStep:
    """What remains after a step. `cases` and `others` count subjects who still have a specimen."""

    #: Name of the step.
    step: str
    #: Number of specimens that remain.
    specimens: int
    #: Number of case subjects that remain.
    cases: int
    #: Number of other subjects that remain.
    others: int


class Cohort:
    """A cohort with one row per specimen. `rows` indexes those that remain, by subject and then by time of draw.

    That order does not depend on the input order, so neither does the sample.
    """

    def __init__(
        self,
        subject: ArrayLike,
        drawn: ArrayLike,
        case: ArrayLike,
        diagnosed: ArrayLike,
        specimen: ArrayLike | None,
    ) -> None:
        # As numbers, a missing date would be a very early one, and two units would be mixed.
        if any(np.asarray(times).dtype.kind in "Mm" for times in (drawn, diagnosed)):
            raise ValueError("give dates as numbers of days, with NaN for a missing one")
        self.drawn = as_vector(drawn, "the time of draw", missing=True)
        self.size = len(self.drawn)
        if not self.size:
            raise ValueError("the cohort has no specimens")
        self.subject = as_labels(subject, "subject", self.size)
        self.case = as_booleans(case, "case", self.size)
        self.diagnosed = as_vector(diagnosed, "the time of diagnosis", self.size, missing=True)
        self._check_diagnoses()
        day = encode_sorted(np.nan_to_num(self.drawn))
        keys = [self.subject * (day.max() + 1) + day]
        if specimen is not None:
            keys.insert(0, ids := as_labels(specimen, "specimen", self.size))
            _reject_rows(np.bincount(ids)[ids] > 1, "a specimen is listed twice")
        self.rows: Ints = np.lexsort(keys)
        self._subject, self._case = self.subject[self.rows], self.case[self.rows]
        self.flow: list[FlowStep] = []
        self.record_step("In the cohort")

    def _check_diagnoses(self) -> None:
        has_diagnosis = ~np.isnan(self.diagnosed)
        _reject_rows(has_diagnosis & ~self.case, "a subject who is not a case has a time of diagnosis")
        for values in (self.case, np.where(has_diagnosis, self.diagnosed, np.inf)):
            subject_values = np.empty(self.subject.max() + 1, values.dtype)
            subject_values[self.subject] = values
            if (differs := values != subject_values[self.subject]).any():
                _reject_rows(
                    np.isin(self.subject, self.subject[differs]), "a subject's rows differ in diagnosis"
                )

    def record_step(self, step: str) -> None:
        last = self._find_last_draws()
        subjects, cases = int(np.count_nonzero(last)), int(np.count_nonzero(last & self._case))
        self.flow.append(FlowStep(step, len(self.rows), cases, subjects - cases))

    def _find_last_draws(self) -> Bools:
        return np.append(self._subject[1:] != self._subject[:-1], True)[: len(self.rows)]

    def _filter_remaining(self, step: str, kept: Bools) -> None:
        if not kept.all():
            self.rows, self._subject, self._case = self.rows[kept], self._subject[kept], self._case[kept]
        self.record_step(step)

    def filter_rows(self, step: str, passes: Bools) -> None:
        self._filter_remaining(step, passes[self.rows])

    def apply_eligibility(self, eligibility: Mapping[str, ArrayLike], matchable: Bools) -> None:
        """Apply the rules in order, then keep only each case's proximate specimen."""
        for rule, passes in eligibility.items():
            self.filter_rows(rule, as_booleans(passes, f"the rule “{rule}”", self.size))
        self.filter_rows("Dates recorded", ~np.isnan(self.drawn) & ~(self.case & np.isnan(self.diagnosed)))
        self.filter_rows("Drawn before diagnosis", ~self.case | (self.drawn < self.diagnosed))
        self.filter_rows("Matching variables recorded", matchable)
        self._filter_remaining("Proximate specimen of each case", ~self._case | self._find_last_draws())


def _reject_rows(is_invalid: Bools, problem: str) -> None:
    if is_invalid.any():
        raise InvalidRowsError(problem, is_invalid)
