"""Fit a model on a binary outcome, and return it frozen with its report."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from analysis.accuracy.cuts import get_false_positive_rate
from analysis.bias.batches import batch_tests
from analysis.checks import Bools, NotEstimable, as_booleans
from analysis.discovery.panel import Method, fit_panel
from analysis.discovery.training import TrainingData
from studyvault.discovery.covariates import Covariates
from studyvault.discovery.estimates import compute_estimates, compute_profiles, draw_splits, summarise_inputs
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
from studyvault.discovery.report import RunReport, Tuning
from studyvault.discovery.training import build_training_set
from studyvault.display.numbers import format_share
from studyvault.errors import Refusal
from studyvault.loading.separation import describe_separating_features
from studyvault.records.measurements import Measurements

MIN_SUBJECTS_PER_CLASS = 5
NO_BATCH = "(none given)"


def fit(
    recipe: Recipe,
    measurements: Measurements,
    covariates: Covariates | None,
    outcomes: Mapping[str, bool],
    subjects: Mapping[str, str] | None = None,
    batches: Mapping[str, str | None] | None = None,
    seed: int = 0,
    progress: Progress = lambda share: None,
    *,
    matched_sets: MatchedSets | None = None,
    consume: bool = False,
) -> tuple[FrozenModel, RunReport]:
    """Fit `recipe` on the specimens in `outcomes` (true for a case). No other specimen affects the result.

    Every mapping is keyed by the keys of `measurements`. Every split keeps each of the `subjects` and
    `matched_sets` together. `progress` receives the completed fraction, and may raise to cancel. The same
    arguments give the same result. With `consume`, `measurements.values` is discarded to free its memory.
    """
    recipe.check_outcome_type("binary")
    if recipe.model == "peb":
        raise ValueError("recipe.model is 'peb', which needs histories: call fit_serial")
    training_set = build_training_set(recipe, measurements, outcomes, progress, consume)
    features, keys = training_set.features, sorted(outcomes.keys() - training_set.failed.keys())
    outcome = as_booleans([outcomes[key] for key in keys], "outcome")
    _check_subject_counts(keys, outcome, subjects)
    batch_by_key = {key: batches.get(key) or NO_BATCH for key in keys} if batches else None
    batch_labels = list(batch_by_key.values()) if batch_by_key else None
    mixed_batch_count = (
        len(batch_tests(outcome, np.zeros(len(keys)), batch_labels).batches) if batch_labels else 0
    )
    if recipe.selection == "batches" and mixed_batch_count < 2:
        raise Refusal(
            "Ranking across batches needs two batches that each hold two cases and two controls.",
            code="too_few_batches",
        )

    inputs = prepare_inputs(recipe, features, keys, covariates, batch_by_key)
    grouping = group_specimens(recipe, keys, outcome, inputs, subjects, matched_sets)
    check_group_counts(grouping.groups, {"a case": outcome, "a control": ~outcome})
    data = TrainingData(
        outcome,
        inputs.x,
        grouping.groups,
        None if batch_labels is None else np.unique(batch_labels, return_inverse=True)[1],
        covariates=inputs.x.shape[1] - len(inputs.columns),
        points=inputs.columns if features.table.spectra else None,
        missing=inputs.missing,
    )
    method = Method(
        recipe.selection if len(inputs.columns) else "none",
        recipe.model,
        most_features=recipe.most_features,
        folds=recipe.folds,
        specificity=recipe.target_specificity,
        scale=recipe.scale,
        trees=recipe.trees,
        covariate_share=recipe.covariate_share,
    )
    splits = draw_splits(recipe, data, batch_labels, seed)
    tick = training_set.create_progress_callback(progress, (len(splits) + 2) * recipe.folds)
    try:
        final_panel = fit_panel(method, data, np.random.default_rng([seed, 3]), tick)
    except NotEstimable as cause:
        raise Refusal(f"No model: {cause}.", code="model_not_estimable", cause=str(cause)) from None
    if not len(final_panel.columns):
        raise Refusal(
            "No model: no feature was selected. Try another ranking or model.", code="no_feature_selected"
        )
    estimates, panels = compute_estimates(method, data, final_panel, splits, seed, tick)
    columns = final_panel.columns.tolist()
    input_summaries = summarise_inputs(data, inputs.names, final_panel, panels)
    separation_warnings = describe_separating_features(features.table, outcomes)
    report_fields = training_set.build_report_fields(
        inputs,
        columns,
        [*grouping.warnings, *_list_warnings(recipe, outcome, batch_labels), *separation_warnings],
    )
    profiles = (
        compute_profiles(data, inputs, grouping.subjects, recipe.scale, seed) if data.feature_count else None
    )
    report = RunReport(
        **report_fields,
        seed=seed,
        cases=int(outcome.sum()),
        controls=int((~outcome).sum()),
        subjects=int(grouping.subjects.max()) + 1,
        matched_sets=grouping.matched_set_count,
        estimates=estimates,
        tuning=Tuning(
            sizes=final_panel.sizes,
            settings=list(method.settings),
            auc=final_panel.tuning.tolist(),
            size=final_panel.size,
            setting=final_panel.setting,
        ),
        cutoff=final_panel.cutoff,
        specificity_bound=final_panel.specificity_bound,
        inputs=input_summaries,
        profiles=profiles,
    )
    progress(1.0)
    return training_set.freeze_model(inputs, columns, final_panel.scorer, cutoff=final_panel.cutoff), report


def _check_subject_counts(keys: list[str], outcome: Bools, subjects: Mapping[str, str] | None) -> None:
    subject_indices = get_subject_indices(keys, subjects)
    cases, controls = len(set(subject_indices[outcome])), len(set(subject_indices[~outcome]))
    if min(cases, controls) < MIN_SUBJECTS_PER_CLASS:
        raise Refusal(
            f"Nested cross-validation needs {MIN_SUBJECTS_PER_CLASS} subjects of each class with usable "
            f"measurements. Cases: {cases:,}. Controls: {controls:,}.",
            code="too_few_subjects",
            min_count=MIN_SUBJECTS_PER_CLASS,
            cases=cases,
            controls=controls,
        )


def _list_warnings(recipe: Recipe, outcome: Bools, batch_labels: Sequence[str] | None) -> Iterator[str]:
    if batch_labels and len(set(batch_labels)) > 1:
        class_counts = Counter(name for name, _ in set(zip(batch_labels, outcome.tolist(), strict=True)))
        if max(class_counts.values()) == 1:
            yield "No batch holds both cases and controls, so no figure here can tell disease from batch."
    if (controls := int((~outcome).sum())) * get_false_positive_rate(recipe.target_specificity) < 1:
        yield (
            f"{controls:,} controls are too few to place a cut-off for "
            f"{format_share(recipe.target_specificity)} specificity. "
            "It lies at the highest held-out control, and may fall short on new specimens."
        )
