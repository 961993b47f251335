"""The inner cross-validation loop, which chooses the number of features, the model setting and the cut-off."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, get_args

import numpy as np

from analysis.accuracy.auc import auc
from analysis.accuracy.cuts import count_allowed_positives
from analysis.accuracy.sensitivity import sensitivity_at_specificity
from analysis.arrays import iterate_column_blocks
from analysis.checks import Bools, Floats, Ints, NotEstimable, Rng, as_outcome
from analysis.discovery.cutoff import get_specificity_bound
from analysis.discovery.linear import fit_pls_discriminants, fit_ridge_logistic, fit_stepwise, rescale_models
from analysis.discovery.pls import MAX_COMPONENTS
from analysis.discovery.ranking import Selection, compute_merits, select_best_per_bin, sort_by_merit
from analysis.discovery.resampling import Split, build_folds
from analysis.discovery.scorers import Linear, Scorer
from analysis.discovery.training import TrainingData
lazy from analysis.discovery.forest import fit_random_forest

Family = Literal["logistic", "stepwise", "plsda", "forest"]

PANEL_SIZES = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)
PENALTIES = (10.0, 1.0, 0.1, 0.01, 0.001)
RANKING_BLOCK_CELLS = 1 << 22


@dataclass(frozen=True)
class Method:
    """The options of `fit_panel`. `TunedPanel` documents each field."""

    selection: Selection = "wilcoxon"
    model: Family = "logistic"
    most_features: int = 20
    folds: int = 5
    specificity: float = 0.98
    scale: bool = False
    trees: int = 300
    covariate_share: float | None = None

    def __post_init__(self) -> None:
        if self.model not in get_args(Family):
            raise ValueError(f"model must be one of {get_args(Family)}, got {self.model!r}")
        if self.most_features < 1:
            raise ValueError(f"most_features must be at least 1, got {self.most_features}")

    @property
    def settings(self) -> tuple[float | None, ...]:
        """The penalties or numbers of components that are tried, simplest model first."""
        if self.model == "plsda":
            return tuple(range(1, MAX_COMPONENTS + 1))
        return PENALTIES if self.model == "logistic" else (None,)


@dataclass(frozen=True)
class Panel:
    """A fitted model with its cut-off. With no columns it gives every specimen the same score.

    Attributes
    ----------
    columns : ndarray of int, shape (k,)
        Column indices of the model's inputs.
    scorer : Linear or Trees
        The fitted model.
    cutoff : float
        The score above which a specimen is called a case.
    size : int
        Chosen number of features.
    setting : float or None
        Chosen penalty or number of components, if the model has one.
    sizes : list of int
        Numbers of features that were tried.
    tuning : ndarray of shape (len(sizes), settings)
        Mean AUC of each combination in the inner loop.
    specificity_bound : float
        Lower confidence bound on the specificity of `cutoff` among new controls.
    """

    columns: Ints
    scorer: Scorer
    cutoff: float
    size: int
    setting: float | None
    sizes: list[int]
    tuning: Floats
    specificity_bound: float

    def score(self, x: Floats) -> Floats:
        return self.scorer.score(x[:, self.columns])

    def get_margins(self, data: TrainingData) -> Floats:
        """Return each row's score less the cut-off, or NaN where the row lacks too many of the inputs."""
        margins = self.scorer.score(data.copy_columns(self.columns)) - self.cutoff
        return np.where(data.find_failures(self.columns), np.nan, margins)


def fit_panel(
    method: Method, data: TrainingData, rng: Rng = None, on_fold: Callable[[], None] = lambda: None
) -> Panel:
    """Choose by cross-validation within `data`, ranking the features again in each fold; then fit on all.

    A tie goes to the fewest features and then the simplest model. The cut-off is the target specificity's on
    the scores that the chosen model gave to held-out controls.
    """
    generator = np.random.default_rng(rng)
    max_size = (
        data.feature_count if method.selection == "none" else min(method.most_features, data.feature_count)
    )
    sizes = (
        [max_size]
        if method.selection == "none"
        else [*(size for size in PANEL_SIZES if size < max_size), max_size]
    )
    splits = build_folds(as_outcome(data.outcome), data.subjects, method.folds, rng=generator)
    held_out_scores = np.empty((len(sizes), len(method.settings), len(data.outcome)))
    tuning = np.zeros(held_out_scores.shape[:2])
    fold_models: dict[tuple[int, int], list[tuple[Ints, Linear | None]]] = defaultdict(list)
    for split in splits:
        train_data, test_data = data.take(split.train), data.take(split.test)
        order = _rank_features(method, train_data, generator)
        for row, size in enumerate(sizes):
            columns, scorers = _fit_models(method, train_data, order[:size], generator)
            test_values = test_data.copy_columns(columns)
            for column, scorer in enumerate(scorers):
                held_out_scores[row, column, split.test] = scores = scorer.score(test_values)
                tuning[row, column] += auc(test_data.outcome, scores) / len(splits)
                fold_models[row, column].append((columns, scorer if isinstance(scorer, Linear) else None))
        on_fold()
    row, column = divmod(int(np.argmax(tuning >= tuning.max() - 1e-12)), tuning.shape[1])
    columns, scorers = _fit_models(
        method, data, _rank_features(method, data, generator)[: sizes[row]], generator
    )
    scorer = scorers[column]
    if isinstance(scorer, Linear):
        columns, scorer = _drop_unused_inputs(columns, scorer)
    cutoff, bound = _choose_cutoff(
        method.specificity,
        data,
        splits,
        held_out_scores[row, column],
        fold_models[row, column],
        (columns, scorer),
    )
    return Panel(columns, scorer, cutoff, sizes[row], method.settings[column], sizes, tuning, bound)


