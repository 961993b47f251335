"""The frozen model: plain data that holds every parameter, and is fully validated whenever it is read."""

from itertools import pairwise
from typing import Literal, Self

from pydantic import Field, ValidationError, model_validator

from analysis.discovery.scorers import Linear, Trees
from analysis.serial.peb import Peb
from analysis.spectra.preprocessing import Preprocessing
from studyvault.discovery.recipe import Recipe
from studyvault.errors import Refusal
from studyvault.records.base import Document, Record
from studyvault.records.histories import define_serial_field
from studyvault.records.model import MAX_RISK_BOUNDS
from studyvault.records.validation import describe_validation_error
from studyvault.tables.formatting import quote_text

MAX_MODEL_BYTES = 100 << 20


class LimitFills(Record):
    """The values, before any logarithm, of a cell below and of a cell above a detection limit."""

    below: float
    above: float


class Feature(Record):
    """A marker or common peak by `name`, or with `point` the raw intensity at that m/z.

    With `floor`, the input is the natural log of the value, or of the floor if that is higher. `median` is
    the input's median in training. Features of spectra, and those of format 1, have no `fills`.
    """

    name: str
    point: float | None = None
    floor: float | None = Field(None, gt=0)
    median: float
    fills: LimitFills | None = None


class Covariate(Record):
    """A number, or with `levels` one input for each level after the first: 1 at that level, else 0."""

    name: str
    levels: list[str] | None = Field(None, min_length=2)
    medians: list[float]
    fills: LimitFills | None = None

    @property
    def inputs(self) -> list[str]:
        return [self.name] if self.levels is None else [f"{self.name}: {level}" for level in self.levels[1:]]


class FrozenModel(Document):
    """The scorer's inputs are the features and then the covariates'. A score above `cutoff` is a call.

    A survival model has no cut-off. Its `risk_bounds` divide the scores, and a score at one goes above it.
    `recipe` records how the model was fitted. Only its `missing` field affects a score.
    """

    format: Literal[1, 2] = 1  # type: ignore[assignment]
    kind: Literal["studyvault model"]
    recipe: Recipe
    preprocessing: Preprocessing | None
    features: list[Feature]
    covariates: list[Covariate]
    linear: Linear | None
    forest: Trees | None
    cutoff: float | None
    operator: Literal[">"] = ">"
    risk_bounds: list[float] = Field(default=[], max_length=MAX_RISK_BOUNDS)
    quantity: str | None = Field(default=None, exclude_if=lambda quantity: quantity is None)
    """The peak table's quantity, if the user chose one."""
    peb: Peb | None = define_serial_field()
    """With it, the scorer's output is compared with that of the subject's earlier draws."""

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        names = [feature.name for feature in self.features]
        violations = {
            "it needs either weights or a forest": (self.linear is None) == (self.forest is None),
            "it has both a cut-off and risk groups": self.cutoff is not None and self.risk_bounds,
            "the bounds of its risk groups must rise": any(a >= b for a, b in pairwise(self.risk_bounds)),
            "it has no inputs": not self.inputs,
            "a feature is listed twice": len(set(names)) < len(names),
            "a covariate needs one median for each input": any(
                len(covariate.medians) != len(covariate.inputs) for covariate in self.covariates
            ),
            "a feature is not one of the common peaks": self.preprocessing
            and not set(names) <= set(self.preprocessing.peak_names),
            "raw points cannot be mixed with other features": any(
                feature.point is not None for feature in self.features
            )
            and (self.preprocessing or any(feature.point is None for feature in self.features)),
        }
        if messages := [message for message, is_violated in violations.items() if is_violated]:
            raise ValueError("; ".join(messages))
        self.scorer.check(len(self.inputs))
        return self

    @property
    def max_missing_share(self) -> float:
        # In format 1, the default of `missing` was "fail".
        is_stated = self.format > 1 or "missing" in self.recipe.model_fields_set
        return self.recipe.max_missing_share if is_stated else 0.0

    @property
    def scorer(self) -> Linear | Trees:
        return self.linear or self.forest or Linear([], 0.0)

    @property
    def inputs(self) -> list[str]:
        return [feature.name for feature in self.features] + [
            name for covariate in self.covariates for name in covariate.inputs
        ]


def parse_frozen_model(source: FrozenModel | bytes | str) -> FrozenModel:
    """Return a model that is safe to apply, or refuse. A `FrozenModel` is validated again, since it may be mutated."""
    text = source.model_dump_json(exclude_unset=True) if isinstance(source, FrozenModel) else source
    if len(text) > MAX_MODEL_BYTES:
        raise Refusal(
            f"The model is larger than {MAX_MODEL_BYTES >> 20} MB.",
            code="model_too_large",
            max_bytes=MAX_MODEL_BYTES,
        )
    try:
        return FrozenModel.model_validate_json(text, strict=True)
    except ValidationError as error:
        errors = error.errors(include_input=False)
        if any(detail["loc"] == ("format",) for detail in errors):
            raise Refusal(
                "The model is of a format that this version of StudyVault cannot read.",
                code="unsupported_model_format",
            ) from None
        location = ".".join(map(str, errors[0]["loc"]))
        cause = describe_validation_error(errors[0]).removesuffix(".")
        raise Refusal(
            f"This is not a usable model{f', at {quote_text(location)}' if location else ''}: {cause}.",
            code="invalid_model",
            location=location,
            cause=cause,
        ) from None
