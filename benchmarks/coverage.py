"""Each default interval's coverage and width, and each test's size and power, by simulation.

Exits 1 if a 95% interval covers less than 93%, or a 5% test rejects more than 6.5%.
"""

import argparse
import csv
import sys
from ast import literal_eval
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import asdict, fields
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import coverage_trials as trials
from benchmarks.coverage_model import Cell

SIZES = ((30, 237), (67, 476), (500, 5000))
CELLS = [
    Cell(*size, auc, sd, ties)
    for size, auc, sd, ties in product(SIZES, (0.6, 0.8, 0.9, 0.98), (1, 2), (False, True))
]
MIN_COVERAGE, MAX_SIZE = 0.93, 0.065
TEXT_COLUMNS = {"family", "method", "kind"}
Row = dict[str, Any]


def include_all(cell: Cell) -> bool:
    return True


def is_untied(cell: Cell) -> bool:
    return not cell.ties


# Each trial and its cells. Rounding changes no call, and the residuals of a fitted line do not tie.
FAMILIES: dict[str, tuple[Callable[[Cell, np.random.Generator], trials.Trial], Callable[[Cell], bool]]] = {
    "area": (trials.simulate_auc, include_all),
    "se98": (trials.simulate_se98, include_all),
    "partial": (trials.simulate_partial_auc, include_all),
    "calls": (trials.simulate_calls, is_untied),
    "paired": (trials.simulate_paired, include_all),
    "matched": (trials.simulate_matched, include_all),
    "bootstrap": (trials.simulate_bootstrap, include_all),
    "calibration": (trials.simulate_calibration, include_all),
    "strata": (trials.simulate_strata, include_all),
    "linear": (trials.simulate_linear, is_untied),
    "serial": (trials.simulate_serial, include_all),
}


def simulate(family: str, cell: Cell, runs: int) -> list[Row]:
    """A share is of the runs that gave an answer; `answered` is how many did."""
    rng = np.random.default_rng([CELLS.index(cell), *family.encode()])
    totals: dict[tuple[str, str], list[float]] = defaultdict(lambda: [0, 0, 0])
    for _ in range(runs):
        for kind, method, hit, width in FAMILIES[family][0](cell, rng):
            total = totals[kind, method]
            total[0] += hit is not None
            total[1] += bool(hit)
            total[2] += width
    return [
        {
            "family": family,
            "method": method,
            "kind": kind,
            **asdict(cell),
            "runs": runs,
            "answered": answered,
            "share": round(hits / answered, 4) if answered else None,
            "width": float(f"{width / answered:.3g}") if width else None,
        }
        for (kind, method), (answered, hits, width) in totals.items()
    ]


def get_cell_key(row: Row) -> tuple[str, Cell]:
    return row["family"], Cell(*(row[field.name] for field in fields(Cell)))


def read_rows(path: Path) -> list[Row]:
    with path.open(newline="") as file:
        return [
            {
                name: text if name in TEXT_COLUMNS else literal_eval(text or "None")
                for name, text in row.items()
            }
            for row in csv.DictReader(file)
        ]


def write_rows(path: Path, rows: list[Row]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def is_missed(row: Row) -> bool:
    if not row["answered"]:
        return False
    return (
        row["share"] < MIN_COVERAGE
        if row["kind"] == "coverage"
        else row["kind"] == "size" and row["share"] > MAX_SIZE
    )


def format_summary(rows: list[Row]) -> Iterator[str]:
    """Markdown: for each method and size, the range over the cells."""

    def span(method: str, kind: str, cases: int, column: str, scale: int, form: str) -> str:
        selected = (
            row for row in rows if (row["method"], row["kind"], row["cases"]) == (method, kind, cases)
        )
        values = [scale * row[column] for row in selected if row[column] is not None]
        return "–".join(dict.fromkeys(format(end(values), form) for end in (min, max))) if values else ""

    for kind, title in (("coverage", "Coverage, % (mean width)"), ("size", "Size, % (power, %)")):
        yield f"\n| {title} | Cells | {' | '.join(f'{m} + {n:,}' for m, n in SIZES)} |\n|---|---|---|---|---|"
        methods = [row["method"] for row in rows if row["kind"] == kind]
        for method in dict.fromkeys(methods):
            entries = []
            for cases, _ in SIZES:
                main = span(method, kind, cases, "share", 100, ".1f")
                beside = (
                    (kind, cases, "width", 1, ".2g")
                    if kind == "coverage"
                    else ("power", cases, "share", 100, ".0f")
                )
                entries.append(f"{main} ({span(method, *beside)})" if main else "")
            yield f"| {method} | {methods.count(method)} | {' | '.join(entries)} |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "families", nargs="*", metavar="FAMILY", help=f"by default all: {', '.join(FAMILIES)}"
    )
    parser.add_argument("--runs", type=int, default=10_000, help="runs a cell")
    parser.add_argument("--processes", type=int, help="by default one a core")
    parser.add_argument(
        "--csv", type=Path, help="keep each cell's figures here, and skip those with enough runs"
    )
    options = parser.parse_args()
    if unknown := set(options.families) - set(FAMILIES):
        parser.error(f"no such family: {', '.join(sorted(unknown))}")
    rows = read_rows(options.csv) if options.csv and options.csv.exists() else []
    done = {get_cell_key(row) for row in rows if row["runs"] >= options.runs}
    with ProcessPoolExecutor(options.processes) as pool:
        waiting = [
            pool.submit(simulate, family, cell, options.runs)
            for cell, family in product(CELLS, options.families or FAMILIES)
            if FAMILIES[family][1](cell) and (family, cell) not in done
        ]
        for count, finished in enumerate(as_completed(waiting), 1):
            new = finished.result()
            rows = [row for row in rows if get_cell_key(row) != get_cell_key(new[0])] + new
            rows.sort(
                key=lambda row: (list(FAMILIES).index(row["family"]), CELLS.index(get_cell_key(row)[1]))
            )
            if options.csv:
                write_rows(options.csv, rows)
            print(f"{count} of {len(waiting)} cells", file=sys.stderr)
    print(*format_summary(rows), sep="\n")
    for row in filter(is_missed, rows):
        print("MISSED", *row.values())
    return int(any(map(is_missed, rows)))


if __name__ == "__main__":
    sys.exit(main())
