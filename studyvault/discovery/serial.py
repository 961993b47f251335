"""Fit the parametric empirical Bayes rule to the best single feature, and return it frozen with its report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from analysis import auc, fit_peb, sensitivity_at_specificity, wilcoxon_scan
from analysis.checks import Bools, Floats, Ints, NotEstimable
from analysis.discovery.cutoff import get_specificity_bound
from analysis.discovery.resampling import HeldOut, Split, build_folds, merge_groups, score_held_out
from analysis.discovery.scorers import Linear
from analysis.discovery.validation import summarise_performance
from analysis.serial.peb import Peb
from studyvault.discovery.features import Progress
from studyvault.discovery.frozen_model import FrozenModel
from studyvault.discovery.grouping import MatchedSets, check_group_counts
from studyvault.discovery.inputs import prepare_inputs
from studyvault.discovery.recipe import Recipe
from studyvault.discovery.report import Estimates, InputSummary, RunReport, Tuning
from studyvault.discovery.training import build_training_set
from studyvault.errors import Refusal
from studyvault.records.histories import Histories
from studyvault.records.measurements import Measurements


@dataclass(frozen=True)
class _Candidate:
    """A rule on `sign` times the input `column`. `scores` has every row's, and `training_auc` chooses among rules."""

    column: int
    sign: float
    rule: Peb
    scores: Floats
    training_auc: float


def fit_serial(
    recipe: Recipe,
    measurements: Measurements,
    outcomes: Mapping[str, bool],
    codes: Sequence[str],
    histories: Histories | None,
    seed: int = 0,
    progress: Progress = lambda share: None,
    *,
    matched_sets: MatchedSets | None = None,
) -> tuple[FrozenModel, RunReport]:
    """Fit on the specimens in `outcomes`. `histories` has one row for each of `codes`.

    Each fold repeats the choice of the feature, of its direction and of the cut-off.
    """
    recipe.check_outcome_type("binary")
    if histories is None:
        raise Refusal("The PEB rule needs each subject's draws and their order.", code="histories_required")
    training_set = build_training_set(recipe, measurements, outcomes, progress, consume=False)
    keys, row_by_code = (
        sorted(outcomes.keys() - training_set.failed.keys()),
        {c: i for i, c in enumerate(codes)},
    )
    outcome, histories = (
        np.array([outcomes[key] for key in keys], bool),
        histories.take([row_by_code[k] for k in keys]),
    )
    series, set_names = np.array(histories.series), [(matched_sets or {}).get(key) or None for key in keys]
    groups = merge_groups(series, set_names)
    check_group_counts(groups, {"a case": outcome, "a control": ~outcome})
    inputs = prepare_inputs(recipe, training_set.features, keys, None, None)
    # An imputed median is no measurement of the subject, so it must not enter a history.
    x = np.where(inputs.missing.mask, np.nan, inputs.x) if inputs.missing else inputs.x
    splits = build_folds(
        outcome, groups, recipe.folds, repeats=recipe.repeats, rng=np.random.default_rng([seed, 0])
    )
    tick, rows = training_set.create_progress_callback(progress, len(splits) + 1), np.arange(len(keys))

    def select_rule(train: Ints) -> tuple[_Candidate, float]:
        scan = wilcoxon_scan(outcome[train], inputs.x[train])
        candidates = [
            candidate
            for column in np.argsort(scan.log10_p, kind="stable")[: recipe.most_features].tolist()
            if (candidate := _fit_candidate(x, column, outcome, histories, train))
        ]
        if not candidates:
            raise NotEstimable("no feature varies between the draws of a control")
        best = max(candidates, key=lambda candidate: candidate.training_auc)
        scored = train[~np.isnan(best.scores[train])]
        tick()
        return best, sensitivity_at_specificity(
            outcome[scored], best.scores[scored], recipe.target_specificity
        ).cut

    try:
        final, cutoff = select_rule(rows)
    except NotEstimable as cause:
        raise Refusal(f"No model: {cause}.", code="model_not_estimable", cause=str(cause)) from None
    selected_columns = []

    def learn(train: Ints) -> Callable[[Ints], Floats]:
        candidate, cut = select_rule(train)
        selected_columns.append(candidate.column)
        return lambda test: candidate.scores[test] - cut

    held_out = summarise_performance(outcome, score_held_out(learn, splits))
    is_control = ~outcome & ~np.isnan(final.scores)
    report = RunReport(
        **training_set.build_report_fields(inputs, [final.column], []) | {"imputed": 0},
        seed=seed,
        cases=int(outcome.sum()),
        controls=int((~outcome).sum()),
        subjects=len(set(histories.series)),
        matched_sets=len(set(set_names) - {None}),
        estimates=Estimates(
            apparent=summarise_performance(
                outcome, [HeldOut(Split("all", rows, rows), final.scores - cutoff)]
            ),
            cross_validated=held_out,
            folds=len(splits) // recipe.repeats,
            batches=[],
            bootstrap=None,
        ),
        tuning=Tuning(sizes=[1], settings=[None], auc=[[final.training_auc]], size=1, setting=None),
        cutoff=cutoff,
        specificity_bound=get_specificity_bound(
            cutoff,
            [final.scores[is_control]],
            len(set(groups[is_control])),
            1 - held_out.controls_cleared / max(held_out.controls, 1),
        ),
        inputs=[
            InputSummary(
                name=inputs.names[final.column],
                weight=final.sign,
                chosen=selected_columns.count(final.column) / len(splits),
                auc=auc(outcome, inputs.x[:, final.column]),
            )
        ],
        profiles=None,
        peb=final.rule,
    )
    scorer = Linear([final.sign], 0.0)
    return training_set.freeze_model(inputs, [final.column], scorer, cutoff=cutoff, peb=final.rule), report


def _fit_candidate(
    x: Floats, column: int, outcome: Bools, histories: Histories, train: Ints
) -> _Candidate | None:
    values, series = x[:, column], np.array(histories.series)
    train = train[~np.isnan(values[train])]
    controls = train[~outcome[train]]
    try:
        rule = fit_peb(values[controls], series[controls])
        scores = rule.score_draws(values, series, histories.draws)
        training_auc = auc(outcome[train], scores[train])
    except NotEstimable:
        return None
    if training_auc >= 0.5:
        return _Candidate(column, 1.0, rule, scores, training_auc)
    return _Candidate(column, -1.0, replace(rule, mean=-rule.mean), -scores, 1 - training_auc)
