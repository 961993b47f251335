"""A hand-written frozen model of format 1, and five specimens to apply it to."""

import math

import numpy as np

from studyvault.records.measurements import Measurements

LINEAR_MODEL = {
    "kind": "studyvault model",
    "recipe": {},
    "preprocessing": None,
    "features": [{"name": "CA125", "floor": 1.0, "median": 3.0}],
    "covariates": [{"name": "site", "levels": ["north", "south"], "medians": [0.0]}],
    "linear": {"weights": [2.0, 10.0], "intercept": -1.0},
    "forest": None,
    "cutoff": -1.0,
}
MEASUREMENTS = Measurements(
    list("abcde"), ["x", "ca125"], np.array([[1, 0], [1, math.e], [1, np.nan], [1, 5], [1, 5]])
)
SITES = {"site": {"a": "North", "b": "South ", "c": "North", "d": "West", "e": None}}
