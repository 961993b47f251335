"""The ROC curve of rows that each have a mass as a case or as a control."""

from functools import cached_property

import numpy as np

from analysis.checks import Floats, NotEstimable

# Sums of weights differ from an exact share by rounding.
SHARE_TOLERANCE = 1e-12


class WeightedRoc:
    """`cuts` descend. Point i of the curve calls the scores above `cuts[i]` positive, and the last point all."""

    def __init__(self, score: Floats, case_mass: Floats, control_mass: Floats) -> None:
        for name, mass in (("cases", case_mass), ("controls", control_mass)):
            if not mass.any():
                raise NotEstimable(f"there are no {name}")
        negated_cuts, self._rank = np.unique(-score, return_inverse=True)
        self.cuts = -negated_cuts
        self._case_share, self._control_share = case_mass / case_mass.sum(), control_mass / control_mass.sum()
        self.sensitivity, self.false_positive_rate = (
            (totals := np.r_[0, np.bincount(self._rank, mass).cumsum()]) / totals[-1]
            for mass in (case_mass, control_mass)
        )

    @cached_property
    def area(self) -> float:
        return float(np.trapezoid(self.sensitivity, self.false_positive_rate))

    @property
    def tied_share(self) -> float:
        """The share of case-control pairs with equal scores."""
        return float(np.diff(self.sensitivity) @ np.diff(self.false_positive_rate))

    def compute_area_influence(self) -> Floats:
        cases_above, controls_above = (
            ((rates[:-1] + rates[1:]) / 2)[self._rank]
            for rates in (self.sensitivity, self.false_positive_rate)
        )
        return self._case_share * (1 - controls_above - self.area) + self._control_share * (
            cases_above - self.area
        )

    def find_points(self, false_positive_rate: Floats) -> np.ndarray:
        """Return the last point at or under each rate whose cut is a score, so that its cut is a control's."""
        index = self.false_positive_rate.searchsorted(false_positive_rate + SHARE_TOLERANCE, "right") - 1
        return np.minimum(index, self.false_positive_rate.searchsorted(1.0) - 1)

    def read_sensitivity(self, false_positive_rate: Floats, *, interpolate: bool) -> Floats:
        if interpolate:
            return np.interp(
                false_positive_rate + SHARE_TOLERANCE, self.false_positive_rate, self.sensitivity
            )
        return self.sensitivity[self.find_points(false_positive_rate)]
