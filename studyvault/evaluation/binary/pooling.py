"""The Step 3 model on the markers of all teams."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from analysis.accuracy.auc import auc
from analysis.accuracy.sensitivity import sensitivity_at_specificity
from analysis.checks import Bools, Floats, Ints
from analysis.pooled.model import fit_pooled_logistic, log_transform_markers
from studyvault.evaluation.cohort import Cohort
from studyvault.evaluation.entrant import Entrant
from studyvault.evaluation.readings import Readings, align_values, rank_values
from studyvault.evaluation.results import POOLED, HeldOut, Pooled, PooledFit, PooledMarker
from studyvault.records.plan_fields import Measure

MAX_MISSING_SHARE = 0.2


def fit_pooled_model(
    cohort: Cohort, entrants: Sequence[Entrant], comparator: Readings | None, validation: Bools, seed: int
) -> tuple[Pooled, list[Readings]]:
    """The model, and its apparent scores in each window. `validation` marks the rows that Step 2 predicts."""
    plan, rows = cohort.plan, cohort.cases | cohort.primary_controls
    if not (cohort.cases.any() and cohort.primary_controls.any()):
        return Pooled(reason="it needs both cases and controls"), []
    markers = _collect_markers(cohort, entrants)
    sparse = [name for name, values in markers.items() if _is_sparse(cohort, values, rows)]
    # A Step 2 lock needs no training rows, so its markers are judged by the rows that it had to cover.
    step2_markers = _collect_markers(cohort, [entrant for entrant in entrants if entrant.step == 2])
    validation_only = [
        name
        for name in sparse
        if cohort.estimators.pools_validation_markers
        and name in step2_markers
        and not _is_sparse(cohort, step2_markers[name], validation)
    ]
    markers |= {name: step2_markers[name] for name in validation_only}
    sparse = [name for name in sparse if name not in validation_only]
    names = [name for name in markers if name not in sparse]
    if not names:
        return Pooled(too_sparse=sparse, reason="no team gave enough marker values"), []
    features, shifts = log_transform_markers(np.column_stack([markers[name][rows] for name in names]))
    model = fit_pooled_logistic(
        cohort.cases[rows],
        features,
        windows=[cases[rows] for cases in cohort.windows.values()],
        subjects=_label_clusters(cohort)[rows].tolist(),
        max_markers=plan.pooled_markers,
        n_folds=plan.pooled_folds,
        seed=seed,
    )
    pooled = Pooled(candidates=names, too_sparse=sparse, validation_only=validation_only)
    if not model.selected:
        return pooled.model_copy(update={"reason": "no marker lowers the AIC"}), []
    covers_training = not any(names[index] in validation_only for index in model.selected)

    comparator_scores = None if comparator is None or comparator.scores is None else comparator.scores[rows]
    fits, apparent = [], []
    for (label, cases), fit in zip(cohort.windows.items(), model.windows, strict=True):
        measures: list[Measure] = ["auc", "sensitivity_at_specificity"]
        fits.append(
            PooledFit(
                window=label,
                coefficients=None if fit.coefficients is None else fit.coefficients.tolist(),
                separated=fit.separated,
                reason=fit.reason,
                held_out=[
                    _cross_validate_measure(cohort, item, model.folds, fit.held_out, comparator_scores)
                    for item in measures
                ],
            )
        )
        scores = np.full(len(rows), np.nan)
        scores[rows] = fit.apparent
        due = (cases | cohort.primary_controls) & (covers_training | validation | ~np.isnan(scores))
        apparent.append(Readings(POOLED, seed, due, scores, None, rows))
    selected = [
        PooledMarker(
            name=names[index],
            shift=None if np.isnan(shifts[index]) else shifts[index],
            folds=sum(index in chosen for chosen in model.selected_in_folds),
        )
        for index in model.selected
    ]
    return pooled.model_copy(update={"selected": selected, "fits": fits}), apparent


def _is_sparse(cohort: Cohort, values: Floats, rows: Bools) -> bool:
    """Test each class apart, or a marker that most cases lack would pass on the strength of the controls."""
    classes = cohort.cases & rows, cohort.primary_controls & rows
    return any(not item.any() or np.isnan(values[item]).mean() > MAX_MISSING_SHARE for item in classes)


def _label_clusters(cohort: Cohort) -> np.ndarray:
    """Each row's cluster by its first subject's pseudonym, since folds are drawn by a hash of the label."""
    _, first_rows, cluster = np.unique(cohort.clusters, return_index=True, return_inverse=True)
    return np.array(cohort.manifest.subjects)[first_rows[cluster]]


def _collect_markers(cohort: Cohort, entrants: Sequence[Entrant]) -> dict[str, Floats]:
    """Each `team:marker` from the lock that has most of its values, and of equals the earliest."""
    most_complete: dict[str, Floats] = {}
    for entrant in sorted(entrants, key=lambda entrant: (entrant.step, not entrant.primary, entrant.id)):
        positions = cohort.get_positions(entrant.specimens)
        for marker, measured in entrant.predictions.markers.items():
            values, name = np.full(len(positions), np.nan), f"{entrant.team}:{marker}"
            with suppress(ValueError):
                values = rank_values(align_values(measured, positions), cohort.plan)
            # A limit just under a measured 0 must not make the column count as having negative values.
            values[np.abs(values) < np.finfo(float).tiny] = 0
            if name not in most_complete or np.isnan(values).sum() < np.isnan(most_complete[name]).sum():
                most_complete[name] = values
    return dict(sorted(most_complete.items()))


def _cross_validate_measure(
    cohort: Cohort, measure: Measure, folds: Ints, scores: Floats, comparator_scores: Floats | None
) -> HeldOut:
    outcome = cohort.cases[cohort.cases | cohort.primary_controls]

    def measure_folds(values: Floats, *others: Floats) -> list[float]:
        known = ~np.isnan([values, *others]).any(axis=0)
        parts = [known & (folds == fold) for fold in range(cohort.plan.pooled_folds)]
        return [
            auc(outcome[part], values[part])
            if measure == "auc"
            else sensitivity_at_specificity(
                outcome[part], values[part], cohort.plan.target_specificity
            ).sensitivity
            for part in parts
            if outcome[part].any() and not outcome[part].all()
        ]

    own = measure_folds(scores)
    paired, other = (
        ([], [])
        if comparator_scores is None
        else (measure_folds(scores, comparator_scores), measure_folds(comparator_scores, scores))
    )
    value, paired_mean, comparator_mean = (
        float(np.mean(fold_values)) if fold_values else None for fold_values in (own, paired, other)
    )
    return HeldOut(
        measure=measure, folds=len(own), value=value, paired=paired_mean, comparator=comparator_mean
    )
