"""From a CSV file to its IDs and matrix, beside `pandas.read_csv`, on simulated tables, in processor time."""

import subprocess
import time
import tracemalloc
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa

from benchmarks.timing import PEER_PYTHON, Row, measure_best, start_peer
from studyvault.errors import Problem
from studyvault.tables import read_table

PEER_SCRIPT = """
import json, sys, time
import numpy as np, pandas

for line in sys.stdin:
    task, path = line.strip().split(" ", 1)
    start = time.process_time()
    frame = pandas.read_csv(path, index_col=0, na_values=["NA"])
    matrix = frame.to_numpy(float)
    if task == "check":
        assert frame.index.is_unique and frame.index.tolist()
    print(json.dumps([time.process_time() - start, float(np.nansum(matrix))]), flush=True)
"""
# Specimens, features, significant digits, the missing fraction, and the target ratio.
TABLES = [
    (253, 15_154, 8, 0.0, 1.0),
    (253, 15_154, 8, 0.2, 1.0),
    (253, 15_154, 17, 0.0, 1.0),
    (2_530, 15_154, 8, 0.0, 1.0),
    (1_000_000, 3, 8, 0.0, 1.0),
]


def write_simulated_table(
    path: Path, specimen_count: int, feature_count: int, digits: int, missing_fraction: float
) -> None:
    rng = np.random.default_rng(0)
    values = rng.lognormal(2, 1, (specimen_count, feature_count))
    values[rng.random(values.shape) < missing_fraction] = np.nan
    line = "S%d" + f",%.{digits}g" * feature_count + "\n"
    with path.open("w") as file:
        file.write(",".join(["id", *(f"f{index}" for index in range(feature_count))]) + "\n")
        file.writelines(
            (line % (index, *row.tolist())).replace("nan", "NA") for index, row in enumerate(values)
        )


def load_matrix(path: Path) -> np.ndarray:
    problems: list[Problem] = []
    table = read_table(path)
    table.ids("id", problems)
    matrix = table.matrix(table.columns[1:], problems)
    assert not problems
    return matrix


def time_loading(path: Path) -> tuple[float, np.ndarray]:
    start = time.process_time()
    matrix = load_matrix(path)
    return time.process_time() - start, matrix


def measure_peak_bytes(path: Path) -> int:
    """An upper bound: the peak that tracemalloc sees, plus that of Arrow's pool in this process."""
    tracemalloc.start()
    load_matrix(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak + pa.default_memory_pool().max_memory()


def run() -> Iterator[Row]:
    command = [str(PEER_PYTHON), "-c", "import pandas"]
    has_pandas = PEER_PYTHON.exists() and subprocess.run(command, capture_output=True).returncode == 0
    with TemporaryDirectory() as directory:
        path = Path(directory) / "table.csv"
        for specimen_count, feature_count, digits, missing_fraction, target in TABLES:
            write_simulated_table(path, specimen_count, feature_count, digits, missing_fraction)
            work = f"Read {specimen_count:,} x {feature_count:,}, {digits} digits, {missing_fraction:.0%} missing"
            time_reader, rounds = partial(time_loading, path), 5 if specimen_count < 1_000 else 2
            if not has_pandas:
                yield Row(work, measure_best(rounds, time_reader)[0][0], "pandas", None, target)
                continue
            with start_peer([PEER_PYTHON, "-c", PEER_SCRIPT]) as query_peer:
                (seconds, matrix), (peer_seconds, total), (checked_seconds, _) = measure_best(
                    rounds,
                    time_reader,
                    partial(query_peer, f"read {path}"),
                    partial(query_peer, f"check {path}"),
                )
            np.testing.assert_allclose(np.nansum(matrix), total, rtol=1e-9)
            note = f"peak memory {measure_peak_bytes(path) / matrix.nbytes:.1f}x the matrix"
            yield Row(work, seconds, "pandas", peer_seconds, target, note)
            yield Row(work, seconds, "pandas, with IDs checked and listed", checked_seconds, target)
