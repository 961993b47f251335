"""The model's input matrix. Masking, logarithms and imputation use no outcome, so they run once for all folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from analysis.arrays import iterate_column_blocks
from analysis.bias.quality import quality_mask
from analysis.checks import Bools, Floats, Ints
from analysis.discovery.missing import MissingValues
from studyvault.discovery.covariates import (
    Covariates,
    build_missing_values,
    encode_covariate,
    fit_covariate,
    get_covariate_cells,
)
from studyvault.discovery.detection_limits import fit_fills
from studyvault.discovery.features import Features, log_transform
from studyvault.discovery.frozen_model import Covariate, Feature
from studyvault.discovery.recipe import Recipe
from studyvault.errors import Refusal
from studyvault.records.measurements import Measurements

MAX_MISSING_SHARE = 0.2


@dataclass(frozen=True)
class Inputs:
    """`x` has one row a specimen: the transformed `columns` of `table`, followed by the covariates' inputs.

    `extremes` has the minimum and maximum of each column of `table`, before any logarithm.
    """

    x: Floats
    table: Measurements
    columns: Ints
    floors: Floats
    medians: Floats
    covariates: list[Covariate]
    imputed_count: int
    missing: MissingValues | None
    extremes: Floats

    @property
    def names(self) -> list[str]:
        features = [self.table.features[column] for column in self.columns]
        return features + [name for covariate in self.covariates for name in covariate.inputs]

    def freeze_feature(self, index: int, *, has_fills: bool) -> Feature:
        column, table = self.columns[index], self.table
        return Feature(
            name=table.features[column],
            point=table.mz[column] if table.spectra and table.mz is not None else None,
            floor=None if np.isnan(self.floors[index]) else self.floors[index],
            median=self.medians[index],
            fills=fit_fills(table, column, *self.extremes[column].tolist()) if has_fills else None,
        )


def prepare_inputs(
    recipe: Recipe,
    features: Features,
    keys: Sequence[str],
    covariates: Covariates | None,
    batches: Mapping[str, str] | None,
) -> Inputs:
    columns = np.flatnonzero(_compute_feature_mask(recipe, features, batches))
    x = features.compute_means(keys, columns)
    usable = np.isnan(x).mean(axis=0) <= MAX_MISSING_SHARE
    usable &= np.fmax.reduce(x, axis=0) > np.fmin.reduce(x, axis=0)
    if not (features.table.features or recipe.covariates):
        raise Refusal("A model needs measurements, covariates or both.", code="no_model_inputs")
    if features.table.features and not usable.any():
        raise Refusal(
            f"No feature is left: {len(columns):,} of {len(features.table.features):,} pass the ranges and "
            f"the mask, and none of those varies and has values for {1 - MAX_MISSING_SHARE:.0%} of the specimens.",
            code="no_usable_features",
            masked_count=len(columns),
            feature_count=len(features.table.features),
        )
    if not usable.all():
        x = features.compute_means(keys, columns := columns[usable])
    extremes = np.column_stack([extreme.reduce(features.table.values) for extreme in (np.fmin, np.fmax)])
    min_positive = np.fmin.reduce(x, axis=0, where=x > 0, initial=np.inf)
    floors = np.where(recipe.log & (np.fmin.reduce(x, axis=0) >= 0), min_positive / 2, np.nan)
    log_transform(x, floors)
    medians = np.concatenate(
        [[], *(_compute_medians(x[:, block]) for block in iterate_column_blocks(*x.shape))]
    )

    cells = [get_covariate_cells(covariates, name, keys) for name in recipe.covariates]
    fitted_covariates = list(map(fit_covariate, recipe.covariates, cells, strict=True))
    if fitted_covariates:
        x = np.hstack(
            [x, *(encode_covariate(*pair)[0] for pair in zip(fitted_covariates, cells, strict=True))]
        )
    missing = np.isnan(x)
    np.copyto(
        x, np.concatenate([medians, *(covariate.medians for covariate in fitted_covariates)]), where=missing
    )
    imputed_count = int(missing.sum())
    missing_rule = (
        build_missing_values(missing, fitted_covariates, recipe.max_missing_share) if imputed_count else None
    )
    return Inputs(
        x, features.table, columns, floors, medians, fitted_covariates, imputed_count, missing_rule, extremes
    )


def _compute_medians(block: Floats) -> Floats:
    return np.nanmedian(block, axis=0) if np.isnan(block).any() else np.median(block, axis=0)


def _compute_feature_mask(recipe: Recipe, features: Features, batches: Mapping[str, str] | None) -> Bools:
    """Return which features lie within the recipe's ranges and pass its quality mask."""
    table = features.table
    in_range = np.ones(len(table.features), bool)
    for name, axis, low, high in (
        ("m/z", table.mz, recipe.get_min_mz(table.spectra), recipe.max_mz),
        ("retention time", table.retention_time, recipe.min_time, recipe.max_time),
    ):
        if axis is not None:
            in_range &= (axis >= (-np.inf if low is None else low)) & (
                axis <= (np.inf if high is None else high)
            )
        elif (low, high) != (None, None):
            raise Refusal(
                f"The recipe sets a range of {name}, and the measurements have no {name}.",
                code="missing_axis",
                axis=name,
            )
    if recipe.keep_steadiest == recipe.keep_strongest == 1 or not table.features:
        return in_range
    is_usable = np.array([not failure for failure in features.failures])
    keys = np.array(table.keys)[is_usable]
    groups = keys if len(set(keys)) < len(keys) else [batches[key] for key in keys] if batches else None
    return quality_mask(
        table.values[is_usable],
        within=in_range,
        groups=groups,
        lowest_variance=recipe.keep_steadiest,
        highest_mean=recipe.keep_strongest,
    )
