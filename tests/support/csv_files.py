"""Reads and writes CSV with the standard library, independently of `studyvault.tables`."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path


def parse_csv_rows(content: bytes) -> list[dict[str, str]]:
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def write_csv_rows(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    with path.open("w") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
