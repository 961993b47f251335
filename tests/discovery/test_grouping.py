"""Matched sets and undeclared replicates."""

import csv
import json
import lzma

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.stats import norm

from analysis.discovery import training
from analysis.discovery.replicates import find_replicates
from analysis.discovery.resampling import merge_groups
from analysis.discovery.selectivity import _permute_within_sets
from analysis.pooled.model import fit_pooled_logistic
from studyvault.cli import main
from studyvault.discovery.fitting import fit
from studyvault.records.measurements import Measurements
from studyvault.tables import write_csv
from tests.discovery.matched_pairs import IS_CASE, KEYS, MATCHED_SETS, OUTCOMES, PAIR, simulate_pairs
from tests.discovery.simulated import build_quick_recipe
from tests.support.refusals import raises_refusal
from tests.support.replicate_search import (
    DISTINCT_SUBJECTS,
    estimate_detection_rate,
    estimate_false_alarm_rate,
)
from tests.support.shared import get_shared_path

QUICK_OPTIONS = "--folds 3 --repeats 1 --resamples 0"


def run_fit(tmp_path, data, options, exit_code=0):
    arguments = ["fit", str(data), "--out", str(tmp_path / "model.json"), "--json", *options.split()]
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result.stderr if exit_code else json.loads(result.stdout)


def test_groups_are_the_connected_components_of_subjects_and_sets():
    subjects, matched_sets = ["b", "a", "a", "c", "d", "e"], [None, "x", "y", "y", None, "x"]
    assert merge_groups(subjects, matched_sets).tolist() == [0, 1, 1, 1, 2, 1]


def test_the_estimate_on_matched_pairs_is_the_true_auc():
    """The true AUC of a linear model on independent normal features has a closed form."""
    recipe, errors = build_quick_recipe(selection="none", model="plsda", folds=5), {True: [], False: []}
    for seed in range(6):
        for is_declared in errors:
            matched_sets = MATCHED_SETS if is_declared else None
            frozen, report = fit(recipe, simulate_pairs(seed, 0.8), None, OUTCOMES, matched_sets=matched_sets)
            weights = np.array(frozen.linear.weights)
            true_auc = norm.cdf(0.8 * weights[0] / np.sqrt(2 * 1.09 * weights @ weights))
            errors[is_declared].append(report.estimates.cross_validated.auc - true_auc)
            assert any("“matched set”" in warning for warning in report.warnings) != is_declared
    assert abs(np.mean(errors[True])) < 0.05 and np.mean(errors[False]) < -0.08


