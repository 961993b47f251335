"""The counts from which a plan's power is estimated before its signer may see an outcome.

They are fixed when the manifest is checked and depend on no plan, so drafting plans reveals nothing further.
"""

from studyvault.records.base import Record

ALL_CONTROLS = ""


class ClassCounts(Record):
    """`cases`, `cases_within` and `controls` count subjects.

    `cases_within` and `case_specimens_within` are cumulative: one count for each of `DesignCounts.day_bounds`,
    then one for any time before diagnosis. `controls` is by group, with `ALL_CONTROLS` for the total.
    """

    cases: int
    cases_within: list[int]
    case_specimens_within: list[int]
    controls: dict[str, int]


class CohortCounts(ClassCounts):
    """Of one cohort or site, or of several that are too small to be counted apart."""

    levels: list[str]


class ColumnCounts(Record):
    """What a column can support as a subgroup or an adjustment. It holds no count by outcome.

    A cut outside `split_range` leaves very few specimens on one side. `no_strata_overlap` and
    `no_range_overlap` list the control groups that lack, for many cases, an equal or a surrounding value.
    """

    level_count: int
    missing_count: int
    split_range: tuple[float, float] | None = None
    has_small_level: bool = False
    no_strata_overlap: list[str] = []
    no_range_overlap: list[str] = []


class WeightEfficiency(Record):
    """Kish's effective sample size under the sampling weights, as a share of the count. `controls` is by group."""

    cases: float
    controls: dict[str, float]


class DesignCounts(Record):
    """`cohorts` is by role, as in `Outline.cohorts`."""

    day_bounds: list[int]
    total: ClassCounts
    cohorts: dict[str, list[CohortCounts]]
    columns: dict[str, ColumnCounts]
    weight_efficiency: WeightEfficiency | None = None
