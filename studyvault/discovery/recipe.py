"""The settings of a run. The form and the command-line options are generated from these fields."""

from dataclasses import fields
from typing import Any, Literal, Self, cast

from pydantic import Field, model_validator

from analysis.spectra.settings import LIMITS, MAX_LANDMARKS, Settings
from studyvault.errors import Refusal
from studyvault.records.base import Document
from studyvault.records.model import MAX_RISK_BOUNDS
from studyvault.records.plan_fields import applies_to_outcome

SPECTRA, FEATURES, SELECTION, MODEL, ESTIMATES = "Spectra", "Features", "Selection", "Model", "Estimates"
BINARY, SURVIVAL = {"only": "binary"}, {"only": "survival"}

SELECTIONS = {
    "wilcoxon": "Wilcoxon scan",
    "selectivity_ratio": "Selectivity ratio",
    "batches": "Agreement across batches",
    "none": "No selection",
}
MODELS = {
    "logistic": "Penalised logistic regression",
    "stepwise": "Stepwise discriminant",
    "plsda": "PLS-DA",
    "forest": "Random forest",
    "peb": "Parametric empirical Bayes, for serial draws",
}
COMPOUND_SCORE_LABEL = "Compound score"
# Below this m/z, protein spectra show matrix and noise.
MIN_PROTEIN_MZ = 500.0


def _create_field(
    default: Any, section: str, title: str, description: str, extra: Any = None, **limits: Any
) -> Any:
    schema = {"section": section} | (extra or {})
    return Field(default, title=title, description=description, json_schema_extra=schema, **limits)


def _create_spectrum_field(name: str, title: str, description: str) -> Any:
    low, high = LIMITS[name]
    return _create_field(getattr(Settings, name), SPECTRA, title, description, ge=low, le=high)


