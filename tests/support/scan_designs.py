"""Simulated feature tables with a known design. The first `MARKER_COUNT` features are real markers."""

from dataclasses import replace

import numpy as np

from studyvault.records.limit_marks import BELOW, LimitMarks
from studyvault.records.measurements import Measurements
from studyvault.scans.report import ScanReport
from studyvault.scans.samples import Samples
from studyvault.tables.detection_limits import fill_marked_cells

FEATURE_COUNT, MARKER_COUNT, MARKER_SHIFT = 300, 5, 1.2
Study = tuple[Samples, Measurements]


def simulate_batch_shares(seed: int, case_count: int | None, batch_count: int = 2) -> Study:
    """60 + 60 subjects. Half of the batches shift 150 features by 3 SD, and hold `case_count` cases.

    With None, batches are assigned at random.
    """
    rng = np.random.default_rng(seed)
    outcome = rng.permutation(120) < 60
    if case_count is None:
        is_shifted = rng.permutation(120) < 60
    else:
        is_shifted = np.where(outcome, outcome.cumsum() <= case_count, (~outcome).cumsum() > case_count)
    batch = rng.integers(batch_count // 2, size=120) + is_shifted * (batch_count // 2)
    values = _draw_features(rng, outcome)
    values[:, -150:] += 3 * is_shifted[:, None]
    return _build_study(outcome, values, batch=[f"B{number + 1}" for number in batch])


def simulate_plate_drift(seed: int, delay: float, drift: float = 4, *, curved: bool = False) -> Study:
    """Four plates of 24 + 24. Cases are `delay` SD later, and 30 features drift `drift` SD along each plate."""
    rng = np.random.default_rng(seed)
    plate = np.arange(192) // 48
    outcome = np.concatenate([rng.permutation(48) < 24 for _ in range(4)])
    run_order = np.lexsort((rng.normal(delay * outcome), plate)).argsort()
    position = run_order % 48 / 47
    values = _draw_features(rng, outcome)
    values[:, -30:] += drift * (1 - np.exp(-4 * position) if curved else position)[:, None]
    return _build_study(outcome, values, batch=plate.astype(str).tolist(), run_order=run_order.tolist())


def simulate_metabolomics(seed: int) -> Study:
    """60 + 60 subjects and peaks from m/z 80 to 1,200, whose real markers lie below 500."""
    rng = np.random.default_rng(seed)
    outcome, mz = rng.permutation(120) < 60, np.sort(rng.uniform(80, 1_200, FEATURE_COUNT))
    samples, measurements = _build_study(outcome, _draw_features(rng, outcome))
    return samples, replace(measurements, features=[f"{value:.6f}" for value in mz], mz=mz)


def simulate_limits(seed: int, case_share: float, control_share: float) -> Study:
    """200 + 200 subjects and 20 features. These shares of each class have a limit of 2, and the rest of 0.5."""
    rng = np.random.default_rng(seed)
    outcome = rng.permutation(400) < 200
    limit = np.where(rng.random(400) < np.where(outcome, case_share, control_share), 2.0, 0.5)
    samples, measurements = _build_study(outcome, _draw_features(rng, outcome)[:, :20])
    rows, columns = np.nonzero(measurements.values < limit[:, None])
    marks = LimitMarks(rows, columns, np.full(len(rows), BELOW), limit[rows])
    fill_marked_cells(measurements.values, marks)
    return samples, replace(measurements, limits=marks)


def count_supported(report: ScanReport) -> tuple[int, int]:
    """Return the numbers of real markers and of other features that the scan supports."""
    assert report.scan is not None
    marker_count = sum(int(name[1:]) < MARKER_COUNT for name, _ in report.scan.supported)
    return marker_count, (report.scan.within_batches or 0) - marker_count


def _draw_features(rng: np.random.Generator, outcome: np.ndarray) -> np.ndarray:
    values = rng.normal(size=(len(outcome), FEATURE_COUNT))
    values[:, :MARKER_COUNT] += MARKER_SHIFT * outcome[:, None]
    return values


def _build_study(
    outcome: np.ndarray,
    log_values: np.ndarray,
    batch: list[str] | None = None,
    run_order: list[float] | None = None,
) -> Study:
    ids = [f"S{number}" for number in range(len(outcome))]
    names = [f"f{number}" for number in range(log_values.shape[1])]
    samples = Samples(ids, outcome.tolist(), batch=batch, run_order=run_order)
    return samples, Measurements(ids, names, np.exp(log_values))
