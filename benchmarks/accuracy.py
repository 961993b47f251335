"""The AUC, DeLong's test and bootstrap intervals beside pROC, rapidstats and scors, on simulated scores.

No peer allows for subjects, so in the clustered rows the peer does the easier job of ignoring them.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from analysis import auc, bootstrap_accuracy, delong
from benchmarks.timing import PEER_PYTHON, Row, has_r_package, make_timer, measure_best, start_peer

HERE = Path(__file__).parent
SHAPES = ("continuous", "heavy ties", "clusters", "1% cases")


@dataclass(frozen=True)
class Data:
    outcome: np.ndarray
    scores: np.ndarray
    first: np.ndarray
    subject: np.ndarray | None


@dataclass(frozen=True)
class Job:
    """`ours` returns what the peer's `task` does, to within `tolerance`."""

    work: str
    cases: int
    total: int
    ours: Callable[[Data], Any]
    peer: str
    task: str
    target: float
    rounds: int
    tolerance: float
    shapes: tuple[str, ...] = SHAPES


def simulate(cases: int, total: int, shape: str) -> Data:
    rng = np.random.default_rng(0)
    outcome = np.arange(total) < (round(total / 100) if shape == "1% cases" else cases)
    scores = rng.normal(size=(total, 2)) + np.outer(outcome, [1.5, 1.2])
    subject = np.arange(total) // 4
    if shape == "heavy ties":
        scores = (2 * scores).round()
    if shape == "clusters":
        scores += rng.normal(scale=0.5, size=(total, 2))[subject]
    order = rng.permutation(total)
    return Data(
        outcome[order], scores[order], scores[order, 0], subject[order] if shape == "clusters" else None
    )


def intervals(data: Data) -> Any:
    return bootstrap_accuracy(data.outcome, data.first, rng=1, subject=data.subject).auc_ci


def paired(data: Data) -> Any:
    return delong(data.outcome, data.scores, subject=data.subject).compare(0, 1).z


def area(data: Data) -> float:
    return auc(data.outcome, data.first)


JOBS = (
    Job("Intervals, 1,069", 118, 1069, intervals, "pROC", "intervals", 400, 5, 0.1),
    Job("Intervals, 100,000", 10_000, 100_000, intervals, "rapidstats", "intervals", 40, 2, 0.005),
    Job("AUC, 1,000,000", 500_000, 10**6, area, "scors", "auc", 2.5, 30, 1e-9, (*SHAPES[:2], SHAPES[3])),
    Job("Paired DeLong, 1,000,000", 500_000, 10**6, paired, "pROC", "paired", 20, 4, 1e-9),
)


def run() -> Iterator[Row]:
    with ExitStack() as stack:
        file = Path(stack.enter_context(TemporaryDirectory())) / "columns"
        peers = {}
        if has_r_package("pROC") and has_r_package("jsonlite"):
            peers["pROC"] = stack.enter_context(start_peer(["Rscript", HERE / "accuracy_peers.R", file]))
        if PEER_PYTHON.exists():
            command = [PEER_PYTHON, "-P", HERE / "accuracy_peers.py", file]
            peers["scors"] = peers["rapidstats"] = stack.enter_context(start_peer(command))
        for job in JOBS:
            for shape in job.shapes:
                data = simulate(job.cases, job.total, shape)
                np.vstack([data.outcome, data.scores.T]).tofile(file)
                yield measure(job, shape, data, peers.get(job.peer))


def measure(job: Job, shape: str, data: Data, ask: Callable[[str], tuple[float, Any]] | None) -> Row:
    work = f"{job.work}, {shape}"
    ours = make_timer(partial(job.ours, data))
    ours()
    if ask is None:
        return Row(work, ours()[0], job.peer, None, job.target)
    (seconds, answer), (peer_seconds, expected) = measure_best(job.rounds, ours, partial(ask, job.task))
    if data.subject is None and not np.allclose(answer, expected, rtol=job.tolerance, atol=0):
        raise AssertionError(f"{work}: {answer} here, but {expected} from {job.peer}")
    return Row(work, seconds, job.peer, peer_seconds, job.target)
