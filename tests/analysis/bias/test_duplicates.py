import numpy as np
import pytest

from analysis import bias
from analysis.bias import duplicates
from tests.analysis.bias.data import simulate_noise


@pytest.mark.parametrize("window", [2_500, 40])
def test_identical_and_near_identical_rows(window, monkeypatch):
    monkeypatch.setattr(duplicates, "WINDOW_ROWS", window)
    values = simulate_noise(40)
    values[3, 0] = np.nan
    values[80], values[50] = values[3], values[7] + 0.01 * simulate_noise(40, 1)[0]
    result = bias.find_duplicate_rows(values)
    assert [(item.first, item.second, item.identical) for item in result] == [(3, 80, True), (7, 50, False)]
    subjects = np.arange(90)
    subjects[[80, 50]] = 3, 7
    assert [(item.first, item.second) for item in bias.find_duplicate_rows(values, subjects)] == [(3, 80)]


@pytest.mark.parametrize("columns", [1, 2, 3, 5, 12])
def test_chance_matches_are_not_duplicates(columns):
    values = simulate_noise(columns, rows=500)
    at_limits = np.where(values[:, :1] < 0, 0, values)
    assert not any(bias.find_duplicate_rows(item) for item in (values, values.round(), at_limits))
