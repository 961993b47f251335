"""The documents of a plate layout and its shipment."""

from typing import Literal, Self, get_args

from pydantic import Field, model_validator

from analysis.design.plates import count_required_plates, list_usable_wells, well_names
from studyvault.records.base import Document, Record

ArrivalStatus = Literal["arrived", "missing", "failed"]
STATUSES: dict[str, ArrivalStatus] = {status: status for status in get_args(ArrivalStatus)}
STATUS_COLUMN = "status"
DEFAULT_POOLS_PER_PLATE = 2
SPECIMENS_PER_DUPLICATE = 20


class LayoutSettings(Record):
    size: int = Field(
        default=96, title="Wells on a plate", description="96, 384, or the size of a batch.", ge=2, le=10_000
    )
    rows: int | None = Field(
        default=None,
        title="Rows on a plate",
        description="Only for a plate of no standard size. Without it, a batch's places are numbered.",
        ge=1,
        le=52,
    )
    reserved: list[str] = Field(
        default=[],
        title="Reserved wells",
        description="Left empty on every plate, for the lab's own standards, such as: A1, B1",
        max_length=10_000,
    )
    duplicates: int | None = Field(
        default=None,
        title="Blind duplicates",
        description=f"Specimens that get a second aliquot. Left empty, one in {SPECIMENS_PER_DUPLICATE}.",
        ge=0,
    )
    pooled: int | None = Field(
        default=None,
        title="Pooled controls on a plate",
        description=f"Left empty, {DEFAULT_POOLS_PER_PLATE}.",
        ge=0,
    )
    volume: float = Field(default=100, title="Volume of an aliquot, in µl", gt=0, le=100_000)
    balance_on: list[str] = Field(
        default=[],
        title="Also balance on",
        description="The matching variables. Numbers are taken in thirds. Many small strata balance the outcome less well.",
        json_schema_extra={"choices": "columns"},
        max_length=6,
    )

    @property
    def wells(self) -> tuple[str, ...]:
        return well_names(self.size, self.rows)

    @property
    def reserved_wells(self) -> list[str]:
        return " ".join(self.reserved).upper().replace(",", " ").split()

    def count_plates(self, aliquot_count: int, pools_per_plate: int) -> int:
        return count_required_plates(
            aliquot_count, len(list_usable_wells(self.wells, self.reserved_wells)), pools_per_plate
        )

    @model_validator(mode="after")
    def _check_plate_capacity(self) -> Self:
        self.count_plates(1, self.pooled or 0)
        return self


class ImportedLabels(Record):
    """The labels that the tubes already carry: one or more for each specimen pseudonym, and any of a pool."""

    specimens: dict[str, list[str]]
    pools: list[str]


class LayoutRequest(Document):
    """`settings` has its counts filled in."""

    settings: LayoutSettings
    labels: ImportedLabels | None


class Randomisation(Document):
    """How a layout was drawn. `seed` and the plate map reveal outcomes, and the other fields reveal their counts."""

    settings: LayoutSettings
    imported: bool
    seed: str
    plates: int
    validation_balanced: bool
    training_balanced: bool
    reason: str | None


class PlateMap(Document):
    """The part of a layout that a team receives. `codes`, `plates` and `wells` have one item a tube, in run order."""

    size: int
    rows: int | None
    reserved: list[str]
    volume: float
    codes: list[str]
    plates: list[int]
    wells: list[str]

    @property
    def tubes(self) -> list[tuple[str, int, str]]:
        return list(zip(self.codes, self.plates, self.wells, strict=True))

    def select_codes(self, codes: set[str]) -> Self:
        rows = [row for row, code in enumerate(self.codes) if code in codes]
        return self.model_copy(
            update={name: [getattr(self, name)[row] for row in rows] for name in ("codes", "plates", "wells")}
        )


class Arrivals(Document):
    """A code that is absent from `statuses` has not been recorded yet."""

    statuses: dict[str, ArrivalStatus]
