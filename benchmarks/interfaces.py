"""What a person waits for, on a running site, through each interface and at two sizes of simulated study.

Exits 1 if ten times the specimens takes more than twelve times as long.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from analysis.design.simulation import simulate_cohort
from benchmarks import load_site
from benchmarks.interfaces_clients import Api, Commands, Pages
from benchmarks.timing import make_timer
from studyvault.tables import write_csv
from tests.support.browser import launch_chromium
from tests.support.site import run_site

INTERFACES = {"Pages": Pages, "API": Api, "CLI": Commands}
WARMUP_SIZE, FEATURES, MAX_GROWTH = 200, 200, 12
Workload = Iterator[tuple[str, Callable[[], None]]]


def build_features(rows: dict[str, Any]) -> bytes:
    values = np.random.default_rng(1).normal(size=(len(rows), FEATURES))
    values[:, 0] = [row["m"] for row in rows.values()]
    lines = zip(rows, values.round(5).tolist(), strict=True)
    return write_csv(["tube", *(f"f{n}" for n in range(FEATURES))], [[tube, *line] for tube, line in lines])


def build_cohort(subjects: int) -> bytes:
    created = simulate_cohort(subjects, incidence=0.01, rng=0)
    drawn, diagnosed = (
        np.where(
            np.isnan(days), "", (np.datetime64("1994-01-01") + np.nan_to_num(days).astype(int)).astype(str)
        )
        for days in (created.drawn, created.diagnosed)
    )
    columns = (np.arange(len(drawn)), created.subject, drawn, diagnosed, created.age)
    lines = zip(*(column.tolist() for column in columns), strict=True)
    return write_csv(["specimen", "subject", "drawn", "diagnosed", "age"], lines)


def time_preparation(specimens: int, directory: Path, person: Callable[..., Any]) -> Workload:
    """The cohort has 20 subjects for each specimen of the study, and so gives a sample of about its size."""
    from studyvault.apps.studies.actions import proposals
    from studyvault.apps.studies.selectors import statements
    from studyvault.demo.driver import StudyDriver, sign_statement, wait_for_workers

    with load_site.without_workers():
        empty, play = StudyDriver.create("Sampling"), load_site.create_study("Plates", specimens, 1)
    coordinator = person(empty, empty.coordinator)
    yield "Work out a size", coordinator.size
    (directory / "cohort.csv").write_bytes(build_cohort(20 * specimens))
    yield "Sample a cohort", partial(coordinator.sample, directory / "cohort.csv")
    coordinator, team = person(play, play.coordinator), play.study.teams.get()
    yield "Lay out plates, and sign", partial(coordinator.lay_out, team.id)
    actor = play.get_action_kwargs(play.statistician) | {"proposal": play.study.proposals.get()}
    play.accept_exposure(play.statistician)
    proposals.countersign_proposal(
        **actor, signature=sign_statement(statements.build_proposal_statement(**actor)), reason="Simulated"
    )
    wait_for_workers()
    yield "Download a pick list and labels", partial(coordinator.plates, team.id)


def time_study(specimens: int, directory: Path, person: Callable[..., Any]) -> Workload:
    """Yields each thing to be timed, and between them takes the study onward."""
    from studyvault.apps.measurements.models import Upload
    from studyvault.apps.studies.selectors import exports
    from studyvault.demo.driver import wait_for_workers
    from tests.support import measurements, world

    def saved(content: bytes) -> Path:
        (directory / "upload.csv").write_bytes(content)
        return directory / "upload.csv"

    with load_site.without_workers():
        play, rows = load_site.create_study("Interfaces", specimens, 5), load_site.simulate_rows(specimens)
    play.run_jobs = partial(wait_for_workers, 1200)
    user = play.get_investigator(play.study.teams.first())
    coordinator, statistician, investigator = (
        person(play, actor) for actor in (play.coordinator, play.statistician, user)
    )
    yield "Check a manifest", partial(coordinator.manifest, saved(world.write_manifest_csv(rows)))
    yield f"Check {FEATURES} features", partial(coordinator.measurements, saved(build_features(rows)))
    play.advance_stage(reason="Simulated")
    yield "See the status", investigator.status
    yield "Download a template", investigator.template
    scores = load_site.build_predictions(exports.export_predictions_template(user, play.study).content)
    yield "Check and lock predictions", partial(investigator.submit, saved(scores))
    load_site.lock_all(play)
    play.advance_stage()
    yield "Read the results", partial(statistician.results, play.study.results.get().id)
    yield "Score an unplanned analysis", statistician.explore
    play.advance_stage(reason="Simulated")
    play.approve_proposal(measurements.propose_upload(play, Upload.objects.get(study=play.study)))
    yield (
        "Scan the features",
        partial(statistician.scan, measurements.list_sets(play, play.statistician)[0].id),
    )
    yield "Fit a model on them", investigator.fit
    yield "Read the ledger", statistician.ledger
    yield "Write the report", statistician.report
    yield "Export the bundle", statistician.bundle


def run_deployment(deployment: str, specimens: int) -> int:
    sizes = (specimens, 10 * specimens)
    seconds: dict[str, dict[tuple[str, int], float]] = defaultdict(dict)
    # Playwright's event loop shares this thread with Django's queries.
    with (
        load_site.create_site(deployment, DJANGO_ALLOW_ASYNC_UNSAFE="1") as (directory, _),
        run_site("serve", directory) as site,
        launch_chromium() as browser,
    ):
        for name, size in [("API", WARMUP_SIZE), *((name, size) for size in sizes for name in INTERFACES)]:
            person = partial(INTERFACES[name], site.url, directory=directory, browser=browser)
            for work, action in chain(
                time_preparation(size, directory, person), time_study(size, directory, person)
            ):
                seconds[work][name, size] = make_timer(action)()[0]
    print(f"\n{deployment}: seconds at {sizes[0]:,} and {sizes[1]:,} specimens\n")
    print(f"| | {' | '.join(INTERFACES)} |\n|---|---|---|---|")
    missed = []
    for work, result in seconds.items():
        pairs = [[result[name, size] for size in sizes] for name in INTERFACES]
        print(f"| {work} | {' | '.join(f'{small:.2f}, {large:.2f}' for small, large in pairs)} |")
        missed += [work] * any(large > MAX_GROWTH * small for small, large in pairs)
    print(*(f"MISSED {work}" for work in missed), sep="\n")
    return int(bool(missed))


if __name__ == "__main__":
    parser = load_site.build_parser(__doc__)
    parser.add_argument("--specimens", type=int, default=1_069, help="In the smaller study.")
    options = parser.parse_args()
    sys.exit(
        run_deployment(options.set_up, options.specimens)
        if options.set_up
        else load_site.run_in_each_deployment("benchmarks.interfaces")
    )
