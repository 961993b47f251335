"""Nested cross-validation on permuted outcomes, with simulated data on which any leak would raise the AUC."""

import numpy as np

from analysis.discovery.panel import Method
from analysis.discovery.resampling import build_folds
from analysis.discovery.training import TrainingData
from analysis.discovery.validation import cross_validate_panel, summarise_performance

SUBJECT_COUNT, FEATURE_COUNT = 30, 60


def compute_permuted_aucs(method: Method, permutation_count: int) -> np.ndarray:
    generator = np.random.default_rng(0)
    subject = np.repeat(np.arange(SUBJECT_COUNT), 2)
    batch = subject % 2
    x = (
        generator.normal(size=(SUBJECT_COUNT, FEATURE_COUNT))[subject]
        + generator.normal(size=(2, FEATURE_COUNT))[batch]
    )
    x += generator.normal(scale=0.1, size=x.shape)
    aucs = []
    for seed in range(permutation_count):
        outcome = np.random.default_rng([1, seed]).permutation(np.arange(SUBJECT_COUNT) < SUBJECT_COUNT / 2)[
            subject
        ]
        splits = build_folds(outcome, subject, method.folds, rng=seed)
        held_out, _ = cross_validate_panel(method, TrainingData(outcome, x, subject, batch), splits, seed)
        aucs.append(summarise_performance(outcome, held_out).auc)
    return np.array(aucs)
