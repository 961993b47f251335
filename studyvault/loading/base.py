"""The request and the result of loading measurements."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from studyvault.records.measurements import Measurements
from studyvault.records.reading import ColumnRole, Reading
from studyvault.tables import Table
from studyvault.tables.normalization import normalize_text


@dataclass(frozen=True)
class LoadRequest:
    """What the caller knows of a file. `load_measurements` documents the fields."""

    file_name: str = ""
    id_column: str | None = None
    ids: Collection[str] | None = None
    other_ids: Collection[str] = ()
    files: Mapping[str, str] | None = None
    roles: Mapping[str, ColumnRole] = field(default_factory=dict)
    features: Sequence[str] = ()
    quantity: str | None = None
    run_column: str | None = None
    replicate_column: str | None = None
    is_scoring: bool = False


@dataclass(frozen=True)
class LoadedMeasurements:
    """Measurements in the source's row order. `sources` has the file name, column name or ID of each row.

    `unmatched` lists the rows, columns or files that match no ID. `table` has the rows that were loaded, if the
    file has one row a specimen, so that the caller can read its other columns. `uses_files` says whether the
    request's `files` identified the specimens.
    """

    measurements: Measurements
    sources: list[str]
    unmatched: list[str]
    reading: Reading
    table: Table | None = None
    uses_files: bool = False
    column_names: Collection[str] = ()
    """The names of a table's columns and features, including those that were left out."""

    @property
    def notes(self) -> list[str]:
        return self.reading.notes

    def has_column(self, name: str) -> bool:
        return normalize_text(name) in self._normalized_names

    @cached_property
    def _normalized_names(self) -> set[str]:
        return set(map(normalize_text, self.column_names or self.measurements.features))
