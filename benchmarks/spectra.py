"""Preprocessing beside MALDIquant: speed, peaks found on simulated spectra, and agreement of duplicates."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from analysis.spectra.axis import to_flight_time
from analysis.spectra.fitting import fit_preprocessing
from analysis.spectra.settings import Settings
from analysis.spectra.simulation import SimulatedSpectra, match_peaks, simulate_spectra
from benchmarks.timing import Row, has_r_package, make_timer, measure_best, start_peer

HERE = Path(__file__).parent
FIEDLER = HERE.parents[1] / "shared" / "data" / "fiedler2009" / "spectra"
USUAL = "10 20 100 2 MAD sqrt"
Peer = Callable[[np.ndarray, np.ndarray, str], tuple[float, Any]]


def run() -> Iterator[Row]:
    with ExitStack() as stack:
        peer = None
        if has_r_package("MALDIquant"):
            file = Path(stack.enter_context(TemporaryDirectory())) / "spectra"
            ask = stack.enter_context(start_peer(["Rscript", HERE / "spectra_peer.R"]))

            def peer(mz: np.ndarray, spectra: np.ndarray, task: str) -> tuple[float, Any]:
                np.vstack([mz, spectra]).tofile(file)
                return ask(f'"{file}" {len(mz)} {task}')

        simulated = simulate_spectra(16, points=42_388, peaks=150, width=35, rng=0)
        yield _speed("simulated", simulated.mz, simulated.spectra, peer)
        if FIEDLER.is_dir():
            # In name order, each spectrum lies beside its duplicate.
            files = np.array([np.loadtxt(f, delimiter=",", skiprows=1) for f in sorted(FIEDLER.iterdir())])
            mz, spectra = files[0, :, 0].copy(), files[:, :, 1].copy()
            yield _speed("fiedler2009", mz, spectra, peer)
            print("Nearest to their duplicate, of 16:", _duplicates(fit_preprocessing(mz, spectra)[1].areas))
            if peer:
                print("  MALDIquant:", _duplicates(np.array(peer(mz, spectra, f"{USUAL} align")[1])))
        behind = []
        for width in (6, 12, 30):
            seeds = range(100 + width, 104 + width)
            truths = [simulate_spectra(5, points=1000 * width, width=width, rng=seed) for seed in seeds]
            ours, *theirs = _measure_detection(truths, width, peer)
            if max(theirs, default=0) > ours:
                behind.append(width)
        if behind:
            raise AssertionError(f"MALDIquant does better on the two together at widths {behind}")


def _speed(name: str, mz: np.ndarray, spectra: np.ndarray, peer: Peer | None) -> Row:
    sides = [make_timer(lambda: fit_preprocessing(mz, spectra))]
    sides += [lambda: peer(mz, spectra, f"{USUAL} align")] if peer else []
    ours, *theirs = (seconds for seconds, _ in measure_best(7, *sides))
    return Row(f"Preprocess 16 x 42,388, {name}", ours, "MALDIquant", theirs[0] if theirs else None, 2)


def _duplicates(areas: np.ndarray) -> int:
    distance = np.linalg.norm(np.log(areas)[:, None] - np.log(areas), axis=2)
    np.fill_diagonal(distance, np.inf)
    return int((distance.argmin(axis=1) == np.arange(len(areas)) ^ 1).sum())


def rates(truth: SimulatedSpectra, times: Sequence[np.ndarray]) -> tuple[float, float]:
    """The share found of the peaks above the default cut, and the share false of those found."""
    matched = np.array(
        [match_peaks(truth, own - shift) for own, shift in zip(times, truth.shifts, strict=True)]
    )
    return matched[truth.snr >= Settings.snr].mean(), 1 - matched.sum() / max(sum(map(len, times)), 1)


def our_rates(truth: SimulatedSpectra) -> tuple[float, float]:
    frozen, _ = fit_preprocessing(truth.mz, truth.spectra)
    return rates(
        truth, [frozen.time[one.peaks] + one.shift for one in map(frozen.compute_stages, truth.spectra)]
    )


def _measure_detection(truths: list[SimulatedSpectra], width: int, peer: Peer | None) -> list[float]:
    """Found less false: ours, and then MALDIquant's at each of its settings."""
    found, false = np.mean([our_rates(truth) for truth in truths], axis=0)
    print(f"Peaks {width} to {2 * width} points wide: found {found:.1%}, false {false:.1%}")
    if found < 0.95 or false > 0.05:
        raise AssertionError("peak detection missed its target")
    if not peer:
        return [found - false]

    def their_rates(truth: SimulatedSpectra, task: str) -> tuple[float, float]:
        masses = peer(truth.mz, truth.spectra, f"{task} apart")[1]
        return rates(truth, [to_flight_time(np.array(own, float)) for own in masses])

    windows, noises = (width, 2 * width), ("MAD", "SuperSmoother")
    grid = product(windows, windows, (3 * width, 8 * width), (2, 3, 4), noises, ["sqrt"])
    tasks = [USUAL, *(" ".join(map(str, settings)) for settings in grid)]
    results = {task: np.mean([their_rates(truth, task) for truth in truths], axis=0) for task in tasks}
    best = max(results, key=lambda task: results[task][0] - results[task][1])
    for name, task in (("usual settings", USUAL), (f"best of {len(results)} settings", best)):
        print(f"  MALDIquant, {name} ({task}): found {results[task][0]:.1%}, false {results[task][1]:.1%}")
    return [found - false, *(one[0] - one[1] for one in results.values())]
