"""Times the product beside its peers: `python -m benchmarks.run [SUITE]...`. Exits 1 if a target is missed.

A suite is a module of this package whose `run()` yields `timing.Row`s, or prints its own table.
"""

import argparse
import sys
from importlib import import_module

from benchmarks.timing import Row

SUITES = [
    "accuracy",
    "spectra",
    "discovery",
    "discovery_spiking",
    "discovery_shuffles",
    "discovery_replicates",
    "discovery_specificity",
    "scans",
    "scans_memory",
    "scans_rates",
    "reading",
    "closing",
    "survival",
    "design",
    "leaks",
    "summary_disclosure",
    "verifying",
    "commands",
]


def format_duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"


def describe(row: Row) -> str:
    start = f"{row.work:<58} {format_duration(row.seconds):>9}  {row.peer:<12}"
    if row.peer_seconds is None:
        return f"{start} not installed, so not compared (see benchmarks/setup.sh)"
    verdict = "" if row.target is None else f"target {row.target:g}x {'MISSED' if row.missed else 'met'}"
    return (
        f"{start} {format_duration(row.peer_seconds):>9} {row.ratio:>8.1f}x  {verdict}  {row.note}".rstrip()
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"by default all: {', '.join(SUITES)}")
    selected = parser.parse_args().suites or SUITES
    if unknown := set(selected) - set(SUITES):
        parser.error(f"no such suite: {', '.join(sorted(unknown))}")
    missed = absent = 0
    for suite in selected:
        print(f"\n{suite}", flush=True)
        for row in import_module(f"benchmarks.{suite}").run() or ():
            print(describe(row), flush=True)
            missed += row.missed
            absent += row.peer_seconds is None
    print(f"\nTargets missed: {missed}. Not compared: {absent}.")
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
