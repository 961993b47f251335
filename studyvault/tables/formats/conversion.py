"""The result of reading a format, and the steps that several formats share."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from studyvault.errors import Refusal
from studyvault.tables.cells import BLANK_CELL
from studyvault.tables.declarations import Declarations, DeclaredRole
from studyvault.tables.formatting import format_list
from studyvault.tables.grid import Grid, RawSheet
from studyvault.tables.labels import normalize_label
from studyvault.tables.region import DataRegion, check_row_widths

Column = tuple[str, DeclaredRole | None]
"""A name, and the role that the format gives it."""


@dataclass(frozen=True)
class Conversion:
    """A file's cells as a rectangle under one header."""

    region: DataRegion
    declarations: Declarations = field(default_factory=Declarations)
    sheets: list[str] = field(default_factory=list)
    """The values that `ReadOptions.sheet` can take."""
    locate_in_file: Callable[[int, int], tuple[int, str]] | None = None
    """As in `Table`."""


def build_conversion(
    file_format: str,
    grid: Grid,
    columns: Sequence[Column],
    row_numbers: np.ndarray,
    notes: Iterable[str] = (),
) -> Conversion:
    if not grid.row_count or not columns:
        raise Refusal(f"The {file_format} holds no data.", code="no_data_rows", file_format=file_format)
    names = [name for name, _ in columns]
    region = DataRegion(
        grid=grid,
        header_row=1,
        header_cells=grid.store.add_text(names),
        row_numbers=row_numbers,
        column_indices=list(range(len(names))),
        names=names,
        notes=[f"Format: {file_format}.", *notes],
    )
    return Conversion(region, Declarations(file_format, {name: role for name, role in columns if role}))


def select_cells(
    file_format: str,
    sheet: RawSheet,
    header: int,
    rows: Sequence[int] | np.ndarray,
    columns: Mapping[int, Column],
    notes: Iterable[str] = (),
) -> Conversion:
    """`header`, `rows` and the keys of `columns` are indices in `sheet`. The ID becomes the first column."""
    rows = np.asarray(rows, int)
    check_row_widths(sheet, rows, max(columns) + 1)
    indices = sorted(columns, key=lambda index: columns[index][1] != "id")
    grid = sheet.to_grid().take(rows, indices)
    conversion = build_conversion(
        file_format, grid, [columns[index] for index in indices], sheet.row_numbers[rows], notes
    )
    region = replace(conversion.region, header_row=int(sheet.row_numbers[header]), column_indices=indices)
    return replace(conversion, region=region)


def blank_missing_values(conversion: Conversion, missing_values: Iterable[str]) -> Conversion:
    """Blank the cells that hold any of `missing_values`, and count them in a note."""
    region, counts = conversion.region, Counter[str]()
    indices = region.grid.get_indices()
    for text in missing_values:
        is_missing = region.grid.store.equals(indices.ravel(), text).reshape(indices.shape)
        indices[is_missing], counts[text] = BLANK_CELL, int(is_missing.sum())
    if not counts.total():
        return conversion
    note = f"Read {counts.total():,} of the cells as missing: {format_list(list(+counts))}."
    grid = Grid.from_indices(region.grid.store, indices)
    return replace(conversion, region=replace(region, grid=grid, notes=[*region.notes, note]))


def restore_names(region: DataRegion, known_names: Iterable[str]) -> DataRegion:
    """Give each of a format's `known_names` its own spelling, such as SampleID for “sample_id”."""

    def get_key(name: str) -> str:
        return name.replace("_", "").replace(" ", "").lower()

    spellings = {get_key(name): name for name in known_names if name not in region.names}
    return replace(region, names=[spellings.pop(get_key(name), name) for name in region.names])


def qualify_repeated_names(names: Sequence[str], qualifiers: Sequence[str]) -> list[str]:
    """Append its qualifier to each of `names` that is not unique."""
    counts = Counter(names)
    return [
        f"{name} ({qualifier})" if counts[name] > 1 else name
        for name, qualifier in zip(names, qualifiers, strict=True)
    ]


def select_value_labels(
    labels_by_column: Mapping[str, Mapping[str, str]],
    get_values: Callable[[str], Collection[str]],
    notes: list[str],
) -> dict[str, dict[str, str]]:
    """The labels of the categorical columns, in which most distinct values have one.

    A label in any other column usually marks an undeclared missing value, and is appended to `notes`.
    """
    selected = {}
    for column, labels in labels_by_column.items():
        values = set(get_values(column)) - {""}
        labelled = sorted(values & labels.keys())
        if 2 * len(labelled) > len(values):
            # Two codes must never become one level.
            counts = Counter(map(normalize_label, [*labels.values(), *values - labels.keys()]))
            selected[column] = {
                code: label if label and counts[normalize_label(label)] == 1 else f"{label} ({code})".strip()
                for code, label in labels.items()
            }
        elif labelled:
            pairs = format_list([f"{code} = {labels[code]}" for code in labelled])
            notes.append(
                f"{format_list([column])} has labelled values that are not declared missing, "
                f"and are read as they are: {pairs}."
            )
    return selected


def build_damage_refusal(file_format: str, cause: str = "it is damaged or cut short") -> Refusal:
    return Refusal(
        f"The {file_format} cannot be read: {cause}.", code="format_damaged", file_format=file_format
    )
