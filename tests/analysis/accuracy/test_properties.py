"""What must hold for every function of a score."""

import json
import subprocess
import sys
from dataclasses import asdict, is_dataclass

import numpy as np
import pytest
from scipy.special import expit

import analysis
from tests.analysis.accuracy import oracles
from tests.analysis.accuracy.oracles import A, Y

RESAMPLING_OPTIONS = {"n_resamples": 100, "rng": 1}
# Each takes the outcome, two scores and the subjects.
RANK_STATISTICS = {
    "auc_interval": lambda y, a, b, subjects: analysis.auc_interval(y, a, subject=subjects),
    "compare": lambda y, a, b, subjects: analysis.delong(y, np.c_[a, b], subject=subjects).compare(0, 1),
    "all_equal": lambda y, a, b, subjects: analysis.delong(y, np.c_[a, b], subject=subjects).all_equal(),
    "sensitivity": lambda y, a, b, subjects: analysis.sensitivity_interval(
        y, a, 0.8, subject=subjects, **RESAMPLING_OPTIONS
    ),
    "bootstrap": lambda y, a, b, subjects: analysis.bootstrap_accuracy(
        y, a, 0.8, subject=subjects, **RESAMPLING_OPTIONS
    ),
    "paired": lambda y, a, b, subjects: analysis.compare_sensitivities(
        y, a, b, 0.8, subject=subjects, **RESAMPLING_OPTIONS
    ),
    "matched": lambda y, a, b, subjects: analysis.sensitivity_at_matched_specificity(
        y, b > 0, a, subject=subjects, **RESAMPLING_OPTIONS
    ),
    "partial": lambda y, a, b, subjects: analysis.partial_auc(y, a, subject=subjects),
    "strata": lambda y, a, b, subjects: analysis.adjusted_roc(
        y, a, strata=b > 0, subject=subjects, **RESAMPLING_OPTIONS
    ),
    "mcnemar": lambda y, a, b, subjects: analysis.mcnemar(y, a > 0, b > 0, subject=subjects),
    "predictive": lambda y, a, b, subjects: analysis.predictive_values(y, a > 0, 0.1, subject=subjects),
    "success": lambda y, a, b, subjects: analysis.score_success(y, a, "auc", 0.6, subject=subjects),
}
VALUE_STATISTICS = {
    "linear": lambda y, a, b, subjects: analysis.adjusted_roc(
        y, a, covariates=b, subject=subjects, **RESAMPLING_OPTIONS
    ),
    "calibration": lambda y, a, b, subjects: analysis.calibration(y, expit(a), 0.1, subject=subjects),
    "decision": lambda y, a, b, subjects: analysis.decision_curve(
        y, 0.1, [0.3], risk=expit(a), subject=subjects
    ),
}
ALL_STATISTICS = RANK_STATISTICS | VALUE_STATISTICS


def flatten_fields(value, name=""):
    """Each field's name and value, however deep."""
    if is_dataclass(value):
        value = asdict(value)
    if isinstance(value, dict):
        return [leaf for key, item in value.items() for leaf in flatten_fields(item, key)]
    if isinstance(value, tuple | np.ndarray):
        return [leaf for item in value for leaf in flatten_fields(item, name)]
    return [(name, value)]


def list_values(result):
    return [value for name, value in flatten_fields(result) if name != "cut"]


@pytest.mark.parametrize("name", ALL_STATISTICS)
def test_row_order_and_monotone_transforms_change_nothing(name):
    for seed in range(8):
        y, scores, subject = oracles.simulate_study(seed)
        subjects, order = (subject if seed < 4 else None), np.random.default_rng(seed).permutation(len(y))
        expected = pytest.approx(list_values(ALL_STATISTICS[name](y, *scores.T[:2], subjects)))
        shuffled = ALL_STATISTICS[name](
            y[order], *scores[order].T[:2], subjects if subjects is None else subjects[order]
        )
        assert list_values(shuffled) == expected
        if name in RANK_STATISTICS:
            assert list_values(ALL_STATISTICS[name](y, *(1e-9 * np.sinh(scores.T[:2])), subjects)) == expected


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ALL_STATISTICS)
def test_tiny_studies_give_plain_numbers_or_reasons(name):
    rng, result_count = np.random.default_rng(0), 0
    for trial in range(60):
        rows = rng.integers(2, 9)
        y, (a, b) = np.arange(rows) < rng.integers(1, rows), rng.integers(rng.integers(1, 4), size=(2, rows))
        try:
            result = ALL_STATISTICS[name](y, a, b, rng.integers(5, size=rows) if trial % 2 else None)
        except analysis.NotEstimable:
            continue
        result_count += 1
        fields = flatten_fields(result)
        json.dumps(fields, allow_nan=False)
        limits = [value for field, value in fields if field.endswith("ci") and value is not None]
        assert all(low < high for low, high in zip(limits[::2], limits[1::2], strict=True))
        if any(field.endswith("ci") and value is None for field, value in fields):
            assert any(field == "reason" and value for field, value in fields)
    assert result_count > 20


@pytest.mark.parametrize("non_finite", [np.inf, -np.inf, np.nan])
def test_a_score_that_is_not_finite_is_refused_by_row(non_finite):
    score = np.where(np.arange(10) == 3, non_finite, A)
    for function in (
        analysis.auc,
        analysis.delong,
        analysis.sensitivity_at_specificity,
        analysis.bootstrap_accuracy,
    ):
        with pytest.raises(ValueError, match=r"infinite in row 4$"):
            function(Y, score)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"outcome": Y + 1}, "true or false: see rows 6, 7"),
        ({"outcome": np.where(Y, "case", "control")}, "true or false"),
        ({"outcome": np.where(Y, np.nan, 0)}, "true or false"),
        ({"outcome": np.zeros(10, bool)}, "no cases"),
        ({"score": A[1:]}, "9 rows where 10"),
        ({"subject": [*"abcdefghi", ""]}, "subject is missing in row 10"),
        ({"subject": [None, *range(9)]}, "subject is missing in row 1"),
        ({"specificity": 98}, "between 0 and 1"),
        ({"level": 95}, "between 0 and 1"),
        ({"n_resamples": 5}, "at least 100"),
    ],
)
def test_bad_input_is_named(change, message):
    for function in (analysis.sensitivity_interval, analysis.bootstrap_accuracy):
        with pytest.raises(ValueError, match=message):
            function(**{"outcome": Y, "score": A} | change)


def test_a_study_of_ordinary_size_does_not_load_numba():
    script = """
import sys, numpy as np, analysis
y, a = np.arange(1069) < 118, np.sin(np.arange(1069))
analysis.auc(y, a), analysis.auc_interval(y, a), analysis.sensitivity_interval(y, a)
analysis.compare_sensitivities(y, a, -a, subject=np.arange(1069) // 2)
sys.exit("numba" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
