"""Timing the product beside its peers. Only a ratio from one run means anything."""

import json
import shutil
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import Any

PEER_PYTHON = Path(__file__).resolve().parents[1] / ".venv-bench" / "bin" / "python"
# Does the work once, and returns its seconds and its answer.
Side = Callable[[], tuple[float, Any]]


@dataclass(frozen=True)
class Row:
    """One comparison. `target` is the least ratio wanted; `peer_seconds` is None where the peer is absent."""

    work: str
    seconds: float
    peer: str
    peer_seconds: float | None
    target: float | None = None
    note: str = ""

    @property
    def ratio(self) -> float | None:
        return None if self.peer_seconds is None else self.peer_seconds / self.seconds

    @property
    def missed(self) -> bool:
        return self.ratio is not None and self.target is not None and self.ratio < self.target


def make_timer(work: Callable[[], Any]) -> Side:
    def side() -> tuple[float, Any]:
        start = perf_counter()
        answer = work()
        return perf_counter() - start, answer

    return side


def measure_best(rounds: int, *sides: Side) -> list[tuple[float, Any]]:
    """Each side's quickest round. The sides take turns, so that other load falls on all alike."""
    results = [[side() for side in sides] for _ in range(rounds)]
    return [min(item, key=lambda result: result[0]) for item in zip(*results, strict=True)]


def has_r_package(name: str) -> bool:
    command = ["Rscript", "-e", f"library({name})"]
    return bool(shutil.which("Rscript")) and subprocess.run(command, capture_output=True).returncode == 0


@contextmanager
def start_peer(command: Sequence[str | Path]) -> Iterator[Callable[[str], tuple[float, Any]]]:
    """A peer that stays warm and times itself: given a line, it prints one, `[seconds, answer]` in JSON."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def query_peer(line: str) -> tuple[float, Any]:
            assert process.stdin and process.stdout
            print(line, file=process.stdin, flush=True)
            if not (reply := process.stdout.readline()):
                raise RuntimeError(f"the peer stopped while asked for: {line}")
            seconds, answer = json.loads(reply)
            return seconds, answer

        yield query_peer
