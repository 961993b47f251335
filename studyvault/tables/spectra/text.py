"""Parses two columns of text: m/z, then intensity. `read_spectra` puts the file's name before each message."""

import csv
import io
import re
from contextlib import suppress
from dataclasses import replace

import numpy as np

from studyvault.errors import BadInput, Problem, Refusal
from studyvault.records.read_options import ReadOptions
from studyvault.tables.delimited import DelimitedReader
from studyvault.tables.formatting import format_option
from studyvault.tables.reader import read_table

_COLUMNS = ["m/z", "intensity"]
_MAX_PROBLEMS = 3
_STARTS_WITH_NUMBER = re.compile(r"""\s*["']?[-+−]?[.,]?\d[\d.,eE+-]*(["'\s,;|]|$)""")
_INVALID_MZ = re.compile(
    r"|nan?|n/a|-?inf(inity)?|#\S+[!?]|#n/a|[<>≤≥*]+ ?\d+|[^#:=]*\d[.,]\d[^:=]*", re.IGNORECASE
)


def parse_text_spectrum(data: bytes, options: ReadOptions) -> tuple[np.ndarray, np.ndarray]:
    """The m/z values and intensities. Lines before the first point, and lines that start with #, are skipped."""
    encoding = DelimitedReader(io.BytesIO(data), options.encoding, lambda offset: None).encoding
    try:
        lines = data.decode(encoding).splitlines()
    except UnicodeError:
        raise Refusal(
            f"it is not {encoding.upper()} text. Name its encoding with {format_option('encoding')}.",
            code="wrong_encoding",
            encoding=encoding,
        ) from None
    start = next((index for index, line in enumerate(lines) if _STARTS_WITH_NUMBER.match(line)), None)
    if start is None:
        raise Refusal(
            "no line starts with a number, so it is not a spectrum of m/z and intensity.",
            code="not_a_spectrum",
        )
    separator = _detect_separator(lines[start].strip())
    while start and _is_invalid_point(lines[start - 1], separator):
        start -= 1
    if options.decimal != ",":
        with suppress(ValueError):
            points = np.loadtxt(lines[start:], delimiter=separator.strip() or None, quotechar='"', ndmin=2)
            if points.shape[1] == 2 and np.isfinite(points).all():
                return points[:, 0], points[:, 1]
    return _parse_as_table(lines, start, separator, options)


def _detect_separator(line: str) -> str:
    separator = next((candidate for candidate in ";|" if candidate in line), ",")
    if re.search(r"[^,\s]\s+[^,\s]", line) and separator == "," and '",' not in line:
        return "\t" if "\t" in line else " "
    return separator


def _is_invalid_point(line: str, separator: str) -> bool:
    """Whether `line` is a point with an invalid m/z, such as “NaN, 1”, and not a heading such as “Points, 15154”."""
    mz, _, intensity = line.rstrip().rpartition(separator)
    return separator in line and bool(
        _STARTS_WITH_NUMBER.fullmatch(intensity) and _INVALID_MZ.fullmatch(mz.strip())
    )


def _parse_as_table(
    lines: list[str], start: int, separator: str, options: ReadOptions
) -> tuple[np.ndarray, np.ndarray]:
    """Slower than `np.loadtxt`, but reads decimal commas and reports the row of an invalid point."""
    rows = {}
    for row_number, line in enumerate(lines[start:], start + 1):
        if (line := line.strip().strip(separator)) and not line.startswith("#"):
            rows[row_number] = next(csv.reader([line[:1000]], delimiter=separator, skipinitialspace=True))
    problems = [
        Problem(
            f"expected m/z and intensity, but found {len(cells)} cell{'s' * (len(cells) > 1)}", row_number
        )
        for row_number, cells in rows.items()
        if len(cells) != 2
    ]
    if problems:
        raise BadInput(problems[:_MAX_PROBLEMS])
    table_separator, row_numbers = ";" if separator == ";" else "\t", list(rows)
    text = "\n".join(table_separator.join(cells) for cells in (_COLUMNS, *rows.values()))
    table = read_table(text.encode(), options=ReadOptions(decimal=options.decimal, header_row=1))
    columns = [table.numbers(name, problems) for name in _COLUMNS]
    invalid_points = {
        index for column in columns for index, value in enumerate(column.values) if value is None
    }
    invalid_points |= {index for column in columns for index in column.below + column.above}
    # In `table`, the point at index 0 has row number 2.
    problems = problems or [
        Problem(f"point {index + 1:,} is missing or not a plain number", index + 2)
        for index in sorted(invalid_points)
    ]
    if problems:
        raise BadInput(
            replace(problem, row=problem.row and row_numbers[problem.row - 2])
            for problem in problems[:_MAX_PROBLEMS]
        )
    return np.array(columns[0].values), np.array(columns[1].values)
