"""The estimate of an AUC, or of a difference of two, and its DeLong variance, in simulated binormal studies."""

from dataclasses import dataclass
from math import hypot, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from analysis.checks import Floats

STUDY_COUNT = 4000
# Up to this many specimens the AUC is too discrete to approximate, so ranks are simulated.
_MAX_RANKED_SPECIMENS = 400
# A larger class is simulated at this size and rescaled: its mean is by then close to normal.
_MAX_DRAWN_SPECIMENS = 200
# With more controls than this, a case's placement in its set is close to its placement in the population.
_MAX_SET_SIZE = 8
_CASE_STREAM, _CONTROL_STREAM, _NOISE_STREAM = range(3)


@dataclass(frozen=True)
class AucSimulation:
    """A model with a true `auc`. With `comparator_auc`, every estimate is the model's minus the comparator's.

    `correlation` is that of the two scores within a class, and `sd_ratio` the cases' SD over the controls'.
    """

    auc: float
    comparator_auc: float | None
    correlation: float
    sd_ratio: float
    seed: int

    def simulate_estimates(self, cases: int, controls: int, set_size: int | None) -> tuple[Floats, Floats]:
        """Return each study's estimate and variance. With `set_size`, a case is ranked among that many controls."""
        if set_size:
            return self._simulate_matched_sets(cases, min(set_size, _MAX_SET_SIZE))
        if cases + controls <= _MAX_RANKED_SPECIMENS:
            return self._simulate_ranks(cases, controls)
        return self._simulate_placements(cases, controls)

    @property
    def _aucs(self) -> list[float]:
        return [self.auc] if self.comparator_auc is None else [self.auc, self.comparator_auc]

    @property
    def _case_means(self) -> Floats:
        return (hypot(1, self.sd_ratio) * special.ndtri(self._aucs)).astype(np.float32)[:, None, None]

    def _draw_scores(self, stream: int, count: int) -> NDArray[Any]:
        """Shape (marker, specimen, study). A larger `count` extends a smaller one, which keeps power smooth."""
        rng = np.random.default_rng([self.seed, stream])
        scores = rng.standard_normal((count, len(self._aucs), STUDY_COUNT), np.float32).swapaxes(0, 1)
        scores[1:] = self.correlation * scores[0] + sqrt(1 - self.correlation**2) * scores[1:]
        return self._case_means + self.sd_ratio * scores if stream == _CASE_STREAM else scores

    def _simulate_ranks(self, cases: int, controls: int) -> tuple[Floats, Floats]:
        classes = self._draw_scores(_CASE_STREAM, cases), self._draw_scores(_CONTROL_STREAM, controls)
        order = np.ascontiguousarray(np.concatenate(classes, axis=1).swapaxes(1, 2)).argsort()
        is_case = order < cases
        cases_below, controls_below = (mask.cumsum(axis=2, dtype=np.int16) for mask in (is_case, ~is_case))
        wins = np.empty_like(cases_below)
        np.put_along_axis(wins, order, np.where(is_case, controls_below, cases - cases_below), axis=2)
        case_placements, control_placements = np.hsplit(_subtract_comparator(wins), [cases])
        variance = cases * case_placements.var(axis=1, ddof=1) + controls * control_placements.var(
            axis=1, ddof=1
        )
        return case_placements.mean(axis=1) / controls, variance / (cases * controls) ** 2

    def _simulate_placements(self, cases: int, controls: int) -> tuple[Floats, Floats]:
        """Placements in the population need no ranking, and keep the skewness and the variance's error."""
        case_scores = self._draw_scores(_CASE_STREAM, min(cases, _MAX_DRAWN_SPECIMENS))
        control_scores = self._draw_scores(_CONTROL_STREAM, min(controls, _MAX_DRAWN_SPECIMENS))
        case_placements = _subtract_comparator(special.ndtr(case_scores))
        control_placements = _subtract_comparator(
            special.ndtr((self._case_means - control_scores) / self.sd_ratio)
        )
        pair_count = min(case_scores.shape[1], control_scores.shape[1])
        wins = case_scores[:, :pair_count] > control_scores[:, :pair_count]
        # The variance that belongs to pairs and to neither of their members.
        residual = (
            _subtract_comparator(wins.astype(np.float32)).var()
            - case_placements.var()
            - control_placements.var()
        )
        pair_variance = max(0.0, float(residual)) / (cases * controls)
        noise = np.random.default_rng([self.seed, _NOISE_STREAM]).standard_normal(STUDY_COUNT)
        case_error, case_variance = self._rescale_mean(case_placements, cases)
        control_error, control_variance = self._rescale_mean(control_placements, controls)
        estimate = self._true_value + case_error + control_error + sqrt(pair_variance) * noise
        return estimate, case_variance + control_variance + 2 * pair_variance

    def _simulate_matched_sets(self, cases: int, set_size: int) -> tuple[Floats, Floats]:
        count = min(cases, _MAX_DRAWN_SPECIMENS // 2)
        case_scores = self._draw_scores(_CASE_STREAM, count)[:, :, None]
        control_scores = self._draw_scores(_CONTROL_STREAM, count * set_size)
        wins = case_scores > control_scores.reshape(-1, count, set_size, STUDY_COUNT)
        error, variance = self._rescale_mean(_subtract_comparator(wins.mean(axis=2)), cases)
        return self._true_value + error, variance

    @property
    def _true_value(self) -> float:
        return self.auc - (self.comparator_auc or 0)

    def _rescale_mean(self, placements: Floats, size: int) -> tuple[Floats, Floats]:
        """Return the error and estimated variance of a mean of `size` placements, from a sample that may be smaller."""
        scale = sqrt(len(placements) / size)
        variances = placements.var(axis=0, ddof=1).astype(np.float64)
        variances = scale * variances + (1 - scale) * variances.mean()
        return (placements.mean(axis=0) - self._true_value) * scale, variances / size


def _subtract_comparator[T: np.generic](values: NDArray[T]) -> NDArray[T]:
    return values[0] - values[1] if len(values) == 2 else values[0]
