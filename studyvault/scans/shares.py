"""The share of each class that a group of subjects holds."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np

from studyvault.display.numbers import format_count

# A feature that the group shifts completely gets an AUC of 0.5 plus half the difference: here 0.6.
SERIOUS_DIFFERENCE = Fraction(1, 5)


@dataclass(frozen=True)
class ClassShares:
    group: str
    cases: int
    total_cases: int
    controls: int
    total_controls: int

    @classmethod
    def count_members(cls, group: str, outcome: np.ndarray, is_member: np.ndarray) -> Self:
        cases, controls = is_member[outcome], is_member[~outcome]
        return cls(group, int(cases.sum()), len(cases), int(controls.sum()), len(controls))

    @property
    def difference(self) -> Fraction:
        return abs(Fraction(self.cases, self.total_cases) - Fraction(self.controls, self.total_controls))

    def __str__(self) -> str:
        return (
            f"{self.cases:,} of {self.total_cases:,} cases ({self.cases / self.total_cases:.0%}) and "
            f"{self.controls:,} of {self.total_controls:,} controls ({self.controls / self.total_controls:.0%}) "
            f"are in {self.group}, a difference of {format_count(round(100 * self.difference), 'percentage point')}"
        )
