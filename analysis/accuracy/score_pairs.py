"""The paired bootstrap of two classifiers' sensitivities. Each resample estimates its own cuts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import sqrt

import numpy as np
from numpy.typing import ArrayLike

from analysis.accuracy.cuts import draw_cut_ranks, find_weighted_cuts, get_false_positive_rate
from analysis.accuracy.inference import (
    Alternative,
    Comparison,
    compute_envelope,
    compute_percentile_interval,
    compute_z_test,
    select_p_value,
)
from analysis.accuracy.resampling import assign_resampling_units, draw_counts, draw_weights, get_block_sizes
from analysis.accuracy.sensitivity import draw_sensitivities
from analysis.accuracy.subjects import (
    compute_degrees_of_freedom,
    compute_effective_size,
    has_too_few_subjects,
    select_subjects,
)
from analysis.checks import Bools, Floats, Ints, as_subjects

# A draw costs far less than a resample, and Holm's adjustment needs the far tails.
_DRAWS_PER_RESAMPLE = 5


@dataclass(frozen=True, kw_only=True)
class SensitivityComparison(Comparison):
    """The difference of two sensitivities. It also has the attributes of `Comparison`.

    Attributes
    ----------
    first, second : float
        The two sensitivities.
    specificity : float
        The specificity of both.
    cases : int
        Number of case specimens.
    controls : int
        Number of control specimens.
    n_resamples : int
        Number of resamples.
    seed : int
        Seed that reproduces the result when passed as `rng`.
    """

    first: float
    second: float
    specificity: float
    cases: int
    controls: int
    n_resamples: int
    seed: int


class ScorePair:
    """Two rows of scores at one specificity. Weights have one row per resample and one column per specimen."""

    def __init__(self, outcome: Bools, scores: Floats, specificity: float) -> None:
        self.outcome, self.scores, self.specificity = outcome, scores, float(specificity)
        self.cases, self.controls = scores.compress(outcome, axis=1), scores.compress(~outcome, axis=1)

    def count_true_positives(
        self, cases: Floats, controls: Floats, case_weights: Ints, weights: Ints
    ) -> list[Floats]:
        """For each of the two scores, return the weight of the positive cases in each resample."""
        share = get_false_positive_rate(self.specificity)
        allowed = weights.sum(axis=1) * share.numerator / share.denominator
        return [
            _interpolate_true_positives(case_scores, control_scores, case_weights, weights, allowed)
            for case_scores, control_scores in zip(cases, controls, strict=True)
        ]

    def compute_cut_floors(self) -> Floats:
        """Return, for each of the two scores, a value below which no resample's cut falls.

        The margin is over seven standard deviations of the number of controls above a cut.
        """
        n = self.controls.shape[1]
        allowed = n * (1 - self.specificity)
        floor_index = max(0, n - int(allowed + 10 * sqrt(allowed) + 25))
        # Slightly lower, so that controls tied at the floor are still counted individually.
        return np.nextafter(
            np.partition(self.controls, floor_index, axis=1)[:, floor_index : floor_index + 1], -np.inf
        )

    def compare(
        self, alternative: Alternative, level: float, n_resamples: int, seed: int, subject: ArrayLike | None
    ) -> SensitivityComparison:
        subject = as_subjects(subject, len(self.outcome))
        m, n = self.cases.shape[1], self.controls.shape[1]
        unit_weights = (np.ones((1, count), np.int64) for count in (m, n))
        first, second = (
            float(true_positives[0]) / m
            for true_positives in self.count_true_positives(self.cases, self.controls, *unit_weights)
        )
        method = "paired bootstrap" if subject is None else "paired bootstrap by subject"
        df = compute_degrees_of_freedom(self.outcome, subject)
        test = compute_z_test(first - second, None, alternative, level, method, df)
        if not has_too_few_subjects(self.outcome, subject):
            generator = np.random.default_rng(seed)
            resampled = self._resample_sensitivities(generator, n_resamples, subject)
            differences = resampled[0] - resampled[1]
            variance = float(np.var(differences - differences[0], ddof=1))
            test = compute_z_test(first - second, variance, alternative, level, method, df)
            if variance > 0:
                test = self.widen_test(test, (first, second), resampled, subject, generator)
        return SensitivityComparison(
            **vars(test),
            first=first,
            second=second,
            specificity=self.specificity,
            cases=m,
            controls=n,
            n_resamples=n_resamples,
            seed=seed,
        )

    def widen_test(
        self,
        test: Comparison,
        estimates: tuple[float, float],
        resampled: Floats,
        subject: Ints | None,
        generator: np.random.Generator,
    ) -> Comparison:
        draws = self.draw_marginals(subject, test.level, _DRAWS_PER_RESAMPLE * resampled.shape[1], generator)
        return _widen_to_marginals(test, estimates, draws, _compute_correlation(*resampled))

    def draw_marginals(
        self, subject: Ints | None, level: float, draw_count: int, generator: np.random.Generator
    ) -> list[Floats]:
        """Return draws from each side's own confidence distribution."""
        draws, control_subject = [], select_subjects(subject, ~self.outcome)
        for score, controls in zip(self.scores, self.controls, strict=True):
            ranks = draw_cut_ranks(controls, control_subject, self.specificity, draw_count, generator)
            draws.append(
                draw_sensitivities(self.outcome, score, subject, ranks, level, generator, interpolate=True)
            )
        return draws

    def _resample_sensitivities(
        self, generator: np.random.Generator, n_resamples: int, subject: Ints | None
    ) -> Floats:
        if subject is None:
            # Controls below both floors are merged into one column. Sorting removes the effect of row order.
            floors = self.compute_cut_floors()
            high = self.controls.compress((self.controls > floors).any(axis=0), axis=1)
            cases = self.cases.take(np.lexsort(self.cases), axis=1)
            controls = np.hstack([high[:, np.lexsort(high)], floors])
            blocks = self._draw_row_weights(generator, high.shape[1], n_resamples)
        else:
            cases, controls = self.cases, self.controls
            blocks = (
                (weights[:, self.outcome], weights[:, ~self.outcome])
                for weights in draw_weights(
                    generator, *assign_resampling_units(self.outcome, subject), n_resamples
                )
            )
        return np.hstack(
            [self.count_true_positives(cases, controls, *block) / block[0].sum(axis=1) for block in blocks]
        )

    def _draw_row_weights(
        self, generator: np.random.Generator, high: int, n_resamples: int
    ) -> Iterator[tuple[Ints, Ints]]:
        m, n = self.cases.shape[1], self.controls.shape[1]
        for block in get_block_sizes(n_resamples, m + high):
            high_counts = generator.binomial(n, high / n, block)
            controls = np.column_stack([draw_counts(generator, high, high_counts), n - high_counts])
            yield draw_counts(generator, m, np.full(block, m)), controls


