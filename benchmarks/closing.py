"""Scoring a step of a simulated study of Zhu's size, beside an R script that makes the same tables with pROC.

The script does less: no worst cases, other control groups, McNemar tests or matched specificity.
"""

import csv
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.timing import Row, has_r_package, make_timer, measure_best, start_peer
from studyvault.evaluation import Entrant, Results
from studyvault.records.manifest import Manifest
from tests.support.scoring import ZHU_PLAN, score_study, simulate_zhu_study


def run() -> Iterator[Row]:
    manifest, entrants, training = simulate_zhu_study()
    for step in (1, 2):
        results = score_study(manifest, *entrants, step=step, training=training, **ZHU_PLAN)
        ours = make_timer(partial(_load_stored, manifest, entrants, training, step))
        work, seconds = f"Scoring Step {step}, 118 + 951, five teams", measure_best(5, ours)[0][0]
        if not has_r_package("pROC"):
            yield Row(work, seconds, "pROC", None, 20)
            continue
        with (
            TemporaryDirectory() as directory,
            start_peer(["Rscript", Path(__file__).with_suffix(".R")]) as query_peer,
        ):
            path = Path(directory, "step.csv")
            expected = _write_inputs(path, results, manifest, entrants, set(training) if step == 2 else set())
            (seconds, _), (peer_seconds, answer) = measure_best(2, ours, partial(query_peer, str(path)))
        np.testing.assert_allclose(answer, expected, atol=1e-9)
        yield Row(work, seconds, "pROC", peer_seconds, 20)

    sizes = [partial(_load_stored, *simulate_zhu_study(scale), 2) for scale in (10, 100)]
    (small, _), (large, _) = measure_best(3, *map(make_timer, sizes))
    memory = _measure_peak(sizes[1]) / _measure_peak(sizes[0])
    note = f"{large / small:.1f} times the time, {memory:.1f} times the memory"
    yield Row("Scoring Step 2, 106,900 specimens", large, "12 x 10,690", 12 * small, 1, note)


def _load_stored(manifest: Manifest, entrants: list[Entrant], training: range, step: int) -> str:
    return score_study(manifest, *entrants, step=step, training=training, **ZHU_PLAN).model_dump_json()


def _measure_peak(work: Callable[[], object]) -> int:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def _write_inputs(
    path: Path, results: Results, manifest: Manifest, entrants: list[Entrant], skip: set[int]
) -> list[float]:
    """Write the script's input, and return the figures that it must reproduce."""
    days, groups, comparator = (manifest.get_column(name).to_cells() for name in ("days", "group", "CA125"))
    windows = [
        0 if group == "general" else -1 if day is None or day > 730 else 1 + (day > 365)
        for day, group in zip(days, groups, strict=True)
    ]
    columns = {"window": windows}
    for model in results.models:
        scores, calls = comparator, [value >= 35 for value in comparator]
        for entrant in (item for item in entrants if item.id == model.id):
            inputs, indices = entrant.predictions, {name: i for i, name in enumerate(entrant.specimens)}
            rows = [indices.get(name) for name in manifest.specimens]
            scores = inputs.scores and inputs.scores.take(rows).values
            calls = [None if row is None else inputs.calls[row] for row in rows]
        columns[f"call.{model.id}"] = [None if call is None else int(call) for call in calls]
        if scores:
            columns[f"score.{model.id}"] = scores
    rows = [row for index, row in enumerate(zip(*columns.values(), strict=True)) if index not in skip]
    pairs = [c for c in results.comparisons if c.contrasts[0].measure == "auc"]
    for target, lines in (
        (path, [list(columns), *rows]),
        (f"{path}.pairs", ["ab", *((c.a, c.b) for c in pairs)]),
    ):
        with Path(target).open("w", newline="") as file:
            csv.writer(file).writerows(lines)
    areas = [w.auc.value for model in results.models if model.has_scores for w in model.binary.windows]
    return areas + [pair.contrasts[0].z for pair in pairs]
