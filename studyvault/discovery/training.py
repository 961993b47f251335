"""The steps before and after a fit that binary and survival outcomes share."""

from collections.abc import Callable, Collection, Sequence
from copy import copy
from dataclasses import dataclass
from importlib.metadata import version
from itertools import count
from typing import Any

from analysis.discovery.scorers import Linear, Scorer
from analysis.spectra.preprocessing import Preprocessing
from studyvault.discovery.detection_limits import refill_training_cells
from studyvault.discovery.features import (
    Features,
    Progress,
    build_raw_features,
    fit_peaks,
    select_specimens,
    summarise_spectra,
)
from studyvault.discovery.frozen_model import FrozenModel
from studyvault.discovery.inputs import Inputs
from studyvault.discovery.recipe import MIN_PROTEIN_MZ, Recipe
from studyvault.errors import Refusal
from studyvault.records.measurements import Measurements

PREPROCESSING_SHARE = 0.15
MAX_VARIANCE_FEATURES = 10


@dataclass(frozen=True)
class TrainingSet:
    """The training specimens' features, and the failure reason of each excluded specimen."""

    recipe: Recipe
    preprocessing: Preprocessing | None
    features: Features
    failed: dict[str, str]

    def create_progress_callback(self, progress: Progress, step_count: int) -> Callable[[], None]:
        """Return a function to call after each of `step_count` steps, which reports to `progress`."""
        start, ticks = PREPROCESSING_SHARE * bool(self.preprocessing), count(1)
        return lambda: progress(start + (1 - start) * next(ticks) / step_count)

    def freeze_model(self, inputs: Inputs, columns: list[int], scorer: Scorer, **rule: Any) -> FrozenModel:
        """Freeze `scorer`, which takes these `columns` of `inputs`. `rule` has the cut-off or the risk bounds."""
        offset = len(inputs.columns)
        features, covariates = [column for column in columns if column < offset], inputs.covariates
        if isinstance(scorer, Linear):
            # Omit a covariate whose weights are all zero. Any other covariate keeps all of its inputs.
            weight_by_column = dict(zip(columns, scorer.weights, strict=True))
            weights, covariates = [weight_by_column[column] for column in features], []
            for covariate in inputs.covariates:
                covariate_weights = [
                    weight_by_column.get(offset + index, 0.0) for index in range(len(covariate.inputs))
                ]
                offset += len(covariate_weights)
                if any(covariate_weights):
                    weights += covariate_weights
                    covariates.append(covariate)
            scorer = Linear(weights, scorer.intercept)
        has_fills = not (self.preprocessing or inputs.table.spectra)
        return FrozenModel(
            format=2,
            kind="studyvault model",
            recipe=self.recipe,
            preprocessing=self.preprocessing,
            features=[inputs.freeze_feature(column, has_fills=has_fills) for column in features],
            covariates=covariates,
            linear=scorer if isinstance(scorer, Linear) else None,
            forest=None if isinstance(scorer, Linear) else scorer,
            **rule,
        )

    def build_report_fields(
        self, inputs: Inputs, columns: list[int], warnings: Sequence[str]
    ) -> dict[str, Any]:
        """Return the fields of `Report`, for a model on these `columns` of `inputs`."""
        table = self.features.table
        feature_inputs = [column for column in columns if column < len(inputs.columns)]
        table_columns = inputs.columns[feature_inputs]
        has_spectra = bool(self.preprocessing) or table.spectra
        if (
            has_spectra
            and table.mz is not None
            and (low_mz_count := int((table.mz[table_columns] < MIN_PROTEIN_MZ).sum()))
        ):
            warning = (
                f"The model has {low_mz_count:,} of its features below m/z {MIN_PROTEIN_MZ:g}, "
                "where protein spectra show no biology."
            )
            warnings = [*warnings, warning]
        return {
            "recipe": self.recipe,
            "versions": {name: version(name) for name in ("studyvault", "numpy", "scipy", "numba")},
            "failed": self.failed,
            "spectra": summarise_spectra(self.features, self.preprocessing) if has_spectra else None,
            "measured": len(table.features),
            "offered": len(inputs.columns),
            "imputed": inputs.imputed_count,
            "input_count": len(columns),
            "replicates": self.features.compute_variance_components(
                table_columns[:MAX_VARIANCE_FEATURES].tolist()
            ),
            "warnings": warnings,
        }


def build_training_set(
    recipe: Recipe, measurements: Measurements, keys: Collection[str], progress: Progress, consume: bool
) -> TrainingSet:
    """Compute the features of `keys`. No other specimen affects them."""
    # The shallow copy keeps its reference to the matrix when `consume` discards the caller's.
    training, preprocessing = copy(refill_training_cells(select_specimens(measurements, keys))), None
    if consume:
        measurements.discard_values()
    if not training.keys:
        raise Refusal("No specimen has both an outcome and measurements.", code="no_training_specimens")
    if training.spectra and recipe.features == "peaks":
        preprocessing, features = fit_peaks(
            recipe, training, lambda share: progress(PREPROCESSING_SHARE * share)
        )
    else:
        features = build_raw_features(training)
    return TrainingSet(recipe, preprocessing, features, features.get_failed_specimens(sorted(keys)))
