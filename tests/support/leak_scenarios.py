"""Simulated releases with and without a leak, for the leak check's tests and its benchmark.

A scenario takes a generator and the case mask, and returns columns by name. A name that starts with `held:` is a
manifest column that teams already have, and one that starts with `shared:` is a feature of shared measurements.
"""

from collections.abc import Callable
from datetime import date, timedelta
from typing import Any

import numpy as np
from scipy.stats import norm

from studyvault.apps.measurements.leaks import check_measurements
from studyvault.protocol.leaks import check_release
from studyvault.protocol.leaks.variables import Variable
from studyvault.records.manifest import Column, Manifest
from studyvault.records.measurements import Measurements
from studyvault.records.plan import Plan
from studyvault.records.release import Leak
from tests.support.scoring import build_manifest, build_measured

Scenario = Callable[[np.random.Generator, np.ndarray], dict[str, Any]]


def build_column(name: str, cells: Any) -> Column:
    cells = np.asarray(cells)
    values = {"levels": cells.tolist()} if cells.dtype.kind == "U" else {"numbers": build_measured(cells)}
    role = "comparator" if name == "comparator" else "covariate"
    return Column(name=name, role=role, release="step1", **values)


def find_scenario_leaks(columns: dict[str, Any], cases: np.ndarray, **fields: Any) -> list[Leak]:
    """`fields` replace those of the manifest."""
    manifest: Manifest = build_manifest(np.where(cases, "C", "K")).model_copy(update=fields)
    held, features, released = [], {}, []
    for name, cells in columns.items():
        if name.startswith("held:"):
            held.append(Variable.from_column(build_column(name.removeprefix("held:"), cells), is_held=True))
        elif name.startswith("shared:"):
            features[name.removeprefix("shared:")] = cells
        else:
            released.append(build_column(name, cells))
    if features:
        values = np.column_stack(list(features.values())).astype(float)
        return check_measurements(
            Measurements(manifest.specimens, list(features), values), manifest, held
        ).leaks
    return check_release(manifest, Plan(), released, None, held).leaks


def count_stopped(
    scenario: Scenario, case_count: int, control_count: int, study_count: int, seed: int
) -> int:
    rng, stopped_count = np.random.default_rng(seed), 0
    for _ in range(study_count):
        cases = rng.permutation(case_count + control_count) < case_count
        stopped_count += bool(find_scenario_leaks(scenario(rng, cases), cases))
    return stopped_count


def flip_some(rng, cases, share=0.02):
    """The case mask with exceptions: this share of the number of cases, in each class, and at least one."""
    count, flipped = max(1, round(share * cases.sum())), cases.copy()
    for group in (cases, ~cases):
        flipped[rng.choice(np.flatnonzero(group), count, replace=False)] ^= True
    return flipped


def draw_marker(rng, cases, auc):
    return np.exp(3 + rng.normal(np.sqrt(2) * norm.ppf(auc) * cases) / 2).round(2)


def draw_age(rng, cases):
    return rng.normal(62, 6, len(cases)).round()


def draw_coin(rng, cases, share=0.5):
    return rng.random(len(cases)) < share


def format_dates(days, pattern="%d/%m/%Y"):
    return [(date(2010, 1, 4) + timedelta(int(day))).strftime(pattern) for day in days]


def draw_two_tails(rng, cases):
    offsets = np.where(cases, rng.uniform(400, 600, len(cases)), rng.uniform(0, 400, len(cases)))
    return 600 + offsets * np.where(draw_coin(rng, cases), 1, -1)


def draw_ages(rng, cases, first="age at draw", second="age at exit"):
    age = rng.uniform(50, 80, len(cases))
    follow_up = np.where(cases, rng.uniform(0.1, 2, len(cases)), rng.uniform(2, 8, len(cases)))
    return {first: age.round(1), second: (age + follow_up).round(1)}


def draw_three_dates(rng, cases):
    age, exit_age = draw_ages(rng, cases).values()
    birth = -rng.uniform(15_000, 30_000, len(cases))
    return {"age": age, "born": format_dates(birth), "left": format_dates(birth + 365.25 * exit_age)}


def draw_crossed(rng, cases):
    site = draw_coin(rng, cases)
    return {
        "held:site": np.where(site, "North", "South"),
        "kit": np.where(site ^ flip_some(rng, cases), "A", "B"),
    }


