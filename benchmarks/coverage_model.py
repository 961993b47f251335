"""Simulated studies whose true accuracy is known: correlated binormal scores."""

from dataclasses import dataclass
from functools import cached_property
from math import hypot, log, sqrt

import numpy as np
from scipy.special import expit, log_ndtr, logit, ndtr, ndtri

# Tied scores are rounded to this many control SDs, which leaves the controls about eleven values.
TIE_STEP = 0.5
# The fixed cut-off. It falls between two tied values, and gives a specificity of 0.894.
CUTOFF = 1.25
WEAKER_BY = 0.05
PREVALENCE = 0.01


@dataclass(frozen=True)
class Cell:
    """Controls are N(0, 1) and cases have `sd`. `auc` is the AUC before any rounding."""

    cases: int
    controls: int
    auc: float
    sd: int
    ties: bool

    def shift(self, weaker: bool = False) -> float:
        return float(ndtri(self.auc - WEAKER_BY * weaker)) * hypot(1, self.sd)

    @cached_property
    def outcome(self) -> np.ndarray:
        return np.arange(self.cases + self.controls) < self.cases

    @cached_property
    def truth(self) -> Truth:
        return Truth(self, weaker=False)

    @cached_property
    def weaker(self) -> Truth:
        return Truth(self, weaker=True)

    def risk(self, score: np.ndarray) -> np.ndarray:
        """The true risk in the population, held short of the 1 to which it would round."""
        case = (score - self.shift()) / self.sd
        if self.ties:
            ratio = _compute_log_probability(case, TIE_STEP / self.sd) - _compute_log_probability(
                score, TIE_STEP
            )
        else:
            ratio = (score**2 - case**2) / 2 - log(self.sd)
        return expit(np.minimum(logit(PREVALENCE) + ratio, 30))

    def draw(
        self, rng: np.random.Generator, scores: int = 1, subject: np.ndarray | None = None
    ) -> np.ndarray:
        """One row a score, correlated at 0.5. All are equally good, but the last of several is weaker.

        With `subject`, a score's samples from one subject are correlated at 0.7.
        """
        noise = rng.standard_normal((scores + (scores > 1), len(self.outcome)))
        if subject is not None:
            noise = sqrt(0.3) * noise + sqrt(0.7) * rng.standard_normal(noise.shape)[:, subject]
        if scores > 1:
            noise = sqrt(0.5) * (noise[1:] + noise[0])
        noise[:, : self.cases] *= self.sd
        noise[:, : self.cases] += [[self.shift(0 < i == scores - 1)] for i in range(scores)]
        return (noise / TIE_STEP).round() * TIE_STEP if self.ties else noise


def _compute_log_probability(centre: np.ndarray, width: float) -> np.ndarray:
    """That a standard normal falls in an interval, from the nearer tail for precision."""
    far, near = (log_ndtr(side * width / 2 - np.abs(centre)) for side in (-1, 1))
    return near + np.log1p(-np.exp(far - near))


class Truth:
    """The population's figures, by summing over the score's values; without ties, over a fine grid."""

    def __init__(self, cell: Cell, weaker: bool) -> None:
        step, shift = TIE_STEP if cell.ties else 1e-4, cell.shift(weaker)
        edges = np.arange(-20, 20, step) + step / 2
        specificity, sensitivity = ndtr(edges), ndtr((shift - edges) / cell.sd)
        self.auc = float(np.trapezoid(sensitivity, specificity))
        self.se98 = float(sensitivity[specificity.searchsorted(0.98)])
        within = np.linspace(0.9, 1, 100_001)
        self.partial = float(np.trapezoid(np.interp(within, specificity, sensitivity), within))
        self.sensitivity, self.specificity = float(ndtr((shift - CUTOFF) / cell.sd)), float(ndtr(CUTOFF))
        # True risks have an expected squared error equal to prevalence times the cases' mean of 1 - risk.
        self.brier = PREVALENCE * float(-np.diff(sensitivity) @ (1 - cell.risk(edges[1:] - step / 2)))
