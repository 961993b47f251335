"""The outer cross-validation loop, which evaluates all of `fit_panel` on held-out subjects."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from analysis.accuracy.auc import auc
from analysis.checks import Bools, Floats, Ints, Rng
from analysis.discovery.panel import Method, Panel, fit_panel
from analysis.discovery.resampling import (
    HeldOut,
    Split,
    compute_metric_values,
    count_failures,
    score_held_out,
)
from analysis.discovery.training import TrainingData


@dataclass(frozen=True)
class Performance:
    """`auc` is the mean of `aucs`, one for each split with both classes, or None if there is no such split.

    The counts are of calls by each split's own cut-off, so a row held out twice counts twice. `failed` counts
    the rows that lack too many of their model's inputs, and those are in no other figure.
    """

    auc: float | None
    aucs: list[float]
    cases: int
    cases_called: int
    controls: int
    controls_cleared: int
    failed: int = 0


def cross_validate_panel(
    method: Method,
    data: TrainingData,
    splits: Sequence[Split],
    rng: Rng = None,
    on_fold: Callable[[], None] = lambda: None,
) -> tuple[list[HeldOut], list[Panel]]:
    """Return each split's held-out scores less its cut-off, so that above 0 is a call, and the fitted panels."""
    generator, panels = np.random.default_rng(rng), []

    def learn(train: Ints) -> Callable[[Ints], Floats]:
        panels.append(panel := fit_panel(method, data.take(train), generator, on_fold))
        return lambda rows: panel.get_margins(data.take(rows))

    return score_held_out(learn, splits), panels


def summarise_performance(outcome: Bools, results: Sequence[HeldOut]) -> Performance:
    aucs = compute_metric_values(lambda rows, scores: auc(outcome[rows], scores), results)
    counts = np.zeros(4, np.int64)
    for result in results:
        if result.scores is not None:
            scored = ~np.isnan(result.scores)
            case, called = outcome[result.split.test[scored]], result.scores[scored] > 0
            counts += np.sum([case, case & called, ~case, ~case & ~called], axis=1)
    totals = [*counts.tolist(), count_failures(results)]
    return Performance(float(np.mean(aucs)) if aucs else None, aucs, *totals)
