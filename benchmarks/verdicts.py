"""False-verdict rates, coverage and power of whole simulated studies, scored as a worker scores them.

Exits 1 if a rate misses its target by more than Monte Carlo error explains (one-sided p under 0.001).
"""

import argparse
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np
from scipy import stats

from benchmarks.verdict_scenarios import SCENARIOS

# The number of studies at each size, which is cases and controls.
RUN_COUNTS = dict.fromkeys([(30, 30), (50, 50), (100, 100), (200, 200), (67, 476)], 1000) | {(250, 5000): 400}
QUICK_RUN_COUNTS = {(50, 50): 80, (200, 200): 80}
# It misses its targets, as docs/methods/verdicts.md explains, so only the full run has it.
KNOWN_MISS = "the same, and 3% of controls"
TITLES = {
    "differs": "False “Better” or “Worse”, % (target: at most 6.5)",
    "met": "False “Met”, % (target: at most 4)",
    "coverage": "Coverage of 95% intervals, % (target: at least 93)",
    "power": "Power, %",
}
MAX_ERROR_RATES = {"differs": 0.065, "met": 0.04, "coverage": 0.07}


def simulate_cell(scenario, size, run_count):
    rng, hits = np.random.default_rng([*size, *scenario.encode()]), Counter()
    for _ in range(run_count):
        for kind, measure, hit in SCENARIOS[scenario](rng, np.arange(sum(size)) < size[0]):
            hits[kind, measure] += bool(hit)
    return hits


def is_missed(kind, hit_count, run_count):
    error_count = run_count - hit_count if kind == "coverage" else hit_count
    return (
        kind in MAX_ERROR_RATES and stats.binom.sf(error_count - 1, run_count, MAX_ERROR_RATES[kind]) < 0.001
    )


def format_tables(cells, run_counts):
    sizes = list(run_counts)
    scenarios = list(dict.fromkeys(scenario for scenario, _ in cells))
    for kind, title in TITLES.items():
        yield f"\n| {title} | Measure | {' | '.join(f'{m} + {n:,}' for m, n in sizes)} |"
        yield "|---" * (2 + len(sizes)) + "|"
        for scenario in scenarios:
            for measure in (name for cell_kind, name in cells[scenario, sizes[0]] if cell_kind == kind):
                shares = (
                    f"{100 * cells[scenario, size][kind, measure] / run_counts[size]:.1f}" for size in sizes
                )
                yield f"| {scenario.capitalize()} | {measure} | {' | '.join(shares)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "scenarios", nargs="*", choices=list(SCENARIOS), metavar="SCENARIO", help="by default all"
    )
    parser.add_argument("--runs", type=int, help="studies a cell, in place of the defaults")
    parser.add_argument("--quick", action="store_true", help="a few studies at two sizes")
    parser.add_argument("--processes", type=int, help="by default one a core")
    options = parser.parse_args()
    defaults = QUICK_RUN_COUNTS if options.quick else RUN_COUNTS
    run_counts = {size: options.runs or count for size, count in defaults.items()}
    scenarios = options.scenarios or [
        name for name in SCENARIOS if not (options.quick and name == KNOWN_MISS)
    ]
    with ProcessPoolExecutor(options.processes) as pool:
        futures = {
            (scenario, size): pool.submit(simulate_cell, scenario, size, run_counts[size])
            for scenario, size in product(scenarios, run_counts)
        }
        cells = {cell: future.result() for cell, future in futures.items()}
    print(*format_tables(cells, run_counts), sep="\n")
    misses = [
        f"MISSED: {scenario}, {size}, {kind}, {measure}"
        for (scenario, size), hits in cells.items()
        for (kind, measure), count in hits.items()
        if is_missed(kind, count, run_counts[size])
    ]
    print(*misses, sep="\n")
    return int(bool(misses))


if __name__ == "__main__":
    sys.exit(main())