def test_no_outer_inner_or_bootstrap_split_divides_a_set(monkeypatch):
    training_rows, take = [], training.TrainingData.take

    def record_rows(data, rows):
        part = take(data, rows)
        if part.outcome.any():
            training_rows.append(part.rows)
        return part

    monkeypatch.setattr(training.TrainingData, "take", record_rows)
    batches = {key: "AB"[row // 2 % 2] for row, key in enumerate(KEYS)}
    fit(
        build_quick_recipe(resamples=2),
        simulate_pairs(0),
        None,
        OUTCOMES,
        batches=batches,
        matched_sets=MATCHED_SETS,
    )
    assert len(training_rows) > 50
    for rows in training_rows:
        assert sorted(PAIR[rows[IS_CASE[rows]]]) == sorted(PAIR[rows[~IS_CASE[rows]]])


def test_permutations_exchange_whole_subjects_within_their_set():
    subject, matched_set = np.arange(24) // 2, np.arange(24) // 6
    labels = _permute_within_sets(subject % 3 == 0, subject, matched_set, 300, np.random.default_rng(0))
    assert (labels[::2] == labels[1::2]).all() and (labels.reshape(4, 6, -1).sum(axis=1) == 2).all()
    assert labels.mean(axis=1) == pytest.approx(np.full(24, 1 / 3), abs=0.1)


def test_the_pooled_model_balances_folds_of_sets_that_hold_both_classes():
    matched_set, outcome = np.arange(90) // 3, np.arange(90) % 3 == 0
    features = np.random.default_rng(0).normal(size=(90, 2)) + outcome[:, None]
    windows = [outcome & (matched_set < 10), outcome & (matched_set >= 10)]
    folds = fit_pooled_logistic(outcome, features, windows=windows, subjects=matched_set.tolist()).folds
    assert not np.ptp(folds.reshape(30, 3), axis=1).any()
    assert [np.bincount(folds[rows]).tolist() for rows in (*windows, ~outcome)] == [
        [2] * 5,
        [4] * 5,
        [12] * 5,
    ]


def test_too_few_sets_are_refused():
    matched_sets = {key: str(row // 20) for row, key in enumerate(KEYS)}
    with raises_refusal("too_few_groups", min_count=5, group_count=3):
        fit(build_quick_recipe(), simulate_pairs(0), None, OUTCOMES, matched_sets=matched_sets)


def test_the_matched_set_column_is_never_a_feature(tmp_path):
    rows = zip(
        KEYS, IS_CASE.astype(int).tolist(), PAIR.tolist(), simulate_pairs(0).values.tolist(), strict=True
    )
    data = tmp_path / "pairs.csv"
    data.write_bytes(write_csv(["id", "y", "set", *range(40)], [[*row[:3], *row[3]] for row in rows]))
    options = f"--id id --outcome y --case 1 {QUICK_OPTIONS} --matched-set"
    for samples in ("", f"--samples {data}"):
        report = run_fit(tmp_path, data, f"{options} set {samples}")
        assert (report["measured"], report["matched_sets"], report["subjects"]) == (40, 30, 60)
    assert "not a column of matched sets" in run_fit(tmp_path, data, f"{options} id", 2)
    assert "“pair”" in run_fit(tmp_path, data, f"{options} pair", 2)


def test_triplicates_of_noise_are_refused_until_they_are_declared(tmp_path):
    rng, subject = np.random.default_rng(0), np.repeat(np.arange(40), 3)
    values = rng.normal(size=(40, 100))[subject] + rng.normal(scale=0.3, size=(120, 100))
    rows = [
        [f"S{row}", f"P{s}", s % 2, s + 1, *values[row].tolist()] for row, s in enumerate(subject.tolist())
    ]
    data = tmp_path / "triplicates.csv"
    data.write_bytes(write_csv(["id", "person", "y", "time", *range(100)], rows))
    options = f"--id id --outcome y --case 1 --exclude time {QUICK_OPTIONS}"

    for refused in (options, "--id id --time time --event y"):
        message = run_fit(tmp_path, data, refused, 2)
        assert "120 of 120 specimens lie in 40 groups" in message and "--subject" in message
    assert not (tmp_path / "model.json").exists()
    declared, grouped, distinct, by_id = (
        run_fit(tmp_path, data, f"{options} {option}")
        for option in ("--subject person", "--replicates group", "--replicates distinct", "--subject id")
    )
    assert grouped["estimates"] == declared["estimates"] and by_id["estimates"] == distinct["estimates"]
    assert (
        declared["estimates"]["cross_validated"]["auc"]
        < 0.7
        < distinct["estimates"]["cross_validated"]["auc"]
    )
    assert declared["warnings"] == [] and "They count as distinct subjects" in by_id["warnings"][0]


def test_one_copied_row_is_named_and_not_refused():
    values = np.random.default_rng(0).normal(size=(60, 40))
    values[10] = values[4]
    _, report = fit(
        build_quick_recipe(), Measurements(KEYS, list(map(str, range(40))), values), None, OUTCOMES
    )
    assert "such as “S04” and “S10”" in report.warnings[0]


@pytest.mark.parametrize("name", DISTINCT_SUBJECTS)
def test_distinct_subjects_are_rarely_refused(name):
    assert np.mean([estimate_false_alarm_rate(DISTINCT_SUBJECTS[name], 48, n, 20) for n in (2, 5, 20)]) < 0.02


@pytest.mark.parametrize("design", [(5, 3, 0.1, 1.0), (20, 2, 0.5, 1.0), (250, 2, 1.0, 0.25)])
def test_replicates_are_found(design):
    assert estimate_detection_rate(*design, trial_count=10) == 1


@pytest.mark.parametrize("features", ["peaks", "points"])
def test_the_duplicate_spectra_of_fiedler_are_found(tmp_path, features):
    directory = get_shared_path("data/fiedler2009")
    options = f"--samples {directory}/samples.csv --id spectrum_id --outcome group --case cancer"
    assert "--subject" in run_fit(tmp_path, directory / "spectra", f"{options} --features {features}", 2)


@pytest.mark.parametrize(
    ("path", "outcome_column", "feature_columns"),
    [
        ("soochow-ovarian/soochow.csv", "TYPE", np.r_[1:19, 20:51]),
        ("cancerseek/proteins_with_flags.csv", "Tumor type", np.r_[4:43]),
        ("lung-chen2007/lung.csv", "d.vec", np.r_[3:100]),
        ("rotterdam-gbsg/rotterdam.csv", "death", np.r_[1:4, 5:11]),
        ("rotterdam-gbsg/rotterdam.csv", "death", np.r_[3, 5, 9, 10]),
        ("delong1988/delong1988.csv", "popind", np.r_[:3]),
        ("ovarian-8-7-02/matrix.csv.xz", None, np.r_[2:15_000:10]),
    ],
)
def test_public_tables_of_distinct_subjects_are_not_refused(path, outcome_column, feature_columns):
    with (lzma.open if path.endswith(".xz") else open)(get_shared_path(f"data/{path}"), "rt") as file:
        header, *rows = csv.reader(file)
    values = np.array(
        [[row[column].lstrip("*<>") or "nan" for column in feature_columns] for row in rows], float
    )
    outcome = [row[header.index(outcome_column)] if outcome_column else "one class" for row in rows]
    search = find_replicates(outcome, np.where(np.isnan(values), np.nanmedian(values, axis=0), values))
    assert not search.is_widespread and not search.matched_sets
