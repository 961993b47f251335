"""Runs a package on a table of marker values, and reads its scores."""

import csv
import io
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from studyvault.errors import BadInput, Problem
from studyvault.packages.package import Package
from studyvault.packages.runtimes import Runtimes
from studyvault.packages.sandbox import INPUT_PATH, OUTPUT_PATH, WORKING_DIRECTORY, run_sandboxed
from studyvault.records.base import Measured
from studyvault.tables import Table

Scores = list[float | None]
NO_SCORE = "the package gave no score"


@dataclass(frozen=True)
class MarkerTable:
    """A package's whole input. Each list in `markers` has one value for each of `ids`, and None is missing."""

    ids: Sequence[str]
    markers: Mapping[str, Sequence[float | None]]

    @classmethod
    def from_measured(cls, ids: Sequence[str], markers: Mapping[str, Measured]) -> MarkerTable:
        """A value beyond a detection limit counts as that limit, as it does in a formula."""
        return cls(ids, {name: column.values for name, column in markers.items()})

    def take_rows(self, rows: Sequence[int]) -> MarkerTable:
        markers = {name: [values[row] for row in rows] for name, values in self.markers.items()}
        return MarkerTable([self.ids[row] for row in rows], markers)

    def to_csv(self) -> bytes:
        """Not `write_csv`, whose byte-order mark and escapes are for spreadsheets and would change the names."""
        text = io.StringIO()
        rows = zip(self.ids, *self.markers.values(), strict=True)
        csv.writer(text, lineterminator="\n").writerows([["id", *self.markers], *rows])
        return text.getvalue().encode()


@dataclass(frozen=True)
class Run:
    """`scores` is in the order of the input, with None for a failed row. If there is an `error`, all are None."""

    scores: Scores
    error: str = ""
    log: str = ""


class PackageRunner:
    """All the runs of one runner share the time limit, which starts when it is created."""

    def __init__(self, package: Package, runtimes: Runtimes) -> None:
        self.package, self.runtime = package, runtimes.get_runtime(package.spec.runtime)
        self.limits = runtimes.limits
        self._deadline = time.monotonic() + self.limits.timeout_seconds

    @property
    def remaining_seconds(self) -> float:
        return max(0, self._deadline - time.monotonic())

    def run(self, table: MarkerTable) -> Run:
        files = {f"{WORKING_DIRECTORY}/{name}": content for name, content in self.package.files.items()}
        result = run_sandboxed(
            self.runtime.build_command(f"./{self.package.spec.script}", INPUT_PATH, OUTPUT_PATH),
            files | {INPUT_PATH: table.to_csv()},
            self.runtime.read_only,
            self.limits.model_copy(update={"timeout_seconds": self.remaining_seconds}),
        )
        if result.exit_code is None:
            error = f"It exceeded the time limit of {self.limits.timeout_seconds:g} seconds."
        elif result.exit_code:
            error = f"It exited with status {result.exit_code}."
        else:
            try:
                return Run(_parse_scores(result.output, table.ids), log=result.log)
            except (ValueError, csv.Error) as cause:
                error = f"Its output is invalid: {cause}."
        return Run([None] * len(table.ids), error, result.log)


def read_markers(table: Table, names: Sequence[str]) -> dict[str, Measured]:
    """Return the columns `names`, under those spellings. Raises BadInput if one is absent or is not numeric."""
    problems = [
        Problem(f"The model uses “{name}”, but the file has no such column.")
        for name in names
        if not table.find_column(name)
    ]
    markers = {name: table.numbers(name, problems) for name in names if table.find_column(name)}
    if problems:
        raise BadInput(problems)
    return markers


def _parse_scores(output: bytes, ids: Sequence[str]) -> Scores:
    reader = csv.DictReader(io.StringIO(output.decode("utf-8-sig"), newline=""), restval="")
    if not {"id", "score"} <= set(reader.fieldnames or ()):
        raise ValueError(
            "it must write a CSV with the columns id and score to the path in its second argument"
        )
    expected_ids, scores = set(ids), dict[str, float | None]()
    for row in reader:
        row_id, cell = row["id"], row["score"].strip()
        if None in row:
            raise ValueError(f"line {reader.line_num} has more fields than the header")
        if row_id not in expected_ids:
            raise ValueError(f"the id {row_id[:50]!r} is not in the input (read the id column as text)")
        if row_id in scores:
            raise ValueError(f"the id {row_id!r} is repeated")
        try:
            score = math.nan if cell in ("", "NA") else float(cell)
        except ValueError:
            raise ValueError(f"the score {cell[:50]!r} is not a number") from None
        scores[row_id] = score if math.isfinite(score) else None
    if missing_ids := expected_ids - scores.keys():
        raise ValueError(f"it has no row for the id {min(missing_ids)!r} (leave a score blank to fail a row)")
    return [scores[row_id] for row_id in ids]
