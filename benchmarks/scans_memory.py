"""A whole scan's time and peak memory on simulated spectra, at full size and at a tenth of the features."""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from time import process_time

import numpy as np

from studyvault.records.measurements import Measurements
from studyvault.scans.samples import Samples
from studyvault.scans.scanning import run_scan
from studyvault.scans.settings import ScanSettings

ROWS, FEATURES = 2_500, 150_000
BASELINE_BYTES = 600e6


def measure_scan(feature_count: int) -> tuple[float, float, float]:
    """CPU seconds, the matrix's bytes and the process's peak bytes, with a bias in the implausible range."""
    rng = np.random.default_rng(0)
    outcome, mz = rng.permutation(ROWS) < ROWS // 2, np.linspace(10, 141, feature_count) ** 2
    values = rng.standard_normal((ROWS, feature_count))
    values[:, 0] += outcome
    ids = [str(row) for row in range(ROWS)]
    samples = Samples(
        ids,
        outcome.tolist(),
        batch=[str(row * 10 // ROWS) for row in range(ROWS)],
        run_order=list(range(ROWS)),
        training=[row % 2 == 0 for row in range(ROWS)],
    )
    measurements = Measurements(ids, [f"{value:.4f}" for value in mz], values, mz=mz, spectra=True)
    start = process_time()
    report = run_scan(samples, measurements, ScanSettings(permutations=1_000, assay_type="protein_spectra"))
    if "implausible_region" not in [finding.kind for finding in report.serious]:
        raise AssertionError("the planted bias was missed")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return process_time() - start, values.nbytes, peak


def run() -> None:
    for feature_count in (FEATURES // 10, FEATURES):
        with ProcessPoolExecutor(1, get_context("spawn")) as executor:
            seconds, matrix, peak = executor.submit(measure_scan, feature_count).result()
        print(
            f"{ROWS:,} x {feature_count:,}: {seconds:.0f} CPU seconds; a matrix of {matrix / 1e9:.2f} GB "
            f"and a peak of {peak / 1e9:.2f} GB, {peak / matrix:.2f} times as much",
            flush=True,
        )
        if peak > 3 * matrix + BASELINE_BYTES:
            raise AssertionError("the peak is more than three times the matrix, plus a constant")
