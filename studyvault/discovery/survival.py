"""Fit a model on time and event: Chen's Cox screen and compound score, frozen with its risk groups."""

from collections.abc import Mapping

import numpy as np

from analysis.checks import Bools, Floats, Ints, NotEstimable
from analysis.discovery.scorers import Linear
from analysis.survival import compound
from analysis.survival.cox import CoxScreen, cox_screen
from analysis.survival.followup import average_subject_rows
from analysis.survival.risk_groups import risk_groups
from analysis.survival.validation import InternalValidation, internal_validation
from studyvault.discovery.covariates import Covariates
from studyvault.discovery.estimates import MAX_LISTED_INPUTS, build_series
from studyvault.discovery.features import Progress
from studyvault.discovery.frozen_model import FrozenModel
from studyvault.discovery.grouping import (
    MatchedSets,
    check_group_counts,
    get_subject_indices,
    group_specimens,
)
from studyvault.discovery.inputs import prepare_inputs
from studyvault.discovery.recipe import Recipe
from studyvault.discovery.report import Screened, SurvivalReport, TrainingGroup
from studyvault.discovery.training import build_training_set
from studyvault.errors import Refusal
from studyvault.records.measurements import Measurements

FollowUps = Mapping[str, tuple[float, bool]]
MAX_LISTED_WITHOUT_MODEL = 10
LATER_DRAW_REASON = "its subject has a specimen with a longer follow-up"


def fit_survival(
    recipe: Recipe,
    measurements: Measurements,
    covariates: Covariates | None,
    follow_up: FollowUps,
    subjects: Mapping[str, str] | None = None,
    seed: int = 0,
    progress: Progress = lambda share: None,
    *,
    matched_sets: MatchedSets | None = None,
    consume: bool = False,
) -> tuple[FrozenModel | None, SurvivalReport]:
    """Like `fitting.fit`, on each specimen's time and event. The model is None if no feature passes the screen."""
    recipe.check_outcome_type("survival")
    training_set = build_training_set(recipe, measurements, follow_up, progress, consume)
    training_set.failed.update(
        _find_later_draws(sorted(follow_up.keys() - training_set.failed.keys()), follow_up, subjects)
    )
    keys = sorted(follow_up.keys() - training_set.failed.keys())
    if not keys:
        raise Refusal("No specimen has both an outcome and usable measurements.", code="no_usable_specimens")
    inputs = prepare_inputs(recipe, training_set.features, keys, covariates, None)
    events = np.array([follow_up[key][1] for key in keys], bool)
    grouping = group_specimens(recipe, keys, events, inputs, subjects, matched_sets)
    subject = grouping.subjects if subjects else None
    time, event, x = average_subject_rows(
        np.array([follow_up[key][0] for key in keys], float), events, inputs.x, subject
    )
    groups = grouping.groups[np.unique(grouping.subjects, return_index=True)[1]]
    if is_grouped := groups.max() + 1 < len(groups):
        check_group_counts(groups, {"an event": event})
    missing = inputs.missing and inputs.missing.merge_rows(grouping.subjects)
    resample_count = max(recipe.resamples, 1)
    try:
        validation = internal_validation(
            time,
            event,
            x,
            compound.Recipe(recipe.fdr, recipe.top, weight=recipe.weight, standardise=recipe.standardise),
            n_folds=recipe.folds,
            n_resamples=resample_count,
            groups=recipe.risk_groups,
            matched_set=groups if is_grouped else None,
            missing=missing,
            rng=seed,
            tick=training_set.create_progress_callback(progress, 2 + recipe.folds + resample_count),
        )
    except NotEstimable as cause:
        raise Refusal(
            f"No estimate can be made: {cause}.", code="accuracy_not_estimable", cause=str(cause)
        ) from None
    model, screen, feature_count = validation.model, cox_screen(time, event, x), len(inputs.columns)
    columns, frozen = list(model.selected), None
    if columns:
        weights = np.divide(model.weights, model.scales)
        scorer = Linear(weights.tolist(), -float((weights * model.centres).sum()))
        frozen = training_set.freeze_model(
            inputs, columns, scorer, cutoff=None, risk_bounds=list(model.bounds)
        )
    report = SurvivalReport(
        **training_set.build_report_fields(inputs, columns, grouping.warnings),
        matched_sets=grouping.matched_set_count,
        seed=seed,
        subjects=validation.subjects,
        events=validation.events,
        apparent=validation.apparent,
        split=validation.split,
        k_fold=validation.k_fold,
        out_of_bag=validation.out_of_bag if recipe.resamples else None,
        point632_plus=validation.point632_plus if recipe.resamples else None,
        beta=model.beta,
        risk_bounds=list(model.bounds),
        groups=_count_risk_groups(risk_groups(model.predict(x), model.bounds), event) if columns else [],
        inputs=_summarise_screen(validation, screen, x, inputs.names, bool(recipe.resamples)),
        by_mz=inputs.table.mz is not None,
        minus_log10_p=build_series(inputs, -screen.log10_p[:feature_count]) if feature_count else None,
    )
    progress(1.0)
    return frozen, report


def _find_later_draws(
    keys: list[str], follow_up: FollowUps, subjects: Mapping[str, str] | None
) -> dict[str, str]:
    """Return the specimens to exclude, so that each subject counts once, from their first draw.

    Specimens that have the same follow-up as the first draw are kept, and averaged later.
    """
    subject_by_key = dict(zip(keys, get_subject_indices(keys, subjects).tolist(), strict=True))
    longest_follow_up = {
        subject_by_key[key]: follow_up[key] for key in sorted(keys, key=follow_up.__getitem__)
    }
    return {
        key: LATER_DRAW_REASON for key in keys if follow_up[key] != longest_follow_up[subject_by_key[key]]
    }


def _count_risk_groups(group: Ints, event: Bools) -> list[TrainingGroup]:
    sizes = np.bincount(group).tolist()
    return [
        TrainingGroup(subjects=size, events=int(event[group == index].sum()))
        for index, size in enumerate(sizes)
    ]


def _summarise_screen(
    validation: InternalValidation, screen: CoxScreen, x: Floats, names: list[str], is_resampled: bool
) -> list[Screened]:
    selection_shares = dict(zip(validation.model.selected, validation.selected_share, strict=True))
    ranked, betas = np.argsort(screen.log10_p, kind="stable").tolist(), screen.beta.tolist()
    listed = [column for column in ranked if column in selection_shares][:MAX_LISTED_INPUTS]
    listed = listed or ranked[:MAX_LISTED_WITHOUT_MODEL]
    return [
        Screened(
            name=names[column],
            beta=betas[column] and betas[column] * x[:, column].std(ddof=1),
            z=screen.z[column],
            p=screen.p[column],
            q=screen.q[column],
            chosen=selection_shares.get(column) if is_resampled else None,
        )
        for column in listed
    ]
