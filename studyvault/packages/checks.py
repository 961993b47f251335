"""Checks that a package is frozen: that a specimen's score depends on its own marker values alone."""

from collections.abc import Iterator
from math import isclose

from studyvault.packages.running import MarkerTable, PackageRunner, Run, Scores

# Single-precision arithmetic can depend on the number of rows, in its last digits.
TOLERANCE = 1e-6


def run_with_checks(runner: PackageRunner, table: MarkerTable) -> tuple[Run, list[str]]:
    """Return the run on `table`, and a message for each way in which the package is not frozen."""
    run = runner.run(table)
    return run, [] if run.error else list(_iter_instabilities(runner, table, run.scores))


def count_differences(expected: Scores, actual: Scores) -> int:
    magnitudes = sorted(abs(score) for score in expected if score is not None) or [0]
    tolerance = TOLERANCE * magnitudes[len(magnitudes) // 2]
    return sum(
        a != b if a is None or b is None else not isclose(a, b, rel_tol=TOLERANCE, abs_tol=tolerance)
        for a, b in zip(expected, actual, strict=True)
    )


def _iter_instabilities(runner: PackageRunner, table: MarkerTable, scores: Scores) -> Iterator[str]:
    all_rows = list(range(len(scores)))
    variants = [
        ("when it is run again", all_rows, "It may draw random numbers or read the clock."),
        ("when the rows are in another order", all_rows[::-1], "It depends on the order of the rows."),
        (
            "on a subset of the rows",
            _select_subset(table, scores),
            "It uses the other specimens, as a model does that normalises, ranks or imputes across the "
            "validation set. Store those constants in the package, from the training data.",
        ),
    ]
    for condition, rows, diagnosis in variants:
        run = runner.run(table.take_rows(rows))
        if run.error:
            yield f"It fails {condition}. {run.error}"
        elif count := count_differences([scores[row] for row in rows], run.scores):
            yield f"{count:,} of {len(rows):,} scores change {condition}. {diagnosis}"
        else:
            continue
        # The later variants would fail for the same cause.
        return


def _select_subset(table: MarkerTable, scores: Scores) -> list[int]:
    """Return rows whose mean, median, extremes and ranks are unlike the whole table's.

    They include half of the rows with a missing value, which are the only ones that an imputation changes.
    """
    ranked = sorted(range(len(scores)), key=lambda row: scores[row] or 0)
    incomplete = [row for row in ranked if any(values[row] is None for values in table.markers.values())]
    start = len(ranked) // 5
    return sorted({*ranked[start : max(start + 2, len(ranked) // 2)], *incomplete[::2]})
