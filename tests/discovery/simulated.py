"""Small simulated inputs for fits."""

import numpy as np

from analysis.spectra.simulation import simulate_spectra
from studyvault.discovery.recipe import Recipe
from studyvault.records.measurements import Measurements

KEYS = [f"S{index:02}" for index in range(48)]
IS_CASE = np.arange(48) % 2 == 0
OUTCOMES = dict(zip(KEYS[:32], IS_CASE[:32].tolist(), strict=True))
AGE = {key: 50.0 + 6 * case + index % 11 for index, (key, case) in enumerate(zip(KEYS, IS_CASE, strict=True))}
SITE = {key: ["North", "South", "<b>"][index % 3] for index, key in enumerate(KEYS)}
COVARIATES = {"age": AGE, "site": SITE}


def build_quick_recipe(**settings):
    return Recipe(**{"folds": 3, "repeats": 1, "resamples": 0, "most_features": 2, "trees": 10} | settings)


def simulate_markers():
    """The first marker is far higher in cases, and the others are noise."""
    values = np.exp(np.random.default_rng(0).normal(size=(48, 6)) + np.outer(IS_CASE, [6, 0, 0, 0, 0, 0]))
    return Measurements(KEYS, ["=1+1", "b", "c", "d", "e", "f"], values)


def simulate_planted_spectra():
    """The measurements, and the m/z of the one peak that is ten times as tall in cases."""
    abundance = 1 + 9 * np.outer(IS_CASE, np.arange(20) == 4)
    truth = simulate_spectra(48, points=1500, peaks=20, width=6, abundance=abundance, rng=1)
    names = [repr(mz) for mz in truth.mz.tolist()]
    return Measurements(KEYS, names, truth.spectra, mz=truth.mz, spectra=True), truth.masses[4]
