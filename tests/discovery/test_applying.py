"""Applying a frozen model, and refusing an invalid one."""

import json
import math
from contextlib import suppress
from dataclasses import replace

import pytest

from studyvault.discovery.applying import apply
from studyvault.discovery.fitting import fit
from studyvault.errors import Refusal
from tests.discovery.linear_model import LINEAR_MODEL, MEASUREMENTS, SITES
from tests.discovery.simulated import OUTCOMES, build_quick_recipe, simulate_planted_spectra
from tests.support.refusals import raises_refusal

STUMP = {"roots": [0], "feature": [0, -1, -1], "value": [0.0, 0.25, 0.75], "left": [1, 0, 0]}


def apply_model(**changes):
    return apply(json.dumps(LINEAR_MODEL | changes), MEASUREMENTS, SITES)


def test_scores_follow_the_file_and_a_failure_is_never_a_number():
    predictions = apply_model()
    assert predictions.scores.values == [-1, 11, None, None, None]
    assert predictions.calls == [False, True, None, None, None]
    assert predictions.failed[2:] == [
        "it has no value for “CA125”",
        "its “site” is a level that no training specimen had",
        "it has no value for “site”",
    ]
    assert predictions.markers["CA125"].values == [0, math.e, None, None, None]
    assert (predictions.model.cutoff, predictions.model.operator) == (-1, ">")


def test_the_median_is_imputed_unless_the_specimen_lacks_most_features():
    assert apply_model(recipe={"missing": "median"}).scores.values[2:] == [
        None,
        None,
        pytest.approx(2 * math.log(5) - 1),
    ]


def test_a_tree_sends_ties_left():
    assert apply_model(linear=None, forest=STUMP).scores.values[:2] == [0.25, 0.75]


def test_an_overflow_fails_the_specimen():
    predictions = apply_model(linear={"weights": [1e308, 1e308], "intercept": 0.0})
    assert (predictions.scores.values[1], predictions.failed[1]) == (None, "its score is not a finite number")


@pytest.mark.parametrize(
    ("changes", "detail"),
    [
        ({"kind": "other"}, "kind"),
        ({"code": "import os"}, "no setting of this name"),
        ({"cutoff": math.nan}, "finite"),
        ({"cutoff": "1"}, "must be a number"),
        ({"linear": {"weights": [1.0], "intercept": 0.0}}, "weight"),
        ({"linear": {"weights": [1.0, math.inf], "intercept": 0.0}}, "finite"),
        ({"linear": None}, "either weights or a forest"),
        ({"linear": None, "forest": STUMP | {"left": [0, 0, 0]}}, "meet again"),
        ({"linear": None, "forest": STUMP | {"left": [-2, 0, 0]}}, "leave the table"),
        ({"linear": None, "forest": STUMP | {"left": [1, 10**30, 0]}}, "leaf has a child"),
        ({"linear": None, "forest": STUMP | {"feature": [2, -1, -1]}}, "does not have"),
    ],
)
def test_an_invalid_model_is_refused(changes, detail):
    with raises_refusal("invalid_model") as caught:
        apply_model(**changes)
    assert detail in caught.value.values["location"] + caught.value.values["cause"]


def test_a_model_of_a_later_format_is_refused():
    with raises_refusal("unsupported_model_format"):
        apply_model(format=3)


def test_measurements_that_lack_the_models_features_are_refused():
    with raises_refusal("missing_feature_columns", features=["HE4"]):
        apply_model(features=[{"name": "HE4", "median": 0.0}])
    with raises_refusal("not_spectra"):
        apply_model(features=[{"name": "a", "point": 5.0, "median": 0.0}])


@pytest.mark.parametrize("content", [b"", b"\x80\x04cos\nsystem\n", b"[" * 100_000, b"[]"], ids=range(4))
def test_other_files_are_refused(content):
    with raises_refusal("invalid_model"):
        apply(content, MEASUREMENTS)


def test_any_corrupt_parameter_gives_a_refusal_or_valid_predictions():
    measurements = simulate_planted_spectra()[0]
    frozen, _ = fit(build_quick_recipe(), measurements, None, OUTCOMES)
    document = frozen.model_dump(mode="json")

    def iterate_leaves(node):
        for key in node if isinstance(node, dict) else {0, len(node) - 1} if node else ():
            yield from iterate_leaves(node[key]) if isinstance(node[key], dict | list) else [(node, key)]

    scored_count = 0
    for node, key in list(iterate_leaves(document["preprocessing"])):
        original = node[key]
        for node[key] in (0, -1, 1e308, -1e308, 1e-320, 10**30, math.nan):
            with suppress(Refusal):
                predictions = apply(json.dumps(document), measurements, keys=["S40"])
                assert (predictions.scores.values[0] is None) == bool(predictions.failed[0])
                scored_count += 1
        node[key] = original
    assert scored_count > 10
    object.__setattr__(frozen.preprocessing, "median_area", -1.0)
    with raises_refusal("invalid_model") as caught:
        apply(frozen, measurements)
    assert "median" in caught.value.values["cause"]


@pytest.mark.parametrize(
    ("features", "code"), [("peaks", "preprocessing_failed"), ("points", "spectra_out_of_range")]
)
def test_spectra_that_miss_the_models_range_are_refused(features, code):
    measurements = simulate_planted_spectra()[0]
    frozen, _ = fit(build_quick_recipe(features=features), measurements, None, OUTCOMES)
    with raises_refusal(code) as caught:
        apply(frozen, replace(measurements, mz=measurements.mz + 30_000))
    assert "31500" in str(caught.value)
