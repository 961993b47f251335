"""The three kinds of size question, and their answer."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from studyvault.display.numbers import format_share
from studyvault.records.base import Record
from studyvault.records.plan_tranches import (
    INVALID_FRACTIONS_MESSAGE,
    MIN_TRANCHE_FRACTION,
    list_tranche_shares,
)


def _create_rate_field(title: str, description: str = "", default: Any = ...) -> Any:
    return Field(default, title=title, description=description, gt=0, lt=1)


def _create_control_ratio_field() -> Any:
    return Field(4, title="Controls a case", description="In the primary control group.", ge=0.1, le=100)


def _create_sd_ratio_field() -> Any:
    description = "The spread of the cases' scores over the controls'."
    return Field(default=1, title="SD ratio", description=description, ge=0.1, le=10)


class _Question(Record):
    """`request_size` fills `teams` and `alpha_share`. A question stored by release 0.1.0 has neither."""

    power: float = Field(default=0.8, title="Power", ge=0.5, lt=1)
    level: float = Field(
        default=0.975,
        title="Level of the one-sided bounds",
        description="As in the plan, before its error rate is divided among the steps and the teams.",
        gt=0.5,
        lt=1,
    )
    training_fraction: float = Field(
        default=0.5,
        title="Training fraction",
        description="Only the rest is scored in Step 2. Give 0 for a study with no split.",
        ge=0,
        lt=1,
    )

    teams: int | None = Field(
        default=None,
        title="Teams",
        description="They share the error rate by Holm's rule. By default, as many as the study has or plans.",
        ge=1,
        le=1000,
    )
    alpha_share: float | None = Field(
        default=None,
        title="The step's share of the error rate",
        description="By default, the plan's share for Step 2, or 1 with no split.",
        ge=0.001,
        le=1,
    )

    tranche_fractions: list[float] = Field(
        default=[],
        title="Interim looks",
        description="For a study in tranches: the share of the specimens at each look, such as: 0.5",
        max_length=4,
    )
    futility_level: float = Field(
        default=0.975,
        title="Level of the futility bound",
        description="Only with interim looks.",
        gt=0.5,
        le=0.999,
    )
    efficacy_spending: Literal["obrien_fleming", "pocock"] | None = Field(
        default=None,
        title="Spending function for efficacy",
        description="Only with interim looks. Without one, a team stops only for futility.",
    )

    def get_tranche_settings(self) -> dict[str, Any]:
        names = {"tranche_fractions", "futility_level", "efficacy_spending"}
        return self.model_dump(include=names) if self.tranche_fractions else {}

    @model_validator(mode="after")
    def _check_tranches(self) -> Self:
        if min(list_tranche_shares(self.tranche_fractions)) < MIN_TRANCHE_FRACTION:
            raise ValueError(f"{INVALID_FRACTIONS_MESSAGE}.")
        if self.efficacy_spending and not (self.tranche_fractions and self.get_criteria()):
            raise ValueError(
                "Stopping for efficacy needs an interim look and a success criterion, which a gain lacks."
            )
        return self

    def get_criteria(self) -> dict[str, float]:
        raise NotImplementedError

    @property
    def error_rate(self) -> float:
        """The one-sided error rate for one team in the step that is sized."""
        return round((1 - self.level) * (self.alpha_share or 1) / (self.teams or 1), 12)

    def _get_required_gaps(self) -> dict[str, tuple[float, float]]:
        """Return each (minimum, hoped) pair, keyed by the error message for when hoped <= minimum."""
        raise NotImplementedError

    @model_validator(mode="after")
    def _check_hoped_values(self) -> Self:
        for message, (minimum, hoped) in self._get_required_gaps().items():
            if hoped <= minimum:
                raise ValueError(f"The hoped-for {message}.")
        return self


class CutoffQuestion(_Question):
    """A fixed cut-off"""

    aim: Literal["cutoff"] = "cutoff"
    least_sensitivity: float = _create_rate_field("Least acceptable sensitivity", "As a share, such as 0.75.")
    hoped_sensitivity: float = _create_rate_field("Hoped-for sensitivity")
    least_specificity: float = _create_rate_field("Least acceptable specificity")
    hoped_specificity: float = _create_rate_field("Hoped-for specificity")

    def _get_required_gaps(self) -> dict[str, tuple[float, float]]:
        return {
            "sensitivity must be above the least acceptable": (
                self.least_sensitivity,
                self.hoped_sensitivity,
            ),
            "specificity must be above the least acceptable": (
                self.least_specificity,
                self.hoped_specificity,
            ),
        }

    def describe_claim(self) -> str:
        return (
            f"a sensitivity above {format_share(self.least_sensitivity)} and a specificity above "
            f"{format_share(self.least_specificity)} at a fixed cut-off, if they are truly "
            f"{format_share(self.hoped_sensitivity)} "
            f"and {format_share(self.hoped_specificity)}"
        )

    def get_criteria(self) -> dict[str, float]:
        return {
            "minimum_sensitivity": self.least_sensitivity,
            "minimum_specificity": self.least_specificity,
        }

    def get_assumptions(self) -> dict[str, float]:
        return {"hoped_sensitivity": self.hoped_sensitivity, "hoped_specificity": self.hoped_specificity}


class SensitivityQuestion(_Question):
    """Sensitivity at a target specificity"""

    aim: Literal["sensitivity"] = "sensitivity"
    least_sensitivity: float = _create_rate_field("Least acceptable sensitivity", "As a share, such as 0.5.")
    hoped_sensitivity: float = _create_rate_field("Hoped-for sensitivity")
    specificity: float = _create_rate_field("Target specificity", default=0.98)
    controls_per_case: float = _create_control_ratio_field()
    sd_ratio: float = _create_sd_ratio_field()

    def _get_required_gaps(self) -> dict[str, tuple[float, float]]:
        return {
            "sensitivity must be above the least acceptable": (self.least_sensitivity, self.hoped_sensitivity)
        }

    def describe_claim(self) -> str:
        return (
            f"a sensitivity above {format_share(self.least_sensitivity)} at {format_share(self.specificity)} specificity, "
            f"if it is truly {format_share(self.hoped_sensitivity)} and the SD ratio is {self.sd_ratio:g}"
        )

    def get_criteria(self) -> dict[str, float]:
        return {"minimum_sensitivity_at_specificity": self.least_sensitivity}

    def get_assumptions(self) -> dict[str, float]:
        return {"hoped_sensitivity_at_specificity": self.hoped_sensitivity, "sd_ratio": self.sd_ratio}


class GainQuestion(_Question):
    """An AUC gain over the comparator"""

    aim: Literal["gain"] = "gain"
    comparator_auc: float = _create_rate_field("Comparator's AUC")
    hoped_auc: float = _create_rate_field("Hoped-for AUC")
    correlation: float = Field(
        default=0,
        title="Correlation",
        description="Of the two scores, within cases and within controls. 0 is the cautious choice.",
        gt=-1,
        lt=1,
    )
    controls_per_case: float = _create_control_ratio_field()
    sd_ratio: float = _create_sd_ratio_field()
    matched: bool = Field(
        default=False,
        title="Matched sets",
        description="The AUCs are adjusted ones, which rank each case among its own matched controls.",
    )

    def _get_required_gaps(self) -> dict[str, tuple[float, float]]:
        return {"AUC must be above the comparator's": (self.comparator_auc, self.hoped_auc)}

    def describe_claim(self) -> str:
        return (
            f"an {'adjusted ' * self.matched}AUC above the comparator's {self.comparator_auc:g}, "
            f"if it is truly {self.hoped_auc:g} "
            f"and the scores' correlation is {self.correlation:g}"
            + f", with an SD ratio of {self.sd_ratio:g}"
            * (self.sd_ratio != 1)
        )

    def get_criteria(self) -> dict[str, float]:
        return {}

    def get_assumptions(self) -> dict[str, float]:
        return {
            "comparator_auc": self.comparator_auc,
            "hoped_auc": self.hoped_auc,
            "score_correlation": self.correlation,
            "sd_ratio": self.sd_ratio,
        }


Question = CutoffQuestion | SensitivityQuestion | GainQuestion
QUESTION_TYPES: dict[str, type[Question]] = {
    "cutoff": CutoffQuestion,
    "sensitivity": SensitivityQuestion,
    "gain": GainQuestion,
}


class SizePoint(Record):
    cases: int
    controls: int
    power: float


class TrancheSize(Record):
    """The power with the interim looks, and one team's expected number of scored specimens."""

    power: float
    expected_specimens_hoped: float
    expected_specimens_useless: float


class Size(SizePoint):
    """`cases` and `controls` are for the whole study, of which the validation part is scored."""

    validation_cases: int
    validation_controls: int
    curve: list[SizePoint]
    method: str
    seed: int | None
    tranches: TrancheSize | None = None
