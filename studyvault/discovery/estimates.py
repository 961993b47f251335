"""Held-out estimates of a model's accuracy, and the descriptive statistics that its report shows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from analysis.arrays import iterate_column_blocks
from analysis.bias.wilcoxon import wilcoxon_scan
from analysis.checks import Ints
from analysis.discovery.panel import Method, Panel
from analysis.discovery.resampling import (
    HeldOut,
    Split,
    build_batch_splits,
    build_folds,
    draw_bootstrap_splits,
    point632_plus,
)
from analysis.discovery.scorers import LEAF, Linear
from analysis.discovery.selectivity import permutation_cutoff, selectivity_ratio
from analysis.discovery.training import TrainingData
from analysis.discovery.validation import cross_validate_panel, summarise_performance
from studyvault.discovery.inputs import Inputs
from studyvault.discovery.recipe import Recipe
from studyvault.discovery.report import BatchResult, Bootstrap, Estimates, InputSummary, Profiles, Series

MAX_CHART_POINTS = 1200
MAX_LISTED_INPUTS = 50


@dataclass(frozen=True)
class Splits:
    """The splits of each estimate. `fold_count` is the number of folds in one repeat of the outer loop."""

    outer: list[Split]
    batches: list[Split]
    resamples: list[Split]
    fold_count: int

    def __len__(self) -> int:
        return len(self.outer) + len(self.batches) + len(self.resamples)


def draw_splits(recipe: Recipe, data: TrainingData, batches: Sequence[str] | None, seed: int) -> Splits:
    """Draw the splits. They depend only on `seed` and the specimens, so runs with one seed share their folds."""
    fold_rng, bootstrap_rng = np.random.default_rng([seed, 0]), np.random.default_rng([seed, 1])
    outer = build_folds(data.outcome, data.subjects, recipe.folds, repeats=recipe.repeats, rng=fold_rng)
    return Splits(
        outer,
        build_batch_splits(batches, data.subjects) if batches and len(set(batches)) > 1 else [],
        draw_bootstrap_splits(data.outcome, data.subjects, recipe.resamples, rng=bootstrap_rng),
        len(outer) // recipe.repeats,
    )


def compute_estimates(
    method: Method,
    data: TrainingData,
    final_panel: Panel,
    splits: Splits,
    seed: int,
    tick: Callable[[], None],
) -> tuple[Estimates, list[Panel]]:
    """Return the estimates, and the panel that was fitted in each outer fold."""
    (outer, panels), (by_batch, _), (resampled, _) = (
        cross_validate_panel(method, data, split_list, np.random.default_rng([seed, 2, index]), tick)
        for index, split_list in enumerate((splits.outer, splits.batches, splits.resamples))
    )
    rows = np.arange(len(data.x))
    apparent = summarise_performance(
        data.outcome, [HeldOut(Split("all", rows, rows), final_panel.get_margins(data))]
    )
    out_of_bag, bootstrap = summarise_performance(data.outcome, resampled), None
    if out_of_bag.auc is not None and apparent.auc is not None:
        estimate = point632_plus(apparent.auc, out_of_bag.auc)
        bootstrap = Bootstrap(
            resamples=len(out_of_bag.aucs), out_of_bag=out_of_bag.auc, point632_plus=estimate
        )
    batches = [
        BatchResult(
            name=held_out.split.name,
            cases=int(data.outcome[held_out.split.test].sum()),
            controls=int((~data.outcome[held_out.split.test]).sum()),
            performance=summarise_performance(data.outcome, [held_out]),
            reason=held_out.reason,
        )
        for held_out in by_batch
    ]
    nested = summarise_performance(data.outcome, outer)
    estimates = Estimates(
        apparent=apparent,
        cross_validated=nested,
        folds=splits.fold_count,
        batches=batches,
        bootstrap=bootstrap,
    )
    return estimates, panels


def summarise_inputs(
    data: TrainingData, names: list[str], final_panel: Panel, panels: list[Panel]
) -> list[InputSummary]:
    """Summarise the inputs of `final_panel` that have the largest absolute weights."""
    if isinstance(final_panel.scorer, Linear):
        weights = _compute_column_sds(data.x)[final_panel.columns] * final_panel.scorer.weights
    else:
        splits = np.array([feature for feature in final_panel.scorer.feature if feature != LEAF], np.intp)
        weights = np.bincount(splits, minlength=len(final_panel.columns)) / max(len(splits), 1)
    top_indices = np.argsort(-np.abs(weights), kind="stable")[:MAX_LISTED_INPUTS]
    columns = final_panel.columns[top_indices]
    selection_shares = np.mean([np.isin(columns, panel.columns) for panel in panels], axis=0)
    input_aucs = wilcoxon_scan(data.outcome, data.x[:, columns]).auc
    return [
        InputSummary(name=names[column], weight=weight, chosen=share, auc=auc)
        for column, weight, share, auc in zip(
            columns, weights[top_indices], selection_shares, input_aucs, strict=True
        )
    ]


def _compute_column_sds(x: np.ndarray) -> np.ndarray:
    return np.concatenate([x[:, block].std(axis=0) for block in iterate_column_blocks(*x.shape)])


def build_series(inputs: Inputs, values: np.ndarray) -> Series:
    """Return `values`, one for each feature of `inputs`, downsampled to the largest absolute value in each bin."""
    mz, names = inputs.table.mz, inputs.names
    positions = inputs.columns + 1.0 if mz is None else mz[inputs.columns]
    bins = np.array_split(np.argsort(positions, kind="stable"), min(MAX_CHART_POINTS, len(positions)))
    indices = [int(bin_indices[np.abs(values[bin_indices]).argmax()]) for bin_indices in bins]
    rounded = [float(f"{value:.5g}") for value in values[indices]]
    return Series(at=positions[indices].tolist(), names=[names[column] for column in indices], values=rounded)


def compute_profiles(data: TrainingData, inputs: Inputs, subjects: Ints, scale: bool, seed: int) -> Profiles:
    """Compute each feature's statistics on all training rows. `subjects` must be nested in `data.subjects`."""
    x = data.x[:, : data.feature_count]
    options: dict[str, Any] = {"scale": scale, "rng": seed}
    log10_p = wilcoxon_scan(data.outcome, x).log10_p
    ratios = selectivity_ratio(data.outcome, x, subjects=data.subjects, **options)
    matched_sets = None if np.array_equal(subjects, data.subjects) else data.subjects
    cutoff = permutation_cutoff(
        data.outcome, x, ratios.n_components, subjects=subjects, matched_sets=matched_sets, **options
    )
    return Profiles(
        by_mz=inputs.table.mz is not None,
        minus_log10_p=build_series(inputs, -log10_p),
        selectivity=build_series(inputs, ratios.signed),
        vip=build_series(inputs, ratios.vip),
        coefficients=build_series(inputs, ratios.coefficients),
        components=ratios.n_components,
        f_cutoff=ratios.f_cutoff,
        permutation_cutoff=cutoff,
        above_permutation_cutoff=int((ratios.ratio > cutoff).sum()),
    )
