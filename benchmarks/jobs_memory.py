"""The peak memory of each job that handles a matrix, in a simulated study of two sizes. Linux only.

With --square, fits and a scan of square matrices instead.
Exits 1 if a job's peak grows by more than six times its matrix.
"""

import ctypes
import gc
import io
import sys
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

from benchmarks import load_site

WARMUP_SIZE, SIZES, FEATURES, TEAMS, MAX_GROWTH = 100, (400, 1200), 15_154, 4, 6
SIDES = 2200, 3400
# Fewer folds and resamples take less time, and no less memory.
BRIEF = {"folds": 3, "repeats": 1, "resamples": 1}
RECIPES: dict[str, dict[str, Any]] = {
    "Fit, by default": {},
    "Fit, ranking by selectivity ratio": {"selection": "selectivity_ratio"},
    "Fit every feature, logistic": {"selection": "none"},
    "Fit every feature, PLS-DA": {"selection": "none", "model": "plsda"},
    "Fit every feature, forest": {"selection": "none", "model": "forest", "trees": 10},
}


def measure_added(work: Callable[[], object]) -> int:
    """The most that it adds to this process's resident memory."""

    def resident(figure: str) -> int:
        return 1024 * int(Path("/proc/self/status").read_text().split(f"{figure}:")[1].split()[0])

    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = resident("VmRSS")
    work()
    return resident("VmHWM") - before