class Recipe(Document):
    features: Literal["peaks", "points"] = _create_field(
        "peaks",
        FEATURES,
        "Features of spectra",
        "The areas of common peaks, or every raw point. A table of markers is used as it is.",
        {"labels": {"peaks": "Peak areas", "points": "Raw points"}},
    )
    min_mz: float | None = _create_field(
        None,
        SPECTRA,
        "Lowest m/z",
        "Left blank, it is 500 for raw spectra: below that, protein spectra show matrix and noise.",
    )
    max_mz: float | None = _create_field(None, SPECTRA, "Highest m/z", "Left blank, there is no upper limit.")
    known_masses: list[float] = _create_field(
        [],
        SPECTRA,
        "Known masses",
        "The m/z of peaks to calibrate on. With none, spectra are aligned on their own tallest peaks.",
        max_length=MAX_LANDMARKS,
    )
    max_shift: float = _create_spectrum_field(
        "max_shift",
        "Largest shift",
        "As a share of m/z. A spectrum that needs more fails; 0 skips calibration.",
    )
    threshold: float = _create_spectrum_field(
        "threshold", "Wavelet threshold", "Details smaller than this many SDs of the noise are removed."
    )
    baseline_window: float = _create_spectrum_field(
        "baseline_window", "Baseline window", "In peak widths. A narrow window follows the spectrum closely."
    )
    snr: float = _create_spectrum_field(
        "snr", "Signal-to-noise cut", "A peak's least height, in SDs of the local noise."
    )
    bandwidth: float = _create_spectrum_field(
        "bandwidth", "Bandwidth", "In peak widths. A wider one merges nearby peaks into one common peak."
    )
    min_share: float = _create_spectrum_field(
        "min_share", "Share of spectra", "A common peak is kept if more than this share of spectra show it."
    )

    log: bool = _create_field(
        True, FEATURES, "Take logarithms", "Of every feature that is never negative in training."
    )
    keep_steadiest: float = _create_field(
        1.0,
        FEATURES,
        "Keep the steadiest",
        "The share of features to keep, by their variance within replicates, or else within batches.",
        gt=0,
        le=1,
    )
    keep_strongest: float = _create_field(
        1.0, FEATURES, "Keep the strongest", "The share of features to keep, by their mean.", gt=0, le=1
    )
    min_time: float | None = _create_field(
        None, FEATURES, "Earliest retention time", "For LC-MS peak tables."
    )
    max_time: float | None = _create_field(None, FEATURES, "Latest retention time", "For LC-MS peak tables.")
    covariates: list[str] = _create_field(
        [],
        FEATURES,
        "Clinical covariates",
        "They skip selection and go straight to the model.",
        {"choices": "columns", "survival_description": "They are screened with the features."},
    )
    missing: Literal["fail", "median"] = _create_field(
        "median",
        FEATURES,
        "A new specimen with a missing value",
        "It always fails if it lacks more than half of the model's features. The estimates follow the same "
        "rule.",
        {"labels": {"median": "Takes the training median", "fail": "Fails"}},
    )

    selection: Literal["wilcoxon", "selectivity_ratio", "batches", "none"] = _create_field(
        "wilcoxon",
        SELECTION,
        "Ranking",
        "How features are ranked within each fold. Adjacent raw points count as one.",
        {"labels": SELECTIONS} | BINARY,
    )
    most_features: int = _create_field(
        20,
        SELECTION,
        "Most features",
        "An inner loop chooses how many to keep, up to this.",
        BINARY,
        ge=1,
        le=1000,
    )
    scale: bool = _create_field(
        False,
        SELECTION,
        "Scale for PLS",
        "Give every feature unit variance in PLS-DA and the selectivity ratio.",
        BINARY,
    )
    fdr: float = _create_field(
        0.05,
        SELECTION,
        "False discovery rate",
        "Of the screen, which fits one Cox model a feature.",
        SURVIVAL,
        gt=0,
        lt=1,
    )
    top: int | None = _create_field(
        None,
        SELECTION,
        "Least p",
        "Keep so many of the least p, whatever their false discovery rate.",
        SURVIVAL,
        ge=1,
        le=1000,
    )

    model: Literal["logistic", "stepwise", "plsda", "forest", "peb"] = _create_field(
        "logistic",
        MODEL,
        "Model",
        "The inner loop also chooses its penalty or components.",
        {"labels": MODELS} | BINARY,
    )
    target_specificity: float = _create_field(
        0.98,
        MODEL,
        "Target specificity",
        "The cut-off gives this among held-out controls.",
        BINARY,
        gt=0,
        lt=1,
    )
    trees: int = _create_field(300, MODEL, "Trees", "In a random forest.", BINARY, ge=10, le=2000)
    covariate_share: float | None = _create_field(
        None,
        MODEL,
        "Covariates' share of a forest's draws",
        "Left blank, every covariate is offered at every split.",
        BINARY,
        gt=0,
        le=1,
    )
    weight: Literal["z", "chi_square"] = _create_field(
        "z",
        MODEL,
        "Weights",
        "Each feature's signed Wald statistic, or its signed square.",
        {"labels": {"z": "z", "chi_square": "Chi-square"}} | SURVIVAL,
    )
    standardise: bool = _create_field(
        True, MODEL, "Standardise", "Weigh each feature in training SDs, not in its own units.", SURVIVAL
    )
    risk_groups: int = _create_field(
        3,
        MODEL,
        "Risk groups",
        "Of equal size in training. Their bounds are frozen.",
        SURVIVAL,
        ge=2,
        le=MAX_RISK_BOUNDS + 1,
    )

    folds: int = _create_field(
        5,
        ESTIMATES,
        "Folds",
        "In the outer loop and in the inner.",
        {"survival_description": "For k-fold cross-validation."},
        ge=3,
        le=20,
    )
    repeats: int = _create_field(
        3, ESTIMATES, "Repeats", "Of the outer loop, each with new folds.", BINARY, ge=1, le=100
    )
    resamples: int = _create_field(
        50, ESTIMATES, "Bootstrap resamples", "For .632+; 0 skips it.", ge=0, le=1000
    )
    replicates: Literal["refuse", "group", "distinct"] = _create_field(
        "refuse",
        ESTIMATES,
        "Undeclared replicates",
        "What to do with specimens that are as alike as replicates, but are not given as one subject's.",
        {
            "labels": {
                "refuse": "Refuse the run",
                "group": "Hold out each group together",
                "distinct": "Treat them as distinct subjects",
            }
        },
    )

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        ranges = {"m/z": (self.min_mz, self.max_mz), "retention time": (self.min_time, self.max_time)}
        for name, (low, high) in ranges.items():
            if low is not None and high is not None and low >= high:
                raise ValueError(f"The range of {name} must run from a lower to a higher value.")
        if len(set(self.covariates)) < len(self.covariates):
            raise ValueError("A covariate is named twice.")
        if self.model == "peb" and (self.covariates or self.selection != "wilcoxon"):
            raise ValueError("The PEB rule takes one feature, from the Wilcoxon scan, and no covariates.")
        if self.known_masses and not self.max_shift:
            raise ValueError("Known masses need a largest shift above 0.")
        return self

    @classmethod
    def get_option_labels(cls, name: str) -> dict[str, str]:
        """Return the display label of each option of the field `name`."""
        return cast(dict[str, Any], cls.model_fields[name].json_schema_extra or {}).get("labels", {})

    def check_outcome_type(self, outcome: str) -> None:
        """Refuse a non-default value in a field that does not apply to `outcome`, since it would be ignored."""
        for name, info in Recipe.model_fields.items():
            if not applies_to_outcome(info, outcome) and getattr(self, name) != info.default:
                raise Refusal(
                    f"“{info.title}” does not apply to a {outcome} outcome.",
                    code="option_not_applicable",
                    option=name,
                    outcome=outcome,
                )

    @property
    def max_missing_share(self) -> float:
        """The largest share of a model's features that a scored specimen may lack."""
        return 0.5 if self.missing == "median" else 0.0

    @property
    def settings(self) -> Settings:
        return Settings(**{field.name: getattr(self, field.name) for field in fields(Settings)})

    def get_min_mz(self, spectra: bool) -> float | None:
        return MIN_PROTEIN_MZ if spectra and self.min_mz is None else self.min_mz
