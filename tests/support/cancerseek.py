"""CancerSEEK's proteins and Gehan's AUC, computed without the product's code."""

import csv
from collections.abc import Iterable

import numpy as np

from tests.support.shared import get_shared_path

SOURCE = "data/cancerseek/proteins_with_flags.csv"
ID_COLUMN = "Sample ID #"


def read_patients() -> tuple[dict[str, dict[str, str]], list[str]]:
    """The rows by sample ID with `<` and `>` in place of the stars, and the 39 proteins' names."""
    reader = csv.DictReader(get_shared_path(SOURCE).read_text().splitlines())
    patients = {
        row[ID_COLUMN]: {name: cell.replace("**", ">").replace("*", "<") for name, cell in row.items()}
        for row in reader
    }
    return patients, reader.fieldnames[4:43]


def parse_cell(cell: str) -> tuple[str, float | None]:
    """The limit mark, if any, and the number, which is None in an empty cell."""
    number = cell.lstrip("<>")
    return cell.removesuffix(number), None if number in ("", "NA") else float(number)


def compute_gehan_auc(is_case: Iterable[bool], cells: Iterable[str]) -> float:
    """A pair counts a half unless its cells prove which value is the greater."""
    parsed_rows = [(case, *parse_cell(cell)) for case, cell in zip(is_case, cells, strict=True)]
    cases, signs, values = map(
        np.array, zip(*(row for row in parsed_rows if row[2] is not None), strict=True)
    )
    below, above = signs == "<", signs == ">"
    lower = np.where(below, -np.inf, np.where(above, np.nextafter(values, np.inf), values))
    upper = np.where(above, np.inf, np.where(below, np.nextafter(values, -np.inf), values))
    wins, losses = lower[cases, None] > upper[~cases], upper[cases, None] < lower[~cases]
    return 0.5 + (wins.mean() - losses.mean()) / 2