def build_table(rows: dict[str, Any]) -> bytes:
    """Seventeen digits, with a value missing here and there, one constant feature, and a few replicates."""
    random, out = np.random.default_rng(0), io.StringIO()
    out.write(",".join(["tube", "replicate", *(f"f{number}" for number in range(FEATURES))]) + "\n")
    for number, tube in enumerate([*rows, *list(rows)[:4]]):
        cells = list(map(repr, random.lognormal(size=FEATURES).tolist()))
        cells[0], cells[1], cells[random.integers(2, FEATURES)] = str(10 + rows[tube]["m"]), "1", ""
        out.write(",".join([tube, str(1 + number // len(rows)), *cells]) + "\n")
    return out.getvalue().encode()


def build_spectra(rows: dict[str, Any]) -> bytes:
    """An archive in which each spectrum has its own m/z values."""
    random, out = np.random.default_rng(0), io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for tube in rows:
            mz = np.linspace(1000, 9000, FEATURES) + random.random() / 10
            points = np.column_stack([mz, random.lognormal(size=FEATURES)])
            archive.writestr(f"{tube}.csv", "%.5f,%.6g\n" * FEATURES % tuple(points.ravel().tolist()))
    return out.getvalue()


def run_study(specimens: int) -> Iterator[tuple[str, str]]:
    """Yields each piece of work and its kind of job, just after doing it."""
    from studyvault.apps.bundles.actions import request_bundle
    from studyvault.apps.studies.models import Stage
    from studyvault.apps.workbench import actions, selectors
    from studyvault.apps.workbench.documents import Setup
    from studyvault.discovery.recipe import Recipe
    from tests.support import measurements

    play = load_site.create_study("Memory", specimens, TEAMS, resamples=200)
    user = play.get_investigator(play.study.teams.first())

    def fit(**recipe: Any) -> Any:
        setup = Setup(name="Simulated", source=measurements.list_sets(play, user)[0].id)
        run = actions.start_run(**play.get_action_kwargs(user), setup=setup, recipe=Recipe(**BRIEF, **recipe))
        play.run_jobs()
        run.refresh_from_db()
        assert not selectors.read_headline(user, run).refusal
        return run

    play.advance_stage(reason="Simulated")
    assert (
        "parsed"
        in measurements.upload_measurements(play, build_spectra(load_site.simulate_rows(specimens))).files
    )
    yield "Check an archive of spectra", "check_measurements"
    upload = measurements.upload_measurements(
        play, build_table(load_site.simulate_rows(specimens)), replicate_column="replicate"
    )
    yield "Check a table", "check_measurements"
    proposal = measurements.propose_upload(play, upload)
    yield "Prepare the teams' copies", "prepare"
    play.approve_proposal(proposal)
    while play.study.stage < Stage.STEP3:
        if play.study.stage == Stage.STEP2_OPEN:
            yield "Scan", "scan"
            yield "Fit the benchmark rules", "benchmark"
            actions.apply_run(**play.get_action_kwargs(user), run=fit())
            play.run_jobs()
            yield "Apply a model", "workbench_apply"
        if play.study.open_step:
            load_site.lock_all(play)
        play.advance_stage(reason="Simulated")
    play.unblind_user(user)
    for work, recipe in RECIPES.items():
        fit(**recipe)
        yield work, "workbench_run"
    for work, check in (("Export a bundle", False), ("Verify a bundle", True)):
        request_bundle(**play.get_action_kwargs(play.coordinator), check=check)
        play.run_jobs()
        yield work, "bundle"


def measure_peaks(specimens: int) -> dict[str, int]:
    """The most that each job added to this process's resident memory."""
    from studyvault.apps.jobs import runner
    from studyvault.apps.jobs.models import Job

    by_kind, run = defaultdict(int), runner.run_job

    def measured(job_id: str) -> None:
        peak = measure_added(lambda: run(job_id))
        job = Job.objects.get(id=job_id)
        assert job.state == Job.State.DONE, job.kind
        by_kind[job.kind] = max(by_kind[job.kind], peak)

    with mock.patch.object(runner, "run_job", measured), load_site.without_workers():
        return {work: by_kind.pop(kind) for work, kind in run_study(specimens)}


def measure_square_peaks(side: int) -> dict[str, int]:
    """Outside a study. Fits give up their matrix, as jobs do."""
    from studyvault.discovery.fitting import fit
    from studyvault.discovery.recipe import Recipe
    from studyvault.discovery.survival import fit_survival
    from studyvault.records.measurements import Measurements
    from studyvault.scans.samples import Samples
    from studyvault.scans.scanning import run_scan

    random, keys = np.random.default_rng(0), [f"s{number}" for number in range(side)]
    outcomes = {key: number % 3 == 0 for number, key in enumerate(keys)}
    follow_up = {key: (random.exponential(), event) for key, event in outcomes.items()}

    def measured() -> Measurements:
        return Measurements([*keys, *keys[:4]], keys, random.lognormal(size=(side + 4, side)))

    def binary(recipe: dict[str, Any]) -> int:
        return measure_added(lambda: fit(Recipe(**BRIEF, **recipe), measured(), None, outcomes, consume=True))

    screen = Recipe(folds=3, resamples=1, top=10)
    return {work: binary(recipe) for work, recipe in RECIPES.items()} | {
        "Fit survival times": measure_added(
            lambda: fit_survival(screen, measured(), None, follow_up, consume=True)
        ),
        "Scan": measure_added(lambda: run_scan(Samples(keys, list(outcomes.values())), measured())),
    }


def main() -> int:
    if square := "--square" in sys.argv:
        _, first, second = map(measure_square_peaks, (WARMUP_SIZE, *SIDES))
    else:
        with load_site.create_site("default"):
            _, first, second = map(measure_peaks, (WARMUP_SIZE, *SIZES))
    small, large = (8 * size * (size if square else FEATURES) for size in (SIDES if square else SIZES))
    print(f"Matrices of {small / 1e6:.0f} and {large / 1e6:.0f} MB\n")
    print("| Job | Peak, MB | Growth against the matrix |\n|---|---|---|")
    growth = {work: (second[work] - first[work]) / (large - small) for work in first}
    for work, ratio in growth.items():
        print(f"| {work} | {first[work] / 1e6:.0f}, {second[work] / 1e6:.0f} | {ratio:.1f} |")
    return int(max(growth.values()) > MAX_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
