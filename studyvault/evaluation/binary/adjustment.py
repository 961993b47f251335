"""Accuracy within matched sets, or adjusted for the plan's columns."""

from typing import Any

import numpy as np

from analysis.accuracy.adjusted import adjusted_roc
from analysis.checks import Bools, Floats, NotEstimable
from studyvault.evaluation.binary.measures import build_missing_accuracy
from studyvault.evaluation.cohort import Cohort, Sample
from studyvault.evaluation.estimates import build_estimate
from studyvault.evaluation.readings import Readings
from studyvault.evaluation.results import Accuracy, AtSpecificity


def estimate_adjusted(cohort: Cohort, readings: Readings, level: float | None = None) -> Accuracy | None:
    plan = cohort.plan
    if not cohort.adjustment_columns or readings.scores is None:
        return None
    try:
        sample, adjustment = get_adjusted_sample(cohort, readings.scores[:, None], cohort.primary)
        result = adjusted_roc(
            sample.outcome,
            sample.values[:, 0],
            **adjustment,
            specificity=plan.target_specificity,
            level=level or plan.level,
            n_resamples=plan.resamples,
            rng=readings.derive_seed("adjusted"),
            subject=sample.subject,
        )
    except NotEstimable as error:
        return build_missing_accuracy("Adjusted", str(error))
    at_specificity = build_estimate(result.sensitivity, result.sensitivity_ci, result.reason, resampled=True)
    return build_missing_accuracy("Adjusted", "it is not adjusted").model_copy(
        update={
            "cases": result.cases,
            "controls": result.controls,
            "subjects": cohort.count_subjects(sample.rows),
            "auc": build_estimate(result.auc, result.auc_ci, result.reason, resampled=True),
            "sensitivity_at_specificity": AtSpecificity(**dict(at_specificity)),
        }
    )


def get_adjusted_sample(cohort: Cohort, scores: Floats, rows: Bools) -> tuple[Sample, dict[str, Any]]:
    """The rows that have every score and adjustment column, and their `strata` or `covariates` argument."""
    is_linear = bool(cohort.plan.adjust_for) and cohort.plan.adjustment == "linear"
    columns = np.column_stack([_encode_column(cohort, name, is_linear) for name in cohort.adjustment_columns])
    sample = cohort.select_sample(scores, rows & ~np.isnan(columns).any(axis=1))
    if is_linear:
        return sample, {"covariates": columns[sample.rows]}
    return sample, {"strata": np.unique(columns[sample.rows], axis=0, return_inverse=True)[1]}


def _encode_column(cohort: Cohort, name: str, is_linear: bool) -> Floats:
    """Its values for a linear model, or else a number for each level."""
    column = cohort.get_column(name)
    if column is None or (is_linear and column.numbers is None):
        raise NotEstimable(f"the manifest has no {'numeric ' * is_linear}column “{name}”")
    if is_linear and column.numbers:
        return np.array(column.numbers.values, dtype=float)
    cells = column.to_cells()
    numbers = {level: index for index, level in enumerate(sorted(set(cells) - {None}, key=str))}
    return np.array([numbers.get(cell) for cell in cells], dtype=float)
