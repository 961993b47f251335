"""The Wilcoxon scan and max-T beside scipy, illico and multtest, on simulated data of Sorace's size."""

import subprocess
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy import stats

from analysis import permutation_scan, wilcoxon_scan
from benchmarks.timing import PEER_PYTHON, Row, has_r_package, make_timer, measure_best, start_peer

BENCHMARK_DIRECTORY = Path(__file__).parent
CASES, CONTROLS, FEATURES = 162, 91, 15_154
PERMUTATIONS, PEER_PERMUTATIONS = 10_000, 200


def simulate_matrix(has_ties: bool) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    outcome = rng.permutation(CASES + CONTROLS) < CASES
    values = 10 + rng.normal(size=(len(outcome), FEATURES)) + np.outer(outcome, rng.normal(0, 0.4, FEATURES))
    # illico works in single precision, so only values that it can hold give it the same ties.
    return outcome, (values.round(1) if has_ties else values).astype(np.float32).astype(np.float64)


def has_illico() -> bool:
    return (
        PEER_PYTHON.exists()
        and not subprocess.run([PEER_PYTHON, "-c", "import illico"], capture_output=True).returncode
    )


def run() -> Iterator[Row]:
    with ExitStack() as stack:
        file = Path(stack.enter_context(TemporaryDirectory())) / "matrix"
        command = [PEER_PYTHON, "-P", BENCHMARK_DIRECTORY / "scans_peers.py", file]
        illico = stack.enter_context(start_peer(command)) if has_illico() else None
        for has_ties in (True, False):
            outcome, values = simulate_matrix(has_ties)
            np.column_stack([outcome, values]).T.tofile(file)
            label = f"Wilcoxon scan, 253 x 15,154{', heavy ties' * has_ties}"
            timers = [
                make_timer(partial(compute_p_values, outcome, values)),
                make_timer(partial(scan_with_scipy, outcome, values)),
            ]
            timers += [partial(illico, str(len(outcome)))] if illico else []
            (seconds, p), *peers = measure_best(12, *timers)
            for name, target, peer in zip(("scipy", "illico"), (8, 2), (*peers, None), strict=False):
                if peer and not np.allclose(p, peer[1], rtol=1e-3, atol=1e-30):
                    raise AssertionError(f"{label}: the p-values differ from {name}'s")
                yield Row(label, seconds, name, peer[0] if peer else None, target)
        yield measure_max_t(outcome, values, file)


def compute_p_values(outcome: np.ndarray, values: np.ndarray) -> np.ndarray:
    return wilcoxon_scan(outcome, values).p


def scan_with_scipy(outcome: np.ndarray, values: np.ndarray) -> np.ndarray:
    return stats.mannwhitneyu(values[outcome], values[~outcome], method="asymptotic").pvalue


def measure_max_t(outcome: np.ndarray, values: np.ndarray, file: Path) -> Row:
    label = "Max-T, 10,000 permutations of that"

    def time_max_t() -> tuple[float, np.ndarray]:
        return measure_best(
            8, make_timer(lambda: permutation_scan(outcome, values, PERMUTATIONS, rng=0).adjusted_p)
        )[0]

    if not (has_r_package("multtest") and has_r_package("jsonlite")):
        return Row(label, time_max_t()[0], "multtest", None, 100)
    with start_peer(
        ["Rscript", BENCHMARK_DIRECTORY / "scans_peers.R", file, str(len(outcome))]
    ) as query_peer:
        # Timing one permutation too takes multtest's set-up out of what is scaled up.
        (seconds, p), (sample_seconds, expected), (setup_seconds, _) = measure_best(
            3, time_max_t, partial(query_peer, str(PEER_PERMUTATIONS)), partial(query_peer, "1")
        )
    if np.abs(p - expected).max() > 0.15:
        raise AssertionError("max-T differs from multtest's by more than its few permutations explain")
    peer_seconds = setup_seconds + (sample_seconds - setup_seconds) * (PERMUTATIONS - 1) / (
        PEER_PERMUTATIONS - 1
    )
    return Row(
        label, seconds, "multtest", peer_seconds, 100, f"scaled up from {PEER_PERMUTATIONS} permutations"
    )
