"""The settings of a scan, which come from a plan or from command options."""

from typing import Self

from pydantic import Field, model_validator

from studyvault.records.base import Record
from studyvault.records.plan_fields import AssayType

MAX_PICTURES = 6


class Range(Record):
    """From `low` up to but not including `high`. None leaves that end open."""

    low: float | None = None
    high: float | None = None

    @model_validator(mode="after")
    def _validate_order(self) -> Self:
        if self.low is not None and self.high is not None and self.low >= self.high:
            raise ValueError(f"a range cannot run from {self.low:g} to {self.high:g}")
        return self

    def __str__(self) -> str:
        if self.low is None:
            return "of any value" if self.high is None else f"below {self.high:,g}"
        return f"from {self.low:,g}" + ("" if self.high is None else f" to {self.high:,g}")


class Region(Record):
    """The features that meet every condition given. A name may hold the wildcards * and ?."""

    mz: Range | None = None
    retention_time: Range | None = None
    features: list[str] = []

    def __str__(self) -> str:
        parts = [f"m/z {self.mz}"] if self.mz else []
        parts += [f"retention time {self.retention_time}"] if self.retention_time else []
        parts += [f"features named {', '.join(self.features)}"] if self.features else []
        return " and ".join(parts) or "all features"


class QualityMask(Record):
    """Keep the features `within` a region that are among these shares of the steadiest and the strongest."""

    within: Region = Region()
    lowest_variance: float = Field(default=1, gt=0, le=1)
    highest_mean: float = Field(default=1, gt=0, le=1)


class RuleRecipe(Record):
    """Screen a region for the `top` least p, or all within `p_at_most`. `also` is offered anyway."""

    name: str = "Benchmark rule"
    within: Region = Region()
    top: int = Field(default=100, ge=1, le=1_000)
    p_at_most: float | None = Field(default=None, gt=0, le=1)
    also: list[str] = []


class ScanSettings(Record):
    """With `default_range`, m/z below 500 is implausible if `assay_type` is protein spectra and no range is named.

    `views` and `pairs` ask for more pictures: mean spectra over ranges, and scatter plots of two features.
    """

    implausible: list[Region] = []
    default_range: bool = True
    assay_type: AssayType | None = None
    mask: QualityMask = QualityMask()
    rules: list[RuleRecipe] = [RuleRecipe()]
    threshold: float = Field(default=1e-6, gt=0, lt=1)
    permutations: int = Field(default=10_000, ge=99, le=1_000_000)
    seed: int = Field(default=0, ge=0)
    views: list[Range] = Field(default=[], max_length=MAX_PICTURES)
    pairs: list[tuple[str, str]] = Field(default=[], max_length=MAX_PICTURES)
