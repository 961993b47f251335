"""Derives calls from scores, and checks that a model's formula reproduces its predictions."""

import operator
from collections.abc import Mapping

import numpy as np

from analysis.serial.history import find_previous_draws
from studyvault.protocol.formula import Formula
from studyvault.records.base import Measured
from studyvault.records.model import Operator, Predictions
lazy from studyvault.evaluation.cutoffs import compute_calls

_COMPARISONS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
# Relative tolerance for a reproduced score, since teams round scores when they save them.
TOLERANCE = 1e-4


def apply_cutoff(scores: Measured, relation: Operator, cutoff: float) -> list[bool | None]:
    """Return each score's call: None if it is missing, or censored and possibly on either side of `cutoff`."""
    return [None if np.isnan(call) else bool(call) for call in compute_calls(scores, relation, cutoff)]


def list_unreproduced_codes(
    predictions: Predictions, outputs: Mapping[str, np.ndarray] | None = None
) -> list[str]:
    """Return the codes whose score or call differs from `outputs`, which by default are the formula's.

    A censored marker counts as its limit.
    """
    model, row_count = predictions.model, len(predictions.codes)
    if outputs is None:
        formula, histories = Formula(model.formula), predictions.histories
        previous = find_previous_draws(histories.series, histories.draws) if histories else None
        outputs = formula.evaluate(
            {name: np.array(predictions.markers[name].values, float) for name in formula.inputs},
            row_count,
            previous,
        )
    all_missing = np.full(row_count, np.nan)
    score, call = outputs.get("score", all_missing), outputs.get("call", all_missing)
    if "call" not in outputs and model.cutoff is not None:
        call = np.where(np.isnan(score), np.nan, _COMPARISONS[model.operator](score, model.cutoff))

    is_reproduced = np.ones(row_count, bool)
    if predictions.scores:
        submitted_scores = np.array(predictions.scores.values, float)
        median_magnitude = (
            np.nanmedian(np.abs(submitted_scores)) if not np.isnan(submitted_scores).all() else 0
        )
        is_reproduced &= np.isclose(
            score, submitted_scores, rtol=TOLERANCE, atol=TOLERANCE * median_magnitude
        )
    if predictions.calls:
        is_reproduced &= call == np.array(predictions.calls, float)
    return [
        code
        for code, failed, matches in zip(predictions.codes, predictions.failed, is_reproduced, strict=True)
        if not (matches or failed)
    ]
