"""Parquet files, through pyarrow."""

from typing import IO

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.compute as pc
lazy import pyarrow.parquet as pq

from studyvault.tables import limits
from studyvault.tables.cells import CellStore
from studyvault.tables.formats.conversion import Column, Conversion, build_conversion, build_damage_refusal
from studyvault.tables.formats.frames import build_column_grid, check_frame_size
from studyvault.tables.formatting import quote_text

_FORMAT = "Parquet file"
_PANDAS_INDEX = "__index_level_0__"


def convert_parquet(stream: IO[bytes]) -> Conversion:
    store = CellStore()
    try:
        metadata = pq.read_metadata(stream)
        check_frame_size(metadata.num_rows, metadata.num_columns)
        row_groups = map(metadata.row_group, range(metadata.num_row_groups))
        limits.check_file_size(sum(group.total_byte_size for group in row_groups), "unpacks to")
        # Text stays dictionary-encoded until its expanded size is known.
        file = pq.ParquetFile(
            stream, metadata=metadata, read_dictionary=range(metadata.num_columns), pre_buffer=False
        )
        table = file.read(use_threads=False)
        table.validate(full=True)
        limits.check_file_size(
            sum(_measure_text(chunk) for column in table for chunk in column.chunks), "unpacks to"
        )
        # pandas stores a frame's index after its columns.
        order = sorted(range(table.num_columns), key=lambda index: table.field(index).name != _PANDAS_INDEX)
        names = [table.field(index).name for index in order]
        for index, name in zip(order, names, strict=True):
            if pa.types.is_nested(table.field(index).type):
                raise build_damage_refusal(_FORMAT, f"the column {quote_text(name)} holds lists or records")
            for chunk in table.column(index).chunks:
                store.append(_format_values(chunk))
    except MemoryError:
        raise
    except pa.ArrowException, OSError, UnicodeError:
        raise build_damage_refusal(_FORMAT) from None
    columns: list[Column] = [("" if name == _PANDAS_INDEX else name, None) for name in names]
    grid = build_column_grid(store, table.num_rows, len(columns))
    return build_conversion(_FORMAT, grid, columns, np.arange(table.num_rows) + 1)


def _measure_text(values: pa.Array) -> int:
    if not pa.types.is_dictionary(values.type):
        return 0
    return pc.sum(pc.binary_length(values.dictionary.cast(pa.string())).take(values.indices)).as_py() or 0


def _format_values(values: pa.Array) -> pa.StringArray:
    text = values.cast(pa.string())
    if pa.types.is_float64(values.type):
        # Arrow writes a numeric ID such as 12345678901 with an exponent.
        is_integer = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 2.0**53))
        text = pc.if_else(is_integer, values.cast(pa.int64(), safe=False).cast(pa.string()), text)
    if pa.types.is_floating(values.type):
        text = pc.if_else(pc.is_nan(values), "", text)
    elif pa.types.is_boolean(values.type):
        text = pc.ascii_upper(text)
    return pc.replace_substring(text.fill_null(""), "\0", "")
