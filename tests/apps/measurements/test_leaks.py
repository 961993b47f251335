"""The error rates of the leak check of detection limits."""

from types import SimpleNamespace

import numpy as np
import pytest

from studyvault.apps.measurements.leaks import check_measurements, find_limit_leaks
from studyvault.records.limit_marks import LimitMarks
from studyvault.records.measurements import Measurements


def count_stopped(rng, shift, plate_limits, side=-1, confounded=False, study_count=100):
    """Count the simulated studies of 150 + 150 in which the leak check stops a marker with this class `shift`."""
    is_case = np.arange(300) < 150
    keys = list(map(str, range(300)))
    manifest = SimpleNamespace(
        specimens=keys, subjects=keys, outcomes=np.where(is_case, "case", "control"), time=None
    )
    stopped_count = 0
    for _ in range(study_count):
        plates = rng.integers(len(plate_limits), size=300)
        plates[is_case & confounded] = 0
        values, limits = rng.normal(shift * is_case), np.array(plate_limits)[plates]
        rows = np.flatnonzero(values < limits)
        values[rows] = -9
        marks = LimitMarks(rows, 0 * rows, np.full(len(rows), side), -side * limits[rows])
        matrix = Measurements(keys, ["x"], -side * values[:, None], limits=marks)
        stopped_count += bool(find_limit_leaks(matrix, manifest))
    return stopped_count


@pytest.mark.parametrize("side", [-1, 1])
@pytest.mark.parametrize("plate_limits", [[0.5], [0, 0.01, 0.02], [-0.5, 1, 4]])
def test_a_marker_is_not_stopped_for_being_good(side, plate_limits):
    rng = np.random.default_rng(1)
    assert sum(count_stopped(rng, shift, plate_limits, side) for shift in (0, 2, 4)) <= 3


@pytest.mark.parametrize("side", [-1, 1])
@pytest.mark.parametrize("plate_limits", [[0, 0.001], [0, 0.5]])
def test_a_plate_of_one_class_is_stopped(side, plate_limits):
    assert count_stopped(np.random.default_rng(2), 0.5, plate_limits, side, confounded=True) >= 95


def list_copied_features(values, is_case):
    keys = list(map(str, range(len(is_case))))
    manifest = SimpleNamespace(
        specimens=keys, subjects=keys, outcomes=np.where(is_case, "case", "control"), time=None
    )
    mz = 1000.0 + np.arange(values.shape[1])
    check = check_measurements(Measurements(keys, [f"{value:g}" for value in mz], values, mz=mz), manifest)
    return [leak.column for leak in check.leaks if leak.test == "copy"]


def test_only_an_exact_copy_of_the_outcome_stops_a_peak():
    rng, is_case = np.random.default_rng(3), np.arange(60) < 20
    values = rng.lognormal(size=(60, 50))
    values[:, 0] = is_case
    values[:, 1] = np.where(np.arange(60) % 10 == 0, np.nan, 7 - 2.5 * is_case)
    # A peak that only cases have, a perfect marker and an empty channel.
    values[:, 2] *= is_case
    values[:, 3] += 100 * is_case
    values[:, 4] = 0
    assert list_copied_features(values, is_case) == ["1000", "1001"]
    # With 4 + 4 specimens, 1 in 128 channels of low counts copies the outcome by chance.
    assert list_copied_features(rng.integers(2, size=(8, 2000)).astype(float), np.arange(8) < 4) == []
