"""The check of missing values against the outcome."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from analysis.bias import compute_missingness_log10_p
from studyvault.display.numbers import format_count
from studyvault.scans.evidence import MAX_LISTED, SIGNIFICANCE_LEVEL, Evidence
from studyvault.tables.formatting import format_list, quote_text


@dataclass(frozen=True)
class MissingCounts:
    """The number of cases and of controls in `outcome` that lack a value, for each column in `names`."""

    names: list[str]
    outcome: np.ndarray
    in_cases: np.ndarray
    in_controls: np.ndarray

    @classmethod
    def from_values(cls, names: list[str], outcome: np.ndarray, values: np.ndarray) -> MissingCounts:
        counts = np.zeros((2, len(names)), int)
        for is_case, row in zip(outcome.tolist(), values, strict=True):
            counts[int(is_case)] += np.isnan(row)
        return cls(names, outcome, counts[1], counts[0])


def check_missingness(tables: list[MissingCounts]) -> Iterator[Evidence]:
    """Yield one check for all columns, with Bonferroni's correction over those that have a missing value."""
    tests = []
    for counts in tables:
        if len(indices := np.flatnonzero(counts.in_cases + counts.in_controls)):
            log10_p = compute_missingness_log10_p(
                counts.outcome, counts.in_cases[indices], counts.in_controls[indices]
            )
            tests += [
                (10**value, counts, index)
                for value, index in zip(log10_p.tolist(), indices.tolist(), strict=True)
            ]
    if not tests:
        return
    tests.sort(key=lambda test: test[0])
    reported = [test for test in tests if test[0] * len(tests) < SIGNIFICANCE_LEVEL] or tests[:1]
    names = [counts.names[index] for _, counts, index in reported]
    yield Evidence(
        "missingness",
        "missingness",
        "Outcome against missing values",
        "; ".join(_describe_column(counts, index) for _, counts, index in reported[:MAX_LISTED]),
        f"hypergeometric tests of {format_count(len(tests), 'column')}",
        min(1.0, tests[0][0] * len(tests)),
        f"Whether a value is missing depends on the outcome, for {format_list(names, MAX_LISTED)}.",
        "A gap gives the outcome away, and dropping or filling gaps biases accuracy. Find out why the classes "
        "were handled differently, and keep these columns from blinded people.",
    )


def _describe_column(counts: MissingCounts, index: int) -> str:
    classes = (
        ("cases", counts.in_cases[index], counts.outcome.sum()),
        ("controls", counts.in_controls[index], (~counts.outcome).sum()),
    )
    shares = {name: f"{missing:,} of {total:,} {name}" for name, missing, total in classes if missing}
    suffix = f", so only in {min(shares)}" if len(shares) == 1 else ""
    return f"{quote_text(counts.names[index])} is missing in {' and '.join(shares.values())}{suffix}"
