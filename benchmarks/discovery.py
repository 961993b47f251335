"""PLS beside ikpls, and the memory of a whole run on spectra."""

import tracemalloc
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from analysis.discovery.pls import compute_held_out_errors, fit_pls
from analysis.discovery.resampling import build_folds
from analysis.spectra.simulation import simulate_spectra
from benchmarks.timing import PEER_PYTHON, Row, make_timer, measure_best, start_peer
from studyvault.discovery.fitting import fit
from studyvault.discovery.recipe import Recipe
from studyvault.records.measurements import Measurements


def run() -> Iterator[Row]:
    y = np.arange(253) < 162
    truth = simulate_spectra(253, points=15_154, abundance=1 + np.outer(y, np.arange(80) < 5) / 2, rng=0)
    yield from _time_pls(y.astype(float), truth.spectra)
    for features, selection in (
        ("peaks", "wilcoxon"),
        ("points", "wilcoxon"),
        ("points", "selectivity_ratio"),
    ):
        recipe = Recipe(features=features, selection=selection, folds=3, repeats=1, resamples=1)
        _measure_memory(recipe, 20)  # So that imports and compilation are not counted.
        (small_size, small_peak), (large_size, large_peak) = (
            _measure_memory(recipe, 600),
            _measure_memory(recipe, 1000),
        )
        growth = (large_peak - small_peak) / (large_size - small_size)
        constant = max(small_peak - growth * small_size, 0) / 2**20
        print(f"Peak memory on {features} by {selection}: {growth:.1f} times the matrix + {constant:.0f} MB")


def _measure_memory(recipe: Recipe, spectrum_count: int) -> tuple[int, int]:
    """Return the size of a matrix of simulated spectra, and the peak memory of it and a fit on it, in bytes."""
    truth, keys = (
        simulate_spectra(spectrum_count, points=15_154, rng=0),
        [f"s{row:04}" for row in range(spectrum_count)],
    )
    spectra = Measurements(
        keys, [repr(mz) for mz in truth.mz.tolist()], truth.spectra, mz=truth.mz, spectra=True
    )
    tracemalloc.start()
    fit(recipe, spectra, None, {key: row % 2 == 0 for row, key in enumerate(keys)})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return truth.spectra.nbytes, truth.spectra.nbytes + peak


def _time_pls(y: np.ndarray, x: np.ndarray) -> Iterator[Row]:
    splits = build_folds(y, repeats=100, rng=0)
    ours = [
        make_timer(lambda: fit_pls(y, x, 5).fitted[-1]),
        make_timer(lambda: compute_held_out_errors(y, x, splits, 5)),
    ]
    single_label, cross_validation_label = (
        "PLS, 5 components, 253 x 15,154",
        "The same, 100 x 5-fold cross-validation",
    )
    if not PEER_PYTHON.exists():
        for label, (seconds, _) in zip(
            (single_label, cross_validation_label), measure_best(5, *ours), strict=True
        ):
            yield Row(label, seconds, "ikpls", None)
        return
    with TemporaryDirectory() as directory:
        full_path, fold_path = Path(directory, "whole.npz"), Path(directory, "part.npz")
        np.savez(full_path, x=x, y=y)
        np.savez(fold_path, x=x[splits[0].train], y=y[splits[0].train])
        script = Path(__file__).with_name("discovery_peer.py")
        with (
            start_peer([PEER_PYTHON, script, full_path]) as call_peer,
            start_peer([PEER_PYTHON, script, fold_path]) as call_peer_on_fold,
        ):
            single, cross_validation, theirs, their_fold = measure_best(
                15, *ours, lambda: call_peer("fit"), lambda: call_peer_on_fold("fit")
            )
    np.testing.assert_allclose(single[1], theirs[1], atol=1e-8)
    yield Row(single_label, single[0], "ikpls", theirs[0], 1)
    yield Row(
        cross_validation_label,
        cross_validation[0],
        "ikpls",
        len(splits) * their_fold[0],
        10,
        "the peer's is 500 times one fold's fit",
    )
