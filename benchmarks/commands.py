"""The commands that need no server, on simulated files of one size and of ten times that.

Each is timed from a shell, with its peak memory, and again in a Python process that has already run it.
"""

import io
import subprocess
import sys
from collections.abc import Callable
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from analysis.spectra.simulation import simulate_spectra
from benchmarks.timing import make_timer, measure_best
from studyvault.cli import main

MAX_GROWTH = 12


def save_table(name: str, columns: list[str], values: np.ndarray) -> None:
    numbered = np.column_stack([np.arange(len(values)), values])
    np.savetxt(name, numbered, "%.8g", ",", header=",".join(["id", *columns]), comments="")


def write_markers(rows: int) -> None:
    rng = np.random.default_rng(0)
    case = rng.random(rows) < 0.2
    scores = rng.normal(size=(rows, 2)) + np.outer(case, [1, 0.7])
    days = np.ceil(1000 * rng.exponential(np.exp(-scores[:, 0] / 2)))
    save_table("data.csv", ["case", "days", "a", "b"], np.column_stack([case, days, scores]))


def write_features(count: int) -> None:
    rng = np.random.default_rng(0)
    case, values = rng.random(300) < 0.4, rng.lognormal(size=(300, count))
    values[:, :5] += case[:, None]
    save_table("data.csv", ["case", *(f"f{n}" for n in range(count))], np.column_stack([case, values]))


def write_spectra(count: int) -> None:
    simulated = simulate_spectra(count, points=20_000, rng=0)
    Path("spectra").mkdir()
    for number, spectrum in enumerate(simulated.spectra):
        np.savetxt(f"spectra/s{number}.txt", np.column_stack([simulated.mz, spectrum]), "%.8g")


OUTCOME = "--id id --outcome case --case 1"
# What grows, how to write it, its smaller size, and the commands that read it.
WORKLOADS: list[tuple[str, Callable[[int], None], int, dict[str, str]]] = [
    (
        "rows",
        write_markers,
        20_000,
        {
            "evaluate": f"evaluate data.csv {OUTCOME} --score a --score b",
            "evaluate --time": "evaluate data.csv --id id --time days --event case --score a --score b",
        },
    ),
    (
        "features",
        write_features,
        2_000,
        {
            "scan": f"scan data.csv {OUTCOME}",
            "fit": f"fit data.csv {OUTCOME} --out model.json",
            "predict": "predict model.json data.csv --id id --out scores.csv",
        },
    ),
    ("spectra", write_spectra, 30, {"preprocess": "preprocess spectra --out areas.csv"}),
]


def time_in_shell(arguments: list[str]) -> float:
    """Peak megabytes, by GNU time."""
    command = ["time", "--format=%M", sys.executable, "-m", "studyvault", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return int(done.stderr.split()[-1]) / 1e3


def time_in_python(arguments: list[str]) -> None:
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        main(arguments, standalone_mode=False)


def measure(write: Callable[[int], None], size: int, commands: dict[str, str]) -> dict[str, np.ndarray]:
    """For each command: seconds from a shell, seconds in Python, and peak megabytes."""
    result = {}
    with TemporaryDirectory() as directory, chdir(directory):
        write(size)
        for name, line in commands.items():
            ((warm, _),) = measure_best(2, make_timer(partial(time_in_python, line.split())))
            shell, peak = make_timer(partial(time_in_shell, line.split()))()
            result[name] = np.array([shell, warm, peak])
    return result


def run() -> None:
    print("| Command | Sizes | From a shell, s | In Python, s | Peak, MB |\n|---|---|---|---|---|")
    missed = []
    for unit, write, size, commands in WORKLOADS:
        # The first round loads and compiles what the others use.
        _, small, large = (measure(write, item, commands) for item in (size, size, 10 * size))
        for name in commands:
            cells = (
                f"{a:{form}}, {b:{form}}"
                for a, b, form in zip(small[name], large[name], (".1f", ".2f", ".0f"), strict=True)
            )
            print(f"| `{name}` | {size:,} and {10 * size:,} {unit} | {' | '.join(cells)} |", flush=True)
            missed += [name] * any(large[name] > MAX_GROWTH * small[name])
    if missed:
        raise AssertionError(f"ten times the input costs more than {MAX_GROWTH} times as much: {missed}")