class CallsAndScore(ScorePair):
    """The first row holds calls, as 0 and 1. Their false positives set the number allowed to the score."""

    def count_true_positives(
        self, cases: Floats, controls: Floats, case_weights: Ints, weights: Ints
    ) -> list[Floats]:
        allowed = weights @ (controls[0] > 0)
        return [
            case_weights @ cases[0],
            _interpolate_true_positives(cases[1], controls[1], case_weights, weights, allowed),
        ]

    def draw_marginals(
        self, subject: Ints | None, level: float, draw_count: int, generator: np.random.Generator
    ) -> list[Floats]:
        """The matched cut's rank varies only through the controls on which the calls and the score disagree."""
        positive, controls = self.controls[0] > 0, self.controls[1]
        positive_count = int(positive.sum())
        cut = np.append(np.sort(controls)[::-1], -np.inf)[positive_count]
        design_effect = len(controls) / compute_effective_size(
            positive, select_subjects(subject, ~self.outcome)
        )
        discordant = generator.gamma((controls[positive] <= cut).sum() / design_effect + 0.5, size=draw_count)
        shifts = generator.poisson(discordant) - generator.poisson(discordant)
        ranks = (
            positive_count
            + np.rint(design_effect * shifts).astype(np.int64)
            + generator.integers(2, size=draw_count)
        )
        share, size = (
            self.cases[0].mean(),
            compute_effective_size(self.cases[0], select_subjects(subject, self.outcome)),
        )
        return [
            generator.beta(share * size + 0.5, (1 - share) * size + 0.5, draw_count),
            draw_sensitivities(
                self.outcome, self.scores[1], subject, ranks, level, generator, interpolate=True
            ),
        ]

    def compute_cut_floors(self) -> Floats:
        return np.array([[0], super().compute_cut_floors()[1]])


def _compute_correlation(first: Floats, second: Floats) -> float:
    return float(np.corrcoef(first, second)[0, 1]) if np.ptp(first) and np.ptp(second) else 0.0


def _widen_to_marginals(
    test: Comparison, estimates: tuple[float, float], draws: list[Floats], correlation: float
) -> Comparison:
    """Combine `test` with MOVER on the two marginal distributions: take the larger p and the envelope interval.

    A bootstrap never places a cut above the highest control, so alone it rejects up to 29% of equal pairs.
    """
    assert test.p is not None and test.ci is not None
    first, second = (np.sort(values) - estimate for values, estimate in zip(draws, estimates, strict=True))
    # Index i pairs the first side's limit at tail area i / n with the second side's opposite limit.
    second = -second[::-1]
    margin = np.sqrt((first**2 + second**2 - 2 * correlation * first * second).clip(0))
    limits = estimates[0] - estimates[1] + np.sign(first + second) * margin
    p = select_p_value(float(np.mean(limits <= 0)), float(np.mean(limits >= 0)), test.alternative)
    low, high = compute_envelope(test.ci, compute_percentile_interval(limits, test.level))
    return replace(test, p=max(test.p, p), ci=(max(-1.0, low), min(1.0, high)))


def _interpolate_true_positives(
    cases: Floats, controls: Floats, case_weights: Ints, control_weights: Ints, allowed: Floats | Ints
) -> Floats:
    """Return each resample's weight of positive cases at exactly `allowed` false positives, interpolated along a tie."""
    cuts = find_weighted_cuts(controls, control_weights, allowed.astype(np.int64))[:, None]
    remainder = allowed - _sum_masked_weights(control_weights, controls > cuts)
    tie_share = remainder / np.maximum(1, _sum_masked_weights(control_weights, controls == cuts))
    return _sum_masked_weights(case_weights, cases > cuts) + tie_share * _sum_masked_weights(
        case_weights, cases == cuts
    )


def _sum_masked_weights(weights: Ints, mask: Bools) -> Floats:
    return np.einsum("ij,ij->i", weights, mask)
