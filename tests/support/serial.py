"""Serial draws: a simulation, and CARET's PSA data."""

import csv

import numpy as np

from studyvault.records.drafts import MappedColumn, Mapping
from tests.support.shared import get_shared_path

SERIAL_MAPPING = Mapping(
    source_id="tube",
    subject="person",
    outcome="status",
    case=["malignant"],
    columns=[
        MappedColumn(name="days", role="days", release="with_outcome"),
        MappedColumn(name="CA125", role="comparator"),
        MappedColumn(name="clock", role="draw_time", release="step1"),
    ],
)


def simulate_serial_rows(subject_count=60):
    """Manifest rows by source ID. Every third subject is a case, whose marker `m` rises at the last draw."""
    rng, rows = np.random.default_rng(5), {}
    for subject in range(subject_count):
        is_case, level, origin = subject % 3 == 0, rng.normal(), int(rng.integers(5000))
        times = np.cumsum(rng.integers(370, 420, rng.integers(2, 5))).tolist()
        for time in times:
            marker = round(level + rng.normal(0, 0.3) + 1.5 * (is_case and time == times[-1]), 6)
            rows[f"SRC-{len(rows):04}"] = {
                "person": f"WHO-{subject:04}",
                "status": "malignant" if is_case else "healthy",
                "days": times[-1] - time + 100 if is_case else None,
                "CA125": round(float(np.exp(3 + marker)), 3),
                "clock": origin + time,
                "m": marker,
            }
    return rows


def load_caret():
    """Return the columns `id`, `d` (case), `t` (years from diagnosis) and `tpsa` (total PSA)."""
    with get_shared_path("data/caret-psa/psa2b.csv").open() as file:
        rows = list(csv.DictReader(file))
    return [np.array([row[name] for row in rows], float) for name in ("id", "d", "t", "tpsa")]


def score_by_definition(values, mean, between, within):
    """McIntosh and Urban's scores for one subject's `values`, in order of draw."""
    scores = []
    for count, value in enumerate(values):
        shrinkage = between / (between + within / count) if count else 0
        expected = mean + shrinkage * (sum(values[:count]) / max(count, 1) - mean)
        scores.append(float((value - expected) / (within + between * (1 - shrinkage)) ** 0.5))
    return scores
