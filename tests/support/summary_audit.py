"""Finds the specimens whose outcome a team could deduce from the summary, its predictions and the case count."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from studyvault.evaluation import Summary, blind_safe_summary
from tests.support.scoring import build_entrant, build_manifest, score_study

ATTEMPT_COUNT = 80


@dataclass(frozen=True)
class Submission:
    """The `scores` ascend, with NaN for a failed assay. The team knows the outcomes of the `training` rows."""

    scores: np.ndarray
    calls: np.ndarray
    training: np.ndarray
    summarise: Callable[..., Summary] = blind_safe_summary

    def build_summary(self, cases: np.ndarray) -> Summary:
        calls = [
            None if np.isnan(score) else call for score, call in zip(self.scores, self.calls, strict=True)
        ]
        results = score_study(
            build_manifest(np.where(cases, "C", "K")),
            build_entrant("a", self.scores, calls),
            training=np.flatnonzero(self.training).tolist(),
            resamples=200,
        )
        return self.summarise([results])

    def compute_statistics(self, cases: np.ndarray) -> np.ndarray:
        """For each row of `cases`: true positives, the AUC, the rank of the 98% cut and the AUC's scaled error."""
        is_scored = ~np.isnan(self.scores)
        cases = cases[:, is_scored]
        controls_from_top = np.cumsum(~cases[:, ::-1], axis=1)
        cut_ranks = (controls_from_top <= controls_from_top[:, -1:] // 50).sum(axis=1)
        variance = np.zeros(len(cases))
        for group, others_passed in ((cases, np.cumsum(~cases, axis=1)), (~cases, np.cumsum(cases, axis=1))):
            placements = others_passed / others_passed[:, -1:]
            variance += placements.var(axis=1, where=group) / group.sum(axis=1)
        auc = 1 - placements.mean(axis=1, where=~cases)
        true_counts = cases[:, self.calls[is_scored]].sum(axis=1)
        return np.column_stack([true_counts, 100 * auc, cut_ranks, 400 * np.sqrt(variance)])


def list_determined_rows(submission: Submission, cases: np.ndarray, rng: np.random.Generator) -> list[int]:
    """Return the hidden rows for which a search finds no other outcomes, with that row changed, and one summary.

    The search can miss such outcomes, so this overstates what a team can deduce.
    """
    summary, statistics = submission.build_summary(cases), submission.compute_statistics(cases[None])[0]
    is_free, determined_rows = submission.training.copy(), []
    for row in np.argsort(-abs(np.arange(len(cases)) - len(cases) / 2)):
        for attempt in range(0 if is_free[row] else ATTEMPT_COUNT):
            jitter = rng.integers([-2, -6, -3, 0], [3, 3, 4, 1]) * (rng.random(4) < min(attempt / 8, 0.5))
            candidate = _search_outcomes(submission, cases, row, statistics + jitter, rng)
            if submission.build_summary(candidate) == summary:
                is_free |= candidate != cases
                break
        if not is_free[row]:
            determined_rows.append(int(row))
    return determined_rows


def _search_outcomes(submission, cases, row, goal, rng):
    """Change `row`, shuffle some others, and then swap pairs of outcomes until the statistics are near `goal`."""
    current, is_movable = cases.copy(), ~submission.training & (np.arange(len(cases)) != row)
    current[[row, rng.choice(np.flatnonzero(is_movable & (cases != cases[row])))]] ^= True
    shuffled = np.flatnonzero(is_movable & (rng.random(len(cases)) < rng.random()))
    current[shuffled] = rng.permutation(current[shuffled])
    # The summary may not depend on a statistic, so each is sometimes ignored.
    weights = rng.random(4) < [0.9, 0.9, 0.6, 0.5]
    for _ in range(60):
        candidates = np.tile(current, (100, 1))
        for side in (current, ~current):
            candidates[np.arange(1, 100), rng.choice(np.flatnonzero(is_movable & side), 99)] ^= True
        distances = abs(submission.compute_statistics(candidates) - goal) @ weights
        current = candidates[distances.argmin()]
        if distances.min() < 0.2:
            break
    return current


def simulate_submission(rng, case_count, control_count, shift, training_share=0.0, failure_count=0, **fields):
    """Return an honest team's submission, with a cut-off at a true specificity of 95%, and the outcomes."""
    cases = np.arange(case_count + control_count) < case_count
    scores = rng.normal(shift * cases)
    order = np.argsort(scores)
    scores, cases = scores[order], cases[order]
    calls = scores > 1.645
    scores[rng.choice(len(cases), failure_count, replace=False)] = np.nan
    return Submission(scores, calls, rng.random(len(cases)) < training_share, **fields), cases