def draw_plates(rng, cases):
    """Twelve plates, numbered at random, that are filled with the cases first."""
    positions = np.argsort(np.argsort(flip_some(rng, cases) + rng.random(len(cases)) / 2))
    return 1 + rng.permutation(12)[positions * 12 // len(cases)]


def draw_scattered_gaps(rng, cases, prefix=""):
    gaps = np.where(flip_some(rng, cases), rng.integers(10, size=len(cases)), -1)
    return {f"{prefix}x{i}": np.where(gaps == i, np.nan, rng.normal(size=len(cases))) for i in range(10)}


def draw_covariates(rng, cases):
    size = len(cases)
    return {
        "age": draw_age(rng, cases) + 6 * cases,
        "sex": np.where(draw_coin(rng, cases), "F", "M"),
        "smoker": np.where(draw_coin(rng, cases, 0.2 + 0.3 * cases), "yes", "no"),
        "BMI": np.where(draw_coin(rng, cases, 0.1), np.nan, rng.normal(27 + cases, 4).round(1)),
        "site": rng.choice(list("ABCDEFGH"), size),
        "drawn": format_dates(rng.uniform(0, 1000, size)),
        "children": rng.poisson(2, size),
        "comparator": draw_marker(rng, cases, 0.85),
    }


def draw_panel(rng, cases, aucs):
    markers = {f"shared:m{i}": draw_marker(rng, cases, auc) for i, auc in enumerate(aucs)}
    return markers | {"held:age": draw_age(rng, cases) + 6 * cases}


def draw_ratio(rng, cases):
    scale = np.exp(rng.normal(0, 2, len(cases)))
    return {
        "a": scale,
        "b": scale * np.where(flip_some(rng, cases), 0.5, 1) * rng.uniform(1, 1.5, len(cases)),
    }


def draw_three_way(rng, cases):
    first, second = draw_coin(rng, cases), draw_coin(rng, cases)
    return {"a": 1 * first, "b": 1 * second, "c": 1 * (first ^ second ^ cases)}


def draw_quadrants(rng, cases):
    first = rng.normal(size=len(cases))
    return {"a": first, "b": abs(rng.normal(size=len(cases))) * np.sign(first) * np.where(cases, 1, -1)}


def draw_indicators(rng, cases):
    stage = cases * rng.integers(1, 5, len(cases))
    return {f"shared:s{level}": stage == level for level in range(1, 5)}


def draw_rounded(rng, cases):
    values = rng.uniform(10, 500, len(cases))
    return np.where(flip_some(rng, cases), values.round(), values.round(2))


# The kinds of leak for which the check has a test.
DESIGNED: dict[str, Scenario] = {
    "A size for the cases, with exceptions": lambda rng, cases: {
        "size": np.where(flip_some(rng, cases), rng.uniform(5, 50, len(cases)), np.nan)
    },
    "A value missing in half the cases and 1% of controls": lambda rng, cases: {
        "x": np.where(draw_coin(rng, cases, np.where(cases, 0.5, 0.01)), np.nan, draw_age(rng, cases))
    },
    "A date with the cases before or after the controls": lambda rng, cases: {
        "drawn": format_dates(draw_two_tails(rng, cases))
    },
    "The same as an unnamed number": lambda rng, cases: {"x": draw_two_tails(rng, cases)},
    "A date with half the cases after all controls": lambda rng, cases: {
        "drawn": format_dates(rng.uniform(0, 500, len(cases)) * (1 + cases))
    },
    "Cases rounded to whole numbers": lambda rng, cases: {"x": draw_rounded(rng, cases)},
    "Cases drawn on Mondays": lambda rng, cases: {
        "drawn": format_dates(
            7 * rng.integers(150, size=len(cases)) + ~cases * rng.integers(1, 5, len(cases))
        )
    },
    "A label's last letter": lambda rng, cases: {
        "label": [f"{rng.integers(10**6)}{'T' if case else 'N'}" for case in cases]
    },
    "Age at draw and at exit": draw_ages,
    "The same, with one already held": lambda rng, cases: draw_ages(rng, cases, "held:age at draw"),
    "Age, date of birth and date of exit": draw_three_dates,
    "A kit that gives the outcome within each site": draw_crossed,
    "One gap in each case, among ten columns": draw_scattered_gaps,
    "Shared: a stage, with exceptions": lambda rng, cases: {
        "shared:x": flip_some(rng, cases) * rng.integers(1, 5, len(cases))
    },
    "Shared: a size that is 0 in controls": lambda rng, cases: {
        "shared:x": flip_some(rng, cases) * rng.uniform(5, 50, len(cases))
    },
    "Shared: unnamed plates, filled by class": lambda rng, cases: {"shared:x": draw_plates(rng, cases)},
    "Shared: an unnamed run order, cases first": lambda rng, cases: {
        "shared:x": 1 + np.argsort(np.argsort(rng.random(len(cases)) - flip_some(rng, cases)))
    },
    "Shared: age at exit, with age at draw held": lambda rng, cases: draw_ages(
        rng, cases, "held:age", "shared:x"
    ),
    "Shared: -999 in half the cases": lambda rng, cases: {
        "shared:x": np.where(cases & draw_coin(rng, cases), -999, draw_marker(rng, cases, 0.6))
    },
    "Shared: one gap in each case, among ten features": lambda rng, cases: draw_scattered_gaps(
        rng, cases, "shared:"
    ),
}
# Written after the check, which was not changed for them.
UNDESIGNED: dict[str, Scenario] = {
    "Cases' text in another letter case": lambda rng, cases: {
        "sex": np.where(draw_coin(rng, cases), np.where(cases, "F", "f"), np.where(cases, "M", "m"))
    },
    "Cases drawn in winter": lambda rng, cases: {
        "drawn": format_dates(
            365 * rng.integers(8, size=len(cases)) + rng.uniform(0, 80, len(cases)) + 120 * ~cases
        )
    },
    "A label's length": lambda rng, cases: {
        "label": ["".join(rng.choice(list("ABCDEFGH"), 6 + case)) for case in cases]
    },
    "Odd numbers for the cases": lambda rng, cases: {"x": 2 * rng.integers(10**4, size=len(cases)) + cases},
    "Doses that add up to a full course in controls": lambda rng, cases: {
        "a": (first := rng.uniform(0, 50, len(cases))),
        "b": 100 - first - cases * rng.uniform(5, 50, len(cases)),
    },
    "A ratio of two columns": draw_ratio,
    "The signs of two columns agree": draw_quadrants,
    "The parity of three flags": draw_three_way,
    "A number with half the cases above all controls": lambda rng, cases: {
        "x": rng.uniform(0, 500, len(cases)) * (1 + cases)
    },
    "Shared: a stage as four indicators": draw_indicators,
    "Shared: the controls' values copied from a few pools": lambda rng, cases: {
        "shared:x": np.where(cases, rng.normal(size=len(cases)), rng.choice(rng.normal(size=3), len(cases)))
    },
    "Shared: cases in other units": lambda rng, cases: {
        "shared:x": draw_marker(rng, cases, 0.5) * np.where(cases, 1000, 1)
    },
}
HARMLESS: dict[str, Scenario] = {
    "Eight usual columns, with risk factors": draw_covariates,
    "Twenty unrelated columns": lambda rng, cases: {
        f"x{i}": rng.integers(2 + i**2, size=len(cases)) for i in range(20)
    },
    "A marker of AUC 0.90 as a covariate": lambda rng, cases: {"x": draw_marker(rng, cases, 0.9)},
    "A comparator of AUC 0.95": lambda rng, cases: {"comparator": draw_marker(rng, cases, 0.95)},
    "Shared: twenty markers of AUC 0.50 to 0.99": lambda rng, cases: draw_panel(
        rng, cases, np.linspace(0.5, 0.99, 20)
    ),
    "Shared: a marker of AUC 0.95 that is 0 when low": lambda rng, cases: {
        "shared:x": np.where((values := draw_marker(rng, cases, 0.95)) < 30, 0, values)
    },
    "Shared: a mutation in 60% of cases and 1% of controls": lambda rng, cases: {
        "shared:x": draw_coin(rng, cases, np.where(cases, 0.6, 0.01))
    },
    "Shared: 1,000 counts with 5% missing": lambda rng, cases: {
        f"shared:g{i}": np.where(
            draw_coin(rng, cases, 0.05), np.nan, rng.poisson(1 + i % 9 + cases * (i < 50))
        )
        for i in range(1000)
    },
}
