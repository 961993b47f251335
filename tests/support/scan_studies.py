"""Simulated spectral studies, clean or with one planted bias."""

import numpy as np

from studyvault.records.measurements import Measurements
from studyvault.scans.report import ScanReport
from studyvault.scans.samples import Samples
from studyvault.scans.settings import ScanSettings

POINT_COUNT, MARKER_COUNT, BATCH_COUNT = 600, 10, 4
MZ = np.linspace(5, 100, POINT_COUNT) ** 2
NOISE_INDICES = np.flatnonzero(MZ < 500)


def simulate_study(seed: int, bias: str = "", class_size: int = 100) -> tuple[Samples, Measurements]:
    """Skewed intensities, correlated with their neighbours and through a factor for the whole spectrum.

    Ten real markers are one SD higher in cases, and one value in a thousand is missing.
    """
    rng = np.random.default_rng(seed)
    n = 2 * class_size
    outcome = rng.permutation(n) < class_size
    white_noise = rng.normal(size=(n, POINT_COUNT + 1))
    values = (white_noise[:, 1:] + white_noise[:, :-1] + rng.normal(size=(n, 1))) / np.sqrt(3)
    signal = rng.permutation(np.flatnonzero(MZ > 2_000))
    values[:, signal[:MARKER_COUNT]] += outcome[:, None]
    nuisance = signal[MARKER_COUNT : MARKER_COUNT + POINT_COUNT // 10]

    # Cases are measured one SD later, so that they also gather in the last batches.
    measurement_time = rng.normal(size=n) + outcome * (bias in ("batch", "run order"))
    run_order = measurement_time.argsort().argsort()
    batch = run_order * BATCH_COUNT // n
    if bias == "batch":
        run_order = np.lexsort((rng.random(n), batch)).argsort()
    if bias in ("batch", "balanced batch"):
        values[:, nuisance] += (batch >= BATCH_COUNT // 2)[:, None]
    if bias in ("run order", "balanced drift"):
        values[:, nuisance] += (run_order / n)[:, None]
    if bias in ("noise region", "noise point"):
        values[:, NOISE_INDICES if bias == "noise region" else rng.choice(NOISE_INDICES, 1)] += outcome[
            :, None
        ]

    values = np.exp(values / 2)
    values[rng.random(values.shape) < 0.001] = np.nan
    ids = [f"S{number}" for number in range(n)]
    samples = Samples(
        ids,
        outcome.tolist(),
        batch=[f"B{number + 1}" for number in batch],
        run_order=run_order.tolist(),
        covariates={
            "age": rng.normal(60, 10, n).round().tolist(),
            "site": rng.choice(["North", "South", "West"], n).tolist(),
        },
        orders={"row order": list(range(n))},
    )
    return samples, Measurements(ids, [f"{mz:.2f}" for mz in MZ], values, mz=MZ, spectra=True)


# The finding that each planted bias must raise, and whether as a serious one.
EXPECTED_FINDINGS = {
    "batch": ("batch", True),
    "run order": ("order:run order", True),
    "noise region": ("implausible:m/z below 500", True),
    "noise point": ("implausible:m/z below 500", True),
    "balanced batch": ("effect:batch", False),
    "balanced drift": ("effect:run order", False),
}
# `permutations` affects only the table of top features, and no finding.
FAST_SETTINGS = ScanSettings(permutations=99, assay_type="protein_spectra")


def has_expected_finding(report: ScanReport, bias: str) -> bool:
    name, serious = EXPECTED_FINDINGS[bias]
    return any(finding.id == name and (finding.serious or not serious) for finding in report.findings)
