"""The Cox screen, the C-index and the time-dependent AUC beside R, and their error rates, on simulated data."""

import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from analysis import Recipe, concordance, cox_screen, evaluate_risk, internal_validation
from analysis.multiplicity import adjust_benjamini_hochberg
from benchmarks.timing import Row, has_r_package, make_timer, measure_best, start_peer

PEER = Path(__file__).with_name("survival_peers.R")


def simulate(rng: np.random.Generator, rows: int, width: int, effect: float) -> tuple[np.ndarray, ...]:
    """Time, event and features. The first feature has this log hazard ratio. About a third are censored."""
    features = rng.normal(size=(rows, width))
    death, censoring = rng.exponential(size=rows) / np.exp(effect * features[:, 0]), rng.exponential(2, rows)
    return np.minimum(death, censoring), death <= censoring, features


def screen(time: np.ndarray, event: np.ndarray, features: np.ndarray) -> Any:
    return cox_screen(time, event, features).beta


def harrell(time: np.ndarray, event: np.ndarray, features: np.ndarray) -> Any:
    result = concordance(time, event, features[:, 0])
    return result.c, result.se


def score_risks(time: np.ndarray, event: np.ndarray, features: np.ndarray) -> Any:
    result = evaluate_risk(time, event, 1 / (1 + np.exp(-features[:, 0])), horizon=1)
    return result.auc, result.brier


def peak_memory(work: Callable[[], Any]) -> str:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"peak {peak / 1e6:.0f} MB"


# The work, its size, and the target for each R function. `concordancefit` is the inner part of `concordance`.
JOBS = (
    ("Cox screen, 253 x 15,154", screen, (253, 15_154), {"coxph.fit": 15}),
    ("C-index with its SE, 1,000,000", harrell, (10**6, 1), {"concordance": 12, "concordancefit": None}),
    ("Time-dependent AUC and Brier, 100,000", score_risks, (10**5, 1), {"Score": 10}),
)


def speed() -> Iterator[Row]:
    present = all(map(has_r_package, ("survival", "jsonlite", "riskRegression")))
    with (
        TemporaryDirectory() as directory,
        start_peer(["Rscript", PEER, Path(directory) / "columns"]) if present else nullcontext() as ask,
    ):
        for name, ours, shape, targets in JOBS:
            time, event, features = simulate(np.random.default_rng(0), *shape, effect=0.7)
            for label, times in (("continuous", time), ("tied times", np.ceil(12 * time))):
                work = partial(ours, times, event, features)
                np.vstack([times, event, features.T]).tofile(Path(directory) / "columns")
                peers = [partial(ask, f"{peer} {shape[0]}") for peer in targets] if ask else []
                (seconds, answer), *theirs = measure_best(
                    2, lambda work=work: measure_best(5, make_timer(work))[0], *peers
                )
                if not all(
                    np.allclose(answer, each, rtol=1e-6, atol=1e-6 * (ours is screen)) for _, each in theirs
                ):
                    raise AssertionError(f"{name}, {label}: the answer differs from R's")
                for (peer, target), found in zip_longest(targets.items(), theirs):
                    yield Row(
                        f"{name}, {label}", seconds, peer, found and found[0], target, peak_memory(work)
                    )


def error_rates() -> None:
    rng = np.random.default_rng(1)
    runs = [
        internal_validation(*simulate(rng, 77, 174, 0), Recipe(top=11), n_resamples=50, rng=rng)
        for _ in range(100)
    ]
    means = np.mean(
        [[each.apparent, each.k_fold.c, each.out_of_bag.c, each.point632_plus] for each in runs], 0
    )
    print(
        "Noise, 77 x 174, 11 kept: apparent {:.3f}, 5-fold {:.3f}, out of bag {:.3f}, .632+ {:.3f}".format(
            *means
        )
    )
    for name, shape in (("normal", np.asarray), ("log-normal", np.exp)):
        found = []
        for _ in range(2000):
            time, event, features = simulate(rng, 77, 174, 0)
            fit = cox_screen(time, event, shape(features))
            found.append(
                [adjust_benjamini_hochberg(p).min() <= 0.05 for p in (fit.p, fit.wald_p, fit.score_p)]
            )
        shares = "likelihood ratio {:.3f}, Wald {:.3f}, score {:.3f}".format(*np.mean(found, axis=0))
        print(f"Screens of {name} noise with a discovery at FDR 0.05: {shares}")
    for effect in (0.5, 2.0):
        for horizon in (None, 1.5):
            time, event, features = simulate(rng, 10**6, 1, effect)
            truth = concordance(time, event, features[:, 0], horizon=horizon)
            for rows in (35, 200):
                parts = (each[: 2000 * rows].reshape(-1, rows) for each in (time, event, features))
                intervals = [concordance(*study, horizon=horizon).ci for study in zip(*parts, strict=True)]
                covered = np.mean([ci is not None and ci[0] <= truth.c <= ci[1] for ci in intervals])
                print(f"{truth.method}, true value {truth.c:.2f}, {rows} subjects: covered {covered:.3f}")


def run() -> Iterator[Row]:
    yield from speed()
    error_rates()
