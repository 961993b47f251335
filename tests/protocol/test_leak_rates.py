"""A small, seeded part of the leak benchmark, and the check on public data."""

import csv

import numpy as np
import pytest

from tests.support.leak_scenarios import DESIGNED, HARMLESS, count_stopped, find_scenario_leaks
from tests.support.shared import get_shared_path


@pytest.mark.parametrize("name", DESIGNED)
def test_each_kind_of_leak_is_stopped(name):
    assert count_stopped(DESIGNED[name], 67, 476, study_count=2, seed=1) == 2


@pytest.mark.parametrize("name", HARMLESS)
def test_releases_without_a_leak_pass(name):
    assert count_stopped(HARMLESS[name], 67, 476, study_count=1, seed=1) == 0


def test_a_combination_is_blamed_on_the_column_that_can_still_be_withheld():
    rng, cases = np.random.default_rng(1), np.arange(200) < 50
    drawn, exited = DESIGNED["Age at draw and at exit"](rng, cases).values()
    (leak,) = find_scenario_leaks({"at draw": drawn, "held:at exit": exited}, cases)
    assert leak.column == "at draw" and "“at exit”, which teams already hold" in leak.message
    unrelated = rng.normal(size=200)
    assert find_scenario_leaks({"held:at draw": drawn, "held:at exit": exited, "x": unrelated}, cases) == []


def test_two_ages_that_give_the_follow_up_time_are_stopped():
    rng = np.random.default_rng(2)
    age, time, events = rng.uniform(40, 80, 200), rng.exponential(3, 200), rng.random(200) < 0.5
    (leak,) = find_scenario_leaks({"entry": age, "exit": age + time}, events, time=time.tolist())
    assert leak.column == "exit" and "their difference" in leak.message


def test_the_specimens_of_one_subject_are_not_independent_evidence():
    cases, subjects = np.arange(240) < 120, np.arange(240) // 12
    columns = {"born": np.random.default_rng(3).normal(size=20)[subjects]}
    assert find_scenario_leaks(columns | {"town": subjects.astype(str)}, cases)
    assert find_scenario_leaks(columns, cases, subjects=subjects.astype(str).tolist()) == []


def test_a_feature_that_is_named_as_layout_is_stopped_whatever_its_values():
    names = ["Plate", "run_order", "BatchID", "Platelets", "RUNX1", "Forkhead box P3"]
    rng = np.random.default_rng(4)
    columns = {f"shared:{name}": rng.integers(1, 5, 100) for name in names}
    assert [leak.column for leak in find_scenario_leaks(columns, np.arange(100) < 50)] == names[:3]


def test_a_stage_is_found_among_many_features():
    rng, cases = np.random.default_rng(5), np.arange(100) < 40
    columns = {f"shared:g{index}": rng.poisson(3, 100) for index in range(400)}
    columns["shared:g7"] = cases * rng.integers(1, 4, 100)
    assert {leak.column for leak in find_scenario_leaks(columns, cases)} == {"g7"}


def test_soochows_markers_are_stopped_only_for_their_missing_values():
    rows = list(csv.DictReader(get_shared_path("data/soochow-ovarian/soochow.csv").read_text().splitlines()))
    cases = np.array([row["TYPE"] == "0" for row in rows])
    columns = {
        name: np.array([float(row[name] or "nan") for row in rows])
        for name in ("HE4", "CA125", "Age", "Menopause")
    }
    is_complete = ~np.isnan(columns["HE4"] + columns["CA125"])
    for prefix in ("", "shared:"):
        leaks = find_scenario_leaks({prefix + name: values for name, values in columns.items()}, cases)
        assert [(leak.column, leak.test) for leak in leaks] == [
            ("HE4", "missingness"),
            ("CA125", "missingness"),
        ]
        complete_columns = {prefix + name: values[is_complete] for name, values in columns.items()}
        assert find_scenario_leaks(complete_columns, cases[is_complete]) == []
