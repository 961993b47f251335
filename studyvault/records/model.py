"""A team's model and its predictions, as they are registered and locked."""

from itertools import pairwise
from typing import Literal, Self

from pydantic import Field, model_validator

from studyvault.records.base import Document, Measured, Record
from studyvault.records.histories import Histories, define_serial_field

Direction = Literal["higher", "lower"]
Operator = Literal[">=", ">", "<=", "<"]
MAX_RISK_BOUNDS = 5


class Model(Record):
    """What a team says of its model. A specimen is called positive when `score operator cutoff` holds."""

    name: str = Field(min_length=1, max_length=100, title="Model's name")
    description: str = Field(
        min_length=1,
        max_length=20_000,
        title="Description",
        description="The assays, how the markers are combined, and where the model was developed.",
    )
    markers: list[str] = Field(
        default=[], title="Markers", description="Those that the model uses, spelt as in your file's header."
    )
    direction: Direction = Field(
        default="higher",
        title="Scores that mean case",
        json_schema_extra={"survival_title": "Scores that mean an earlier event"},
    )
    cutoff: float | None = Field(
        default=None,
        title="Cut-off",
        description="Leave it empty for calls only, or where no one cut-off applies.",
        json_schema_extra={"only": "binary"},
    )
    operator: Operator = Field(
        default=">=", title="Positive when the score is", json_schema_extra={"only": "binary"}
    )
    risk_bounds: list[float] = Field(
        default=[],
        max_length=MAX_RISK_BOUNDS,
        title="Bounds of the risk groups",
        description="Rising scores, fixed on your training data, such as: -0.4, 0.7. "
        "A score at a bound goes with the scores above it. Without bounds there are no Kaplan-Meier curves.",
        json_schema_extra={"only": "survival"},
    )
    formula: str = Field(
        default="",
        max_length=10_000,
        title="Formula",
        description="Optional, such as: score = logistic(-8 + 1.2 * ln(HE4) + 0.7 * ln(`CA19-9`)). "
        "A worker checks that it gives your predictions.",
    )
    scores_are_risks: bool = Field(
        default=False,
        title="Scores are risks",
        description="Each is a probability, so calibration can be assessed.",
        json_schema_extra={
            "survival_description": "Each is the probability of the event by the plan's horizon, "
            "so calibration can be assessed."
        },
    )
    risk_reference: Literal["population", "sample"] = Field(
        default="population",
        title="Risks are for the",
        description="“sample” if the model was fitted to cases and controls in this study's proportions, "
        "with no correction for the population's prevalence.",
        json_schema_extra={"only": "binary"},
    )
    internal_estimate: float | None = Field(
        default=None,
        ge=0,
        le=1,
        title="Internally validated AUC",
        description="Optional: your own estimate by cross-validation or bootstrap. "
        "Results show it, as your claim, beside the validation's.",
        json_schema_extra={"survival_title": "Internally validated C"},
    )

    @model_validator(mode="after")
    def _validate_risk_bounds(self) -> Self:
        if any(a >= b for a, b in pairwise(self.risk_bounds)):
            raise ValueError("The bounds of the risk groups must rise")
        return self

    @model_validator(mode="after")
    def _validate_operator(self) -> Self:
        if self.cutoff is not None and self.operator.startswith(">") != (self.direction == "higher"):
            raise ValueError(
                f"“{self.operator}” contradicts a model in which {self.direction} scores mean case"
            )
        return self


class Registration(Document):
    model: Model


class Origins(Record):
    """Each class's probability for every code, or 1 and 0 where the team named a class and `is_ranked` is false."""

    probabilities: dict[str, list[float]]
    is_ranked: bool


class Predictions(Document):
    """One item a code in every list. A failed row has a reason, and neither score nor call.

    `calls` is filled in from the cut-off where the team gave only scores. `reproduced` says whether
    the model's formula or frozen model gives these predictions, and is None with neither.
    `training_scores` are any that the team gave for codes of the training part.
    `histories` are those of a serial release, in which order a formula or frozen model reads the draws.
    """

    model: Model
    codes: list[str]
    scores: Measured | None
    calls: list[bool | None] | None
    failed: list[str | None]
    markers: dict[str, Measured]
    reproduced: bool | None = None
    training_scores: Measured | None = None
    origins: Origins | None = None
    histories: Histories | None = define_serial_field()