def _drop_unused_inputs(columns: Ints, scorer: Linear) -> tuple[Ints, Linear]:
    used = np.flatnonzero(scorer.weights)
    return columns[used], replace(scorer, weights=[scorer.weights[index] for index in used])


def _choose_cutoff(
    specificity: float,
    data: TrainingData,
    splits: list[Split],
    held_out: Floats,
    fold_models: list[tuple[Ints, Linear | None]],
    final_model: tuple[Ints, Scorer],
) -> tuple[float, float]:
    """Return the cut-off among the scored held-out controls, and the lower bound on its specificity.

    The final model's scores may be spread more widely than the folds', so the bound also counts the false
    positives among its own scores, and among the held-out scores rescaled to its SD in training controls.
    """

    def score_controls(subset: TrainingData, columns: Ints, scorer: Scorer) -> Floats:
        return scorer.score(subset.take(np.flatnonzero(~subset.outcome)).copy_columns(columns))

    apparent = score_controls(data, *final_model)
    rescaled, scored_controls = held_out.copy(), ~data.outcome
    for split, (columns, scorer) in zip(splits, fold_models, strict=True):
        if scorer:
            columns, scorer = _drop_unused_inputs(columns, scorer)
            if fold_sd := score_controls(data.take(split.train), columns, scorer).std():
                rescaled[split.test] *= apparent.std() / fold_sd
        scored_controls[split.test] &= ~data.take(split.test).find_failures(columns)
    if not (control_count := int(scored_controls.sum())):
        raise NotEstimable("every held-out control lacks too many of the model's inputs")
    rows = scored_controls | data.outcome
    cutoff = sensitivity_at_specificity(data.outcome[rows], held_out[rows], specificity).cut
    scored_apparent = apparent[~data.find_failures(final_model[0])[~data.outcome]]
    return cutoff, get_specificity_bound(
        cutoff,
        [scores for scores in (rescaled[scored_controls], scored_apparent) if len(scores)],
        len(np.unique(data.subjects[scored_controls])),
        float(count_allowed_positives(np.array(control_count), specificity) / control_count),
    )


def _rank_features(method: Method, data: TrainingData, generator: np.random.Generator) -> Ints:
    rank = partial(
        compute_merits, method.selection, data.outcome, subjects=data.subjects, batches=data.batches
    )
    cells = data.x.size if method.selection == "selectivity_ratio" else RANKING_BLOCK_CELLS
    blocks = iterate_column_blocks(len(data.x), data.feature_count, cells)
    block_merits = [rank(data.copy_columns(block), scale=method.scale, rng=generator) for block in blocks]
    order = sort_by_merit(np.concatenate([[], *block_merits]))
    if data.points is None or method.selection == "none":
        return order
    return select_best_per_bin(order, data.points, method.most_features)


def _fit_models(
    method: Method, data: TrainingData, selected: Ints, generator: np.random.Generator
) -> tuple[Ints, list[Scorer]]:
    """Return the columns used, and a model for each setting."""
    columns = np.append(selected, np.arange(data.feature_count, data.x.shape[1]))
    outcome, x = as_outcome(data.outcome), data.copy_columns(columns, by_column=method.model == "forest")
    if not len(columns):
        return columns, [Linear([], 0.0)] * len(method.settings)
    if method.model != "forest":
        control, case = ~outcome @ x / (~outcome).sum(), outcome @ x / outcome.sum()
        return columns, [
            *rescale_models(_fit_linear_models(method, outcome, x, data.covariates), control, case)
        ]
    share = method.covariate_share if data.covariates else None
    forest = fit_random_forest(
        outcome,
        x,
        data.subjects,
        trees=method.trees,
        covariates=data.covariates,
        covariate_share=share,
        rng=generator,
    )
    return columns, [forest]


def _fit_linear_models(method: Method, outcome: Bools, x: Floats, covariates: int) -> list[Linear]:
    if method.model == "logistic":
        return fit_ridge_logistic(outcome, x, PENALTIES)
    if method.model == "stepwise":
        return [fit_stepwise(outcome, x)]
    # Covariates are in units of their own, so beside them the columns must be scaled.
    return fit_pls_discriminants(outcome, x, MAX_COMPONENTS, scale=method.scale or covariates > 0)
