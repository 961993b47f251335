"""Data frames and matrices in RDS and RData files, through rdata's parser. Nothing in a file is evaluated.

rdata's converter is not used, since it keeps only one of two columns with the same name, and drops value labels.
"""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from functools import partial
from typing import IO, Any
from zoneinfo import ZoneInfo

import numpy as np
lazy from rdata import parser

from studyvault.errors import Refusal
from studyvault.records.read_options import ReadOptions
from studyvault.tables import limits
from studyvault.tables.formats.conversion import Conversion, build_damage_refusal
from studyvault.tables.formats.frames import Variable, check_frame_size, convert_variables
from studyvault.tables.formatting import quote_text
from studyvault.tables.sheet_choice import select_sheet

_FORMAT = "R data file"
_VECTOR_TYPES = ("LGL", "INT", "REAL", "STR")
_LATIN1_FLAG, _UTF8_FLAG = 1 << 2, 1 << 3
_PARSER_ERRORS = (
    *(ValueError, TypeError, LookupError, AttributeError),
    *(AssertionError, RuntimeError, OverflowError, EOFError),
)


def convert_r_data(stream: IO[bytes], options: ReadOptions) -> Conversion:
    constructors = dict(parser.DEFAULT_ALTREP_MAP)
    for class_name in (b"compact_intseq", b"compact_realseq"):
        constructors[class_name] = partial(_expand_sequence, constructors[class_name])
    try:
        # The parser warns that it was given no file extension.
        with warnings.catch_warnings(action="ignore"):
            data = parser.parse_data(stream.read(), altrep_constructor_dict=constructors)
        reader = _ObjectReader(options.encoding or data.extra.encoding or "utf-8")
        objects = _read_pairs(data.object) if data.object.info.type.name == "LIST" else {"": data.object}
        if "" in objects and not reader.is_table(data.object) and data.object.info.type.name == "VEC":
            objects = dict(zip(reader.read_attribute(data.object, "names"), data.object.value, strict=False))
        tables = {name: value for name, value in objects.items() if reader.is_table(value)}
        if not tables:
            raise Refusal(
                f"The {_FORMAT} holds no data frame or matrix. Convert the object with as.data.frame, and save that.",
                code="not_a_table",
                file_format="an R data file",
            )
        sheets = [name for name in tables if name]
        name = select_sheet(options.sheet, sheets, f"The {_FORMAT} holds several tables.") if sheets else ""
        conversion = convert_variables(_FORMAT, reader.iter_variables(tables[name]))
    except _PARSER_ERRORS:
        raise build_damage_refusal(
            _FORMAT, "it is damaged, or holds objects other than plain tables"
        ) from None
    conversion.region.notes.extend([f"Read the object {quote_text(name)}."] if name else [])
    return replace(conversion, sheets=sheets)


def _expand_sequence(constructor: Any, state: Any) -> Any:
    """R stores a sequence such as 1:1e9 as its length, start and step."""
    limits.check_count(int(state.value[0]), limits.MAX_LONG_ROWS, "rows")
    return constructor(state)


def _read_pairs(pairs: Any) -> dict[str, Any]:
    """The elements of an R pairlist, by tag."""
    elements = {}
    while pairs is not None and pairs.info.type.name == "LIST":
        symbol = pairs.tag.referenced_object or pairs.tag
        elements[symbol.value.value.decode(errors="replace")], pairs = pairs.value
    return elements


class _ObjectReader:
    """`encoding` applies to the strings that R has not marked with one."""

    def __init__(self, encoding: str) -> None:
        self._encoding = encoding

    def is_table(self, value: Any) -> bool:
        is_matrix = value.info.type.name in _VECTOR_TYPES and len(self.read_attribute(value, "dim")) == 2
        return is_matrix or "data.frame" in self.read_attribute(value, "class")

    def read_attribute(self, value: Any, name: str) -> list[Any]:
        return self._read_vector(_read_pairs(value.attributes).get(name))

    def iter_variables(self, table: Any) -> Iterator[Variable]:
        """Row names come first, without a name, as `write.csv` writes them. Row numbers are left out."""
        if table.info.type.name == "VEC":
            row_names = self.read_attribute(table, "row.names")
            row_count = abs(row_names[1]) if row_names[:1] == [None] else len(row_names)
            names = self.read_attribute(table, "names")
            variables = (self._read_variable(*pair) for pair in zip(names, table.value, strict=True))
        else:
            row_count, column_count = self.read_attribute(table, "dim")
            dimnames = _read_pairs(table.attributes).get("dimnames")
            row_names, names = map(self._read_vector, dimnames.value if dimnames else [None, None])
            names, values = (
                names or [f"V{index + 1}" for index in range(column_count)],
                self._read_vector(table),
            )
            variables = (
                Variable(name or "", values[index * row_count : (index + 1) * row_count])
                for index, name in enumerate(names)
            )
        check_frame_size(row_count, len(names))
        if row_names and isinstance(row_names[0], str):
            yield Variable("", row_names)
        for variable in variables:
            if len(variable.values) != row_count:
                cause = (
                    f"the column {quote_text(variable.name)} holds a list or a matrix, not one value a row"
                )
                raise build_damage_refusal(_FORMAT, cause)
            yield variable

    def _read_variable(self, name: str, column: Any) -> Variable:
        values, classes = self._read_vector(column), self.read_attribute(column, "class")
        if "factor" in classes:
            levels = dict(enumerate(self.read_attribute(column, "levels"), 1))
            values = [None if code is None else levels[code] for code in values]
        elif "Date" in classes:
            values = [None if days is None else date(1970, 1, 1) + timedelta(days) for days in values]
        elif "POSIXct" in classes:
            zone = next((ZoneInfo(key) for key in self.read_attribute(column, "tzone") if key), UTC)
            values = [
                None if time is None else datetime.fromtimestamp(time, zone).replace(tzinfo=None)
                for time in values
            ]
        elif "integer64" in classes:
            integers = np.asarray(column.value, np.float64).view(np.int64).tolist()
            values = [None if integer == -(2**63) else integer for integer in integers]
        # The haven package keeps value labels and SPSS's missing values in attributes.
        codes = _read_pairs(column.attributes).get("labels")
        labels = (
            zip(self._read_vector(codes), self.read_attribute(codes, "names"), strict=False) if codes else ()
        )
        bounds = self.read_attribute(column, "na_range")
        missing_ranges = [(bounds[0], bounds[1])] if bounds else []
        return Variable(
            name or "", values, dict(labels), self.read_attribute(column, "na_values"), missing_ranges
        )

    def _read_vector(self, vector: Any) -> list[Any]:
        """The elements, with None for NA and NaN. Empty unless `vector` is atomic."""
        if vector is None or vector.info.type.name not in _VECTOR_TYPES:
            return []
        if vector.info.type.name == "STR":
            return list(map(self._decode_string, vector.value))
        return [None if value != value else value for value in vector.value.tolist()]

    def _decode_string(self, string: Any) -> str | None:
        if string.value is None:
            return None
        flags = string.info.gp
        encoding = "cp1252" if flags & _LATIN1_FLAG else "utf-8" if flags & _UTF8_FLAG else self._encoding
        return string.value.decode(encoding)
