"""Loads the specimens' outcomes together with their measurements, for commands that run outside a study."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from studyvault.errors import BadInput, Problem, Refusal
from studyvault.loading.axes import find_axis_columns
from studyvault.loading.base import LoadedMeasurements, LoadRequest
from studyvault.loading.measurements import load_measurements
from studyvault.loading.roles import build_sheet_reading
from studyvault.loading.separation import describe_separating_features
from studyvault.loading.sheets import SheetColumns, read_file_ids, read_sample_sheet
from studyvault.loading.specimen_rows import load_specimen_rows
from studyvault.records.measurements import Measurements
from studyvault.records.reading import Reading
from studyvault.tables import ReadOptions, Table, read_table, write_csv
from studyvault.tables.formatting import format_list, quote_text
from studyvault.tables.labels import normalize_label
from studyvault.tables.missing_outcomes import drop_missing_outcomes
from studyvault.tables.spectra.files import contains_spectra


class SampleFiles:
    """`table` has one row a specimen, with the named `columns`. Read its outcomes, then call `load_measurements`.

    Without `sheet_path`, a table supplies its own `columns`, and spectra have the columns `file` and `folder`.
    """

    def __init__(
        self, data_path: Path, sheet_path: Path | None, columns: SheetColumns, options: ReadOptions
    ) -> None:
        self._data_path, self._sheet_path, self._options = data_path, sheet_path, options
        self.columns = columns
        self._spectra: LoadedMeasurements | None = None
        if sheet_path:
            table = read_sample_sheet(sheet_path, options, columns.named, sheet=columns.samples_sheet)
        elif contains_spectra(data_path):
            _require_own_columns({*columns.named} <= {"file", "folder"})
            self._spectra = load_measurements(data_path, options=options)
            directories = [PurePosixPath(name).parent.name for name in self._spectra.sources]
            rows = zip(self._spectra.measurements.keys, directories, strict=True)
            table = read_table(write_csv(["file", "folder"], rows))
        else:
            table = read_table(data_path, options=options, expect=[*columns.named, *columns.exclude])
            _require_own_columns(
                bool(table.find_column(columns.outcome)) or not find_axis_columns(table.columns)[0]
            )
        self._full_table = table
        labels = [*columns.case, *columns.control, *columns.other]
        table = drop_missing_outcomes(table, columns.outcome, columns.time, labels)
        self._dropped_count = len(self._full_table) - len(table)
        self.table = _drop_repeated_other_rows(table, columns)

    @property
    def has_file_order(self) -> bool:
        """Whether `table` lists spectrum files by directory, so that its order follows the outcome."""
        return self._spectra is not None

    def load_measurements(self, outcomes: Mapping[str, bool]) -> tuple[Measurements, list[Reading]]:
        """Return the measurements and each file's reading. Every ID in `outcomes` must have been measured."""
        columns, full_table = self.columns, self._full_table
        arguments: dict[str, Any] = {
            "id_column": columns.id,
            "ids": outcomes,
            "other_ids": set(full_table.text(columns.id))
            - set(outcomes)
            - ({""} if self._sheet_path else set()),
            "roles": columns.roles,
            "features": columns.include,
            "quantity": columns.quantity,
        }
        if self._spectra:
            loaded = self._spectra
        elif self._sheet_path:
            files = read_file_ids(full_table, columns.id)
            loaded = load_measurements(self._data_path, files=files, options=self._options, **arguments)
        else:
            request = LoadRequest(file_name=self._data_path.name, **arguments)
            loaded = load_specimen_rows(full_table, request, full_table.require_column(columns.id))
        self._check_coverage(loaded, outcomes)
        questions = describe_separating_features(loaded.measurements, outcomes)
        reading = note_unmatched(loaded)
        readings = [reading.model_copy(update={"questions": reading.questions + questions})]
        if self._spectra:
            readings.append(build_sheet_reading(self.table, "the list of files", columns.roles))
        elif self._sheet_path:
            readings.append(build_sheet_reading(self.table, self._sheet_path.name, columns.roles))
        readings[-1] = readings[-1].model_copy(update={"rows_without_outcome": self._dropped_count})
        return loaded.measurements, readings

    def _check_coverage(self, loaded: LoadedMeasurements, outcomes: Mapping[str, bool]) -> None:
        measured_ids = set(loaded.measurements.keys)
        if problems := [
            Problem(f"{quote_text(key)} has no measurements in {quote_text(self._data_path.name)}", row)
            for key, row in zip(self.table.text(self.columns.id), self.table.row_numbers, strict=True)
            if key in outcomes and key not in measured_ids
        ]:
            raise BadInput(problems)
        for name in self.columns.exclude:
            if not loaded.has_column(name):
                (loaded.table or self.table).require_column(name)


def note_unmatched(loaded: LoadedMeasurements) -> Reading:
    """Return `loaded.reading`, with a note of what matched no ID."""
    notes = (
        [f"Left out, since no sample has their ID: {format_list(loaded.unmatched)}."]
        if loaded.unmatched
        else []
    )
    return loaded.reading.model_copy(update={"notes": loaded.notes + notes})


def _require_own_columns(has_columns: bool) -> None:
    if not has_columns:
        raise Refusal(
            "The outcomes must come from a table with one row a specimen: give it with --samples. "
            "For spectra in one folder a class, --id file --outcome folder will do.",
            code="sample_sheet_required",
        )


def _drop_repeated_other_rows(table: Table, columns: SheetColumns) -> Table:
    """Rows that are neither case nor control, such as QC injections, may share an ID or have none."""
    if not columns.other:
        return table
    outcome = table.require_column(columns.outcome)
    other_labels = set(map(normalize_label, table.declarations.resolve_labels(outcome, columns.other)))
    ids = table.text(columns.id)
    counts = Counter(ids)
    rows = [
        row
        for row, (key, label) in enumerate(zip(ids, table.levels(outcome), strict=True))
        if (key and counts[key] == 1) or normalize_label(label or "") not in other_labels
    ]
    if len(rows) < len(table):
        table.notes.append(
            f"Left out for being neither case nor control, with no ID of their own: {len(table) - len(rows):,} of the rows."
        )
    return table.take_rows(rows) if rows else table
