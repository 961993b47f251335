"""The design and the summary of a sample from a cohort. Eligibility rules are data, and are never executed."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from analysis.design.cohort import FlowStep
from analysis.design.matching import Balance
from analysis.design.sampling import GroupCount
from studyvault.records.base import Document, Record
from studyvault.records.read_options import ReadOptions

ConditionTest = Literal["is", "is not", "<", "<=", ">", ">=", "is recorded", "is blank"]
# A column derived from the date of draw, for rules, matching and the manifest.
YEAR = "year_of_draw"


def _create_column_field(title: str, description: str = "", default: Any = ...) -> Any:
    return Field(default, title=title, description=description, json_schema_extra={"choices": "columns"})


class Condition(Record):
    """`value` is a number, a date such as 2020-05-13, or for “is” and “is not”, texts between semicolons."""

    column: str | None = _create_column_field("Column", default=None)
    test: ConditionTest = Field(default="is", title="Test")
    value: str = Field(default="", title="Value", max_length=500)

    @model_validator(mode="after")
    def _check_value_matches_test(self) -> Self:
        if self.column is None and self.value:
            raise ValueError("Choose the column that the value is for.")
        if self.column is not None and bool(self.value.strip()) == (self.test in ("is recorded", "is blank")):
            raise ValueError(f"The test “{self.test}” takes {'no' if self.value.strip() else 'a'} value.")
        return self

    @property
    def description(self) -> str:
        return (
            f"{self.column} {self.test} {self.value}".strip() if self.column else "anyone who is never a case"
        )


class Eligibility(Condition):
    """What a specimen must meet to be eligible."""

    column: str = _create_column_field("Column")


class ControlSource(Condition):
    """A control group. With no column, it is drawn from everyone who is never a case."""

    name: str = Field(title="Name", min_length=1, max_length=80)
    ratio: int = Field(title="Controls a case", ge=1, le=100)


class Matching(Record):
    """Exactly, unless in bands of `width` or `within` a distance. For a date, both are in days."""

    column: str = _create_column_field("Column")
    width: float | None = Field(default=None, title="In bands of", gt=0)
    within: float | None = Field(default=None, title="Or within", ge=0)

    @model_validator(mode="after")
    def _check_single_method(self) -> Self:
        if self.width is not None and self.within is not None:
            raise ValueError("Match in bands or within a distance, not both.")
        return self

    @property
    def description(self) -> str:
        if self.width is not None:
            return f"{self.column} in bands of {self.width:g}"
        return self.column if self.within is None else f"{self.column} within {self.within:g}"


class CohortColumns(Record):
    specimen: str = _create_column_field("Specimen ID")
    subject: str = _create_column_field("Subject ID")
    drawn: str = _create_column_field("Date of draw")
    diagnosed: str = _create_column_field("Date of diagnosis")
    status: str | None = _create_column_field(
        "Status", "Without one, a case is a subject with a date of diagnosis.", None
    )
    case: list[str] = Field(default=[], title="Statuses that mean case")
    left_out: list[str] = Field(
        default=[],
        title="Statuses to leave out",
        description="Neither case nor control. One other status must remain.",
    )
    individual: bool = Field(
        default=False, title="Make matched sets", description="Otherwise controls are matched by frequency."
    )
    weights: bool = Field(
        default=False,
        title="Add sampling weights",
        description="With them, results describe the whole cohort, and not controls who resemble the cases.",
    )
    earlier_draws: int = Field(
        default=0,
        title="Earlier draws a subject",
        description="At most this many, for a serial study. Cases and controls get histories of equal length.",
        ge=0,
        le=50,
    )
    covariates: list[str] = _create_column_field("Also show the balance of", default=[])

    @model_validator(mode="after")
    def _check_case_statuses(self) -> Self:
        if (self.status is None) == bool(self.case) or (self.left_out and not self.case):
            raise ValueError("Give both a status column and the statuses that mean case, or neither.")
        if self.earlier_draws and self.weights:
            raise ValueError("A sample with earlier draws cannot have sampling weights.")
        return self


class SampleDesign(CohortColumns):
    """Rules apply in turn, and groups are drawn in turn, so put the general population first."""

    rules: list[Eligibility] = []
    groups: list[ControlSource] = Field(min_length=1, max_length=12)
    match: list[Matching] = []


class SampleRequest(Document):
    """With no `design`, the file is only previewed. `seed` is generated by the system, and is hexadecimal."""

    file_name: str
    options: ReadOptions
    design: SampleDesign | None
    seed: str


class Shortfall(Record):
    group: str
    stratum: str
    wanted: int
    drawn: int


class SampleSummary(Document):
    """It names no specimen. `same` says of a repeat whether it gave the first draw's manifest.

    `weight_totals` has the sum of the sampling weights in each group. `date_columns` are the matched or balanced
    columns that hold dates. Summaries stored by release 0.1.0 have no `unmatched_case_count`.
    """

    design: SampleDesign
    seed: str
    cohort_sha256: str
    flow: list[FlowStep]
    groups: list[GroupCount]
    short: list[Shortfall]
    balance: list[Balance]
    same: bool | None = None
    weight_totals: dict[str, int] = {}
    date_columns: list[str] = []
    unmatched_case_count: int | None = None
