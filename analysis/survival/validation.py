"""Internal validation of the compound score, with the screen repeated inside every resample."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from analysis.checks import (
    Floats,
    Ints,
    NotEstimable,
    Rng,
    as_labels,
    as_matrix,
    as_proportion,
    as_seed,
    as_subjects,
)
from analysis.discovery.missing import MissingValues
from analysis.discovery.resampling import (
    Split,
    build_folds,
    compute_metric_values,
    count_failures,
    draw_bootstrap_splits,
    draw_split,
    point632_plus,
    score_held_out,
)
from analysis.survival.compound import CompoundModel, Recipe, compound_score
from analysis.survival.concordance import concordance
from analysis.survival.followup import as_survival, average_subject_rows

MIN_EVENTS = 4


@dataclass(frozen=True)
class HeldOutC:
    """`c` is the mean of `values`, one for each of the `splits` whose held-out part has a comparable pair.

    In `no_model` of the splits the screen kept nothing, which counts as 0.5. `failed` counts the held-out
    subjects, over all splits, that lack too many of their model's inputs.
    """

    #: Mean held-out Harrell's C.
    c: float | None
    #: C in each split that has a comparable pair.
    values: tuple[float, ...]
    #: Number of splits.
    splits: int
    #: Number of splits that selected no feature.
    no_model: int
    #: Why `c` is None, if it is.
    reason: str | None
    #: Number of held-out subjects that could not be scored.
    failed: int = 0


@dataclass(frozen=True)
class InternalValidation:
    """Internal estimates of a compound score's concordance index.

    Attributes
    ----------
    model : CompoundModel
        The model fitted on all subjects.
    apparent : float or None
        Its C on those same subjects, which is optimistic.
    split, k_fold, out_of_bag : HeldOutC
        Held-out C by one split, by cross-validation and by the bootstrap.
    point632_plus : float or None
        The .632+ estimate. Report `out_of_bag` beside it.
    selected_share : tuple of float
        For each of the model's features, the fraction of bootstrap resamples that selected it.
    subjects : int
        Number of subjects.
    events : int
        Number of subjects with an event.
    seed : int
        Seed that reproduces the result when passed as `rng`.
    reason : str or None
        Why a value is None, if one is.
    """

    model: CompoundModel
    apparent: float | None
    split: HeldOutC
    k_fold: HeldOutC
    out_of_bag: HeldOutC
    point632_plus: float | None
    selected_share: tuple[float, ...]
    subjects: int
    events: int
    seed: int
    reason: str | None


def internal_validation(
    time: ArrayLike,
    event: ArrayLike,
    features: ArrayLike,
    recipe: Recipe | None = None,
    *,
    training_fraction: float = 0.5,
    n_folds: int = 5,
    n_resamples: int = 200,
    groups: int = 3,
    subject: ArrayLike | None = None,
    matched_set: ArrayLike | None = None,
    missing: MissingValues | None = None,
    rng: Rng = None,
    tick: Callable[[], None] = lambda: None,
) -> InternalValidation:
    """Estimate a compound score's Harrell's C by one split, by cross-validation and by the .632+ bootstrap.

    Each split is stratified by event, and repeats the screen. A split that selects no feature counts as 0.5.
    Below, m is the number of subjects, which are in sorted order.

    Parameters
    ----------
    time : array_like of shape (n,)
        Follow-up times, finite and non-negative.
    event : array_like of bool, shape (n,)
        True where follow-up ended in the event, and false where it was censored.
    features : array_like of shape (n, p)
        Finite values, with one row per specimen and one column per feature.
    recipe : Recipe, optional
        Options of the screen and the weights. By default, ``Recipe()``.
    training_fraction : float, default 0.5
        Fraction of the subjects, in (0, 1), on which the single split trains.
    n_folds : int, default 5
        Number of folds, at least 2.
    n_resamples : int, default 200
        Number of bootstrap resamples, at least 1.
    groups : int, default 3
        Number of risk groups of the final model.
    subject : array_like of shape (n,), optional
        Subject labels. A subject's rows are averaged first, so no subject is on both sides of a split.
    matched_set : array_like of shape (m,), optional
        Matched-set labels. No set is on both sides of a split.
    missing : MissingValues, optional
        The imputed cells, with m rows. A held-out subject that lacks too many inputs is not scored.
    rng : int or numpy.random.Generator, optional
        Seed or generator of the random draws.
    tick : callable, optional
        Called after each of the 1 + `n_folds` + `n_resamples` fits. It may raise to cancel.

    Returns
    -------
    InternalValidation
        The final `model` and the estimates of its C.

    Raises
    ------
    NotEstimable
        If fewer than four subjects have an event.

    References
    ----------
    .. [1] Chen (2009). Analysis of MALDI-TOF data.
    .. [2] Efron and Tibshirani (1997). Improvements on cross-validation: the .632+ bootstrap method. Journal
       of the American Statistical Association.
    """
    times, events = as_survival(time, event)
    x = as_matrix(features, "a feature", len(times))
    times, events, x = average_subject_rows(times, events, x, as_subjects(subject, len(times)))
    as_proportion(training_fraction, "training_fraction")
    if n_folds < 2:
        raise ValueError(f"n_folds must be at least 2, got {n_folds}")
    if n_resamples < 1:
        raise ValueError(f"n_resamples must be at least 1, got {n_resamples}")
    if events.sum() < MIN_EVENTS:
        raise NotEstimable(f"internal validation needs at least {MIN_EVENTS} subjects with an event")
    generator = np.random.default_rng(seed := as_seed(rng))
    # Censored subjects form a stratum only if there are enough of them for every fold.
    sets = np.arange(len(times)) if matched_set is None else as_labels(matched_set, "matched_set", len(times))
    strata = events if len(np.unique(sets[~events])) >= n_folds else np.ones_like(events)

    def predict_rows(fit: CompoundModel, rows: Ints) -> Floats:
        if not fit.selected:
            return np.zeros(len(rows))
        failed = missing.find_failures(rows, np.array(fit.selected)) if missing else False
        return np.where(failed, np.nan, fit.predict(x[rows]))

    def compute_harrell_c(rows: Ints, scores: Floats) -> float:
        result = concordance(times[rows], events[rows], scores)
        if result.c is None:
            raise NotEstimable(result.reason)
        return result.c

    def validate_splits(splits: list[Split]) -> tuple[HeldOutC, list[CompoundModel]]:
        models: list[CompoundModel] = []

        def learn(train: Ints) -> Callable[[Ints], Floats]:
            models.append(fit := compound_score(times[train], events[train], x[train], recipe))
            return lambda rows: predict_rows(fit, rows)

        values = tuple(
            compute_metric_values(compute_harrell_c, results := score_held_out(learn, splits, tick))
        )
        c, reason = (
            (float(np.mean(values)), None) if values else (None, "no held-out part has a comparable pair")
        )
        no_model = sum(not fitted.selected for fitted in models)
        return HeldOutC(c, values, len(splits), no_model, reason, count_failures(results)), models

    model = compound_score(times, events, x, recipe, groups=groups)
    scored = ~np.isnan(scores := predict_rows(model, np.arange(len(times))))
    apparent = concordance(times[scored], events[scored], scores[scored]) if model.selected else None
    split, _ = validate_splits([draw_split(strata, sets, training_fraction, generator)])
    k_fold, _ = validate_splits(build_folds(strata, sets, count=n_folds, rng=generator))
    out_of_bag, models = validate_splits(
        draw_bootstrap_splits(strata, sets, count=n_resamples, rng=generator)
    )
    selection_counts = np.bincount(
        [column for fitted in models for column in fitted.selected], minlength=x.shape[1]
    )
    c = apparent.c if apparent else None
    return InternalValidation(
        model=model,
        apparent=c,
        split=split,
        k_fold=k_fold,
        out_of_bag=out_of_bag,
        point632_plus=None if c is None or out_of_bag.c is None else point632_plus(c, out_of_bag.c),
        selected_share=tuple((selection_counts[list(model.selected)] / n_resamples).tolist()),
        subjects=len(times),
        events=int(events.sum()),
        seed=seed,
        reason=model.reason if apparent is None else apparent.reason if c is None else out_of_bag.reason,
    )
