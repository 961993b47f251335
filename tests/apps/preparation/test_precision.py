"""Assay precision and agreement between labs, from marker values."""

from studyvault.apps.preparation.computations.precision import (
    compute_lab_agreements,
    compute_marker_precision,
    get_marker_values,
)
from studyvault.apps.preparation.documents.precision import AssayPrecision
from studyvault.apps.preparation.presenters.precision import describe_precision
from studyvault.display.text import render
from studyvault.records.base import Measured
from studyvault.records.model import Predictions
from studyvault.records.release import CodeKey
from tests.support.world import MODEL

KEY = CodeKey(codes=["a", "b", "c"], specimens=["A", "B", "C"], pools={"p": "A", "q": "B"})


def compute_and_render(key, values):
    markers = list(compute_marker_precision("Alpha", key, {"m": values}, {"A", "B", "C"}))
    return markers, render(describe_precision([AssayPrecision(step=1, markers=markers, agreements=[])]))


def test_pools_alone_give_their_cv_and_no_icc():
    (precision,), text = compute_and_render(KEY, {"a": 1.0, "p": 9.0, "q": 11.0})
    assert (precision.cv, precision.icc, round(precision.pooled_cv, 4)) == (None, None, 0.1414)
    assert "Not estimable" in text


def test_copied_values_are_no_cv_of_zero():
    key = KEY.model_copy(update={"duplicates": {"d": "A", "e": "B", "f": "C"}})
    (precision,), _ = compute_and_render(
        key, dict(zip("abcdefpq", [1.0, 2.0, 3.0, 1.0, 2.0, 3.0, 1.0, 1.0], strict=True))
    )
    assert (precision.cv, precision.icc, precision.pooled_cv) == (None, None, None) and precision.reason


def test_failed_assays_and_values_beyond_a_limit_are_left_out():
    marker = Measured(values=[1.0, 2.0, 3.0, 4.0], below=[1])
    failed = [None, None, "clotted", "in the training part"]
    locked = Predictions(
        model=MODEL, codes=list("abcd"), scores=None, calls=None, failed=failed, markers={"m": marker}
    )
    assert get_marker_values(locked) == {"m": {"a": 1.0, "d": 4.0}}


def test_a_marker_with_no_usable_value_gives_reasons():
    key = KEY.model_copy(update={"duplicates": {"d": "A"}})
    (precision,), _ = compute_and_render(key, {})
    (agreement,) = compute_lab_agreements(
        {"x": key, "y": key}, {"x": {"m": {}}, "y": {"M": {"a": 1.0}}}, {"A", "B"}
    )
    assert "fewer than two" in precision.reason and "fewer than four" in agreement.reason
