"""Properties of the package as a whole: what importing it loads, and that no function modifies its input."""

import subprocess
import sys

import numpy as np
import pytest

import analysis
from analysis.discovery.linear import fit_pls_discriminants, fit_ridge_logistic


def test_importing_loads_neither_numba_nor_scikit_learn():
    script = """
import sys, analysis, analysis.bias
assert "numpy" not in sys.modules and set(analysis.__all__) <= set(dir(analysis))
from analysis import auc, concordance, cox_screen, fit_preprocessing, permutation_scan, study_size
import analysis.discovery.panel
assert not {"numba", "sklearn", "scipy.stats"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    "function",
    [
        analysis.selectivity_ratio,
        analysis.stepwise_discriminant,
        lambda outcome, features: analysis.permutation_cutoff(outcome, features, 2, n_permutations=19),
        lambda outcome, features: fit_ridge_logistic(outcome, features, [1.0]),
        lambda outcome, features: fit_pls_discriminants(outcome, features, 2, scale=True),
    ],
)
def test_features_are_not_modified(function):
    features = np.random.default_rng(0).normal(5, 2, (20, 6))
    original = features.copy()
    function(np.arange(20) < 10, features)
    np.testing.assert_array_equal(features, original)
