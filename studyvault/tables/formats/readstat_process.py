"""The child process that runs pyreadstat, whose C parser can crash on a damaged file.

The arguments are the file's kind, its encoding or "", and the size of its format catalog. Standard input has the
catalog and then the file. Each line of output is a `Variable` in JSON, or else the only line is a refusal.
"""

import io
import json
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyreadstat

from studyvault.errors import Refusal
from studyvault.tables import limits
from studyvault.tables.formats.conversion import build_damage_refusal
from studyvault.tables.formats.frames import Variable, check_frame_size
from studyvault.tables.formats.readstat import FORMAT_NAMES
from studyvault.tables.formatting import format_option
from studyvault.tables.workbook import format_cell

_READERS: dict[str, Any] = {
    "spss": pyreadstat.read_sav,
    "stata": pyreadstat.read_dta,
    "sas": pyreadstat.read_sas7bdat,
    "sas_transport": pyreadstat.read_xport,
}


def main() -> None:
    kind, encoding, catalog_size = sys.argv[1:]
    catalog = sys.stdin.buffer.read(int(catalog_size))
    try:
        for variable in _read_variables(sys.stdin.buffer.read(), kind, encoding or None, catalog):
            print(json.dumps(vars(variable) | {"labels": list(variable.labels.items())}, default=format_cell))
    except Refusal as refusal:
        print(json.dumps({"message": str(refusal), "code": refusal.code, **refusal.values}))
    except MemoryError:
        print(
            json.dumps(
                {"message": "The file is too large for this computer's memory.", "code": "out_of_memory"}
            )
        )


def _read_variables(content: bytes, kind: str, encoding: str | None, catalog: bytes) -> Iterator[Variable]:
    file_format = FORMAT_NAMES[kind]

    def read_file(**arguments: object) -> tuple[dict[str, Any], Any]:
        return _READERS[kind](io.BytesIO(content), output_format="dict", encoding=encoding, **arguments)

    try:
        metadata = read_file(metadataonly=True)[1]
        row_count = metadata.number_rows or 0
        check_frame_size(row_count, metadata.number_columns)
        limits.check_file_size(row_count * sum(metadata.variable_storage_width.values()), "unpacks to")
        columns, metadata = read_file(**({} if kind == "sas_transport" else {"user_missing": True}))
        label_sets = metadata.value_labels
        if catalog:
            label_sets = pyreadstat.read_sas7bcat(io.BytesIO(catalog), output_format="dict")[1].value_labels
    except (
        pyreadstat.ReadstatError,
        pyreadstat.PyreadstatError,
        ValueError,
        OverflowError,
        LookupError,
    ) as error:
        if isinstance(error, UnicodeError) or "encoding" in str(error) or "character set" in str(error):
            raise Refusal(
                f"The text in the {file_format} is not in the expected encoding. "
                f"Name its encoding, such as windows-1252, with {format_option('encoding')}.",
                code="wrong_encoding",
                encoding=encoding,
            ) from None
        raise build_damage_refusal(file_format) from None
    if any(len(values) < row_count for values in columns.values()):
        raise build_damage_refusal(file_format)
    return _iter_variables(columns, metadata, label_sets)


def _iter_variables(columns: dict[str, Any], metadata: Any, label_sets: dict[str, Any]) -> Iterator[Variable]:
    for name in list(columns):
        values = list(columns.pop(name))
        if metadata.readstat_variable_types[name] == "float":
            # Stata's 4-byte 5.1 would otherwise be 5.0999999, and fall below a cut-off of 5.1.
            values = [
                float(str(np.float32(value))) if isinstance(value, float) else value for value in values
            ]
        ranges = [(bounds["lo"], bounds["hi"]) for bounds in metadata.missing_ranges.get(name, [])]
        yield Variable(
            name or "",
            values,
            labels=label_sets.get(metadata.variable_to_label.get(name), {}),
            missing_values=[*metadata.missing_user_values.get(name, []), *(low for low, _ in ranges)],
            missing_ranges=[(low, high) for low, high in ranges if not isinstance(low, str)],
        )


if __name__ == "__main__":
    main()
