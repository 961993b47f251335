"""From the closing of Step 1 to stored results, through a real worker, beside `closing`'s R script.

The study is the demo's: simulated, of Zhu's size, with five teams. The first round is a new worker's first scoring.
"""

import sys
import time
from pathlib import Path
from typing import Any

from benchmarks import closing, load_site
from benchmarks.faults_users import Acknowledgements, ApiUser
from benchmarks.timing import has_r_package, start_peer
from studyvault.demo import PASSWORD
from tests.support.scoring import ZHU_PLAN, score_study, simulate_zhu_study
from tests.support.site import run_site

ROUNDS, TARGET = 3, 20


def prepare_study() -> tuple[Any, Any]:
    from studyvault.apps.studies.actions import proposals
    from studyvault.apps.studies.actions.changes.stage import propose_stage
    from studyvault.apps.studies.selectors import statements
    from studyvault.demo import builder
    from studyvault.demo.driver import sign_statement

    play = builder._build_to_step_1(builder.FINISHED_STUDY_NAME)
    builder.lock_simulated_predictions(play, play.study.teams.all())
    actor = play.get_action_kwargs(play.coordinator)
    proposal = propose_stage(**actor)
    play.run_jobs()
    proposals.sign_proposal(
        **actor,
        proposal=proposal,
        signature=sign_statement(statements.build_proposal_statement(**actor, proposal=proposal)),
    )
    return play, proposal


def close_step(url: str, play: Any, proposal: Any) -> tuple[float, float]:
    """Seconds from the closing, and from the request to close, whose check of the password is slow by design."""
    from studyvault.demo.driver import wait_for_workers

    statistician, path = ApiUser(url, play, play.statistician, Acknowledgements()), f"proposals/{proposal.id}"
    body = {"digest": statistician.get(f"{path}/statement")["digest"], "password": PASSWORD}
    request = time.time()
    statistician.post(f"{path}/countersign", body)
    while not play.study.results.exclude(file=None).exists():
        time.sleep(0.01)
    stored = time.time()
    wait_for_workers()
    proposal.refresh_from_db()
    return stored - proposal.entry.time.timestamp(), stored - request


def time_peer(directory: Path) -> float:
    """On `closing`'s study, which has the same shape. R's start and its reading are not counted."""
    manifest, entrants, training = simulate_zhu_study()
    results = score_study(manifest, *entrants, step=1, training=training, **ZHU_PLAN)
    closing._write_inputs(directory / "step.csv", results, manifest, entrants, set())
    with start_peer(["Rscript", Path(closing.__file__).with_suffix(".R")]) as query_peer:
        return query_peer(str(directory / "step.csv"))[0]


def run_deployment(deployment: str) -> int:
    with load_site.create_site(deployment) as (directory, _), run_site("serve", directory) as site:
        with load_site.without_workers():
            studies = [prepare_study() for _ in range(ROUNDS)]
        times, waits = zip(*(close_step(site.url, *study) for study in studies), strict=True)
        for start, result in (("closing", times), ("request", waits)):
            print(
                f"{deployment}, from the {start}: first {result[0]:.2f} s, best {min(result):.2f} s",
                flush=True,
            )
        if not has_r_package("pROC"):
            print("  pROC is not installed, so not compared (see benchmarks/setup.sh)")
            return 0
        peer = time_peer(directory)
    print(
        f"  pROC {peer:.1f} s: {peer / times[0]:.0f}x the first, {peer / min(times):.0f}x the best, target {TARGET}x"
    )
    return int(peer / times[0] < TARGET)


if __name__ == "__main__":
    selected = load_site.build_parser(__doc__).parse_args().set_up
    sys.exit(
        run_deployment(selected) if selected else load_site.run_in_each_deployment("benchmarks.closing_site")
    )
