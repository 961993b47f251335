"""How often the leak check stops simulated releases that have a leak, and ones that have none."""

import sys

from tests.support.leak_scenarios import DESIGNED, HARMLESS, UNDESIGNED, count_stopped

SIZES = [(25, 50), (67, 476)]
STUDY_COUNT = 100


def run(study_count: int = STUDY_COUNT) -> None:
    sizes = " | ".join(f"{case_count} + {control_count}" for case_count, control_count in SIZES)
    for title, scenarios in (
        ("Designed for", DESIGNED),
        ("Not designed for", UNDESIGNED),
        ("No leak", HARMLESS),
    ):
        print(f"\n| {title} | {sizes} |\n|---|{'---|' * len(SIZES)}")
        for name, scenario in scenarios.items():
            shares = (count_stopped(scenario, *size, study_count, seed=2011) / study_count for size in SIZES)
            print(f"| {name} | {' | '.join(f'{share:.0%}' for share in shares)} |", flush=True)


if __name__ == "__main__":
    run(*map(int, sys.argv[1:]))
