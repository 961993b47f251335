"""How fast a queue of scoring jobs drains as workers are added, and that their answers stay the same."""

import os
import signal
import subprocess
import sys
import time
from typing import Any

from benchmarks import load_site
from tests.support.site import COMMAND

JOBS = 24


def drain_queue(play: Any, plans: list[Any]) -> tuple[float, list[bytes]]:
    """The jobs are made first and sent together, so that only the workers are timed."""
    from studyvault.apps.jobs import actions
    from studyvault.apps.studies import gate
    from studyvault.apps.studies.actions import scoring
    from studyvault.demo.driver import wait_for_workers

    with load_site.without_workers():
        runs = [
            scoring.explore_step(**play.get_action_kwargs(play.statistician), step=1, plan=plan)
            for plan in plans
        ]
    start = time.perf_counter()
    for run in runs:
        actions.send_job(run.job)
    wait_for_workers()
    seconds = time.perf_counter() - start
    stored = [play.study.results.get(id=run.id).file for run in runs]
    return seconds, [gate.read_file(play.statistician, file, "benchmark") for file in stored]


def run_deployment(deployment: str, counts: list[int]) -> None:
    with load_site.create_site(deployment):
        from studyvault.apps.studies.models import Result

        with load_site.without_workers():
            play = load_site.create_study("Throughput", 10_000, 5)
            play.advance_stage(reason="Simulated")
            load_site.lock_all(play)
            play.advance_stage()
        plans = [play.study.plan.settings.model_copy(update={"resamples": 2001 + n}) for n in range(JOBS)]
        first = None
        for count in counts:
            command = [*COMMAND, "worker", "--queue", "quick", "--processes", str(count)]
            with subprocess.Popen(
                command, stdout=subprocess.DEVNULL, env=os.environ | {"OMP_NUM_THREADS": "1"}
            ) as workers:
                try:
                    # Once for the workers to start, and once to be timed. A stored run would not be repeated.
                    for some in (plans[: 4 * count], plans):
                        Result.objects.filter(basis=Result.Basis.UNPLANNED).delete()
                        seconds, answers = drain_queue(play, some)
                finally:
                    workers.send_signal(signal.SIGINT)
            first = first or (seconds, answers)
            assert answers == first[1], "The answers depend on the number of workers."
            print(
                f"{deployment}, workers: {count}. {JOBS / seconds:.1f} jobs a second, {first[0] / seconds:.2f}x",
                flush=True,
            )


if __name__ == "__main__":
    parser = load_site.build_parser(__doc__)
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2, 4])
    options = parser.parse_args()
    sys.exit(
        run_deployment(options.set_up, options.workers)
        if options.set_up
        else load_site.run_in_each_deployment("benchmarks.throughput")
    )
