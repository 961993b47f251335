"""Runs studies on a real site while breaking it, then checks that nothing was lost or left half done.

The seed fixes the order of the faults. It signals only processes that descend from this one.
"""

import io
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from benchmarks import load_site
from benchmarks.faults_users import Acknowledgements, StudyDriver
from tests.support.services import list_descendant_pids, wait_until
from tests.support.site import Site, run_site

CONCURRENT_STUDIES = 3
# Without bytecode, since a full disk could leave half a cache file in the checkout.
VARIABLES = {"STUDYVAULT_LEASE_SECONDS": "3", "PYTHONDONTWRITEBYTECODE": "1"}


class Faults:
    def __init__(
        self, site: Site, servers: tuple[Any, ...], notes: Acknowledgements, rng: random.Random
    ) -> None:
        self.site, self.notes, self.chance = site, notes, rng
        self.kinds: dict[str, Callable[[], None]] = {
            "web server killed": self.kill_web,
            "worker killed": self.kill_worker,
            "disk full": self.fill_disk,
            "tasks delivered again": self.deliver_again,
        }
        self.postgresql = servers[0] if servers else None
        for server in servers[:2]:
            self.kinds[f"{type(server).__name__} killed"] = lambda server=server: self.kill_server(server)  # type: ignore[misc]

    def __iter__(self) -> Iterator[str]:
        while True:
            yield from self.chance.sample(list(self.kinds), len(self.kinds))

    def kill_web(self) -> None:
        self._during_a_change()
        self._kill("gunicorn")

    def kill_worker(self) -> None:
        from studyvault.apps.jobs.models import Job
        from studyvault.apps.jobs.registry import JOB_KINDS

        deadline = time.monotonic() + 3
        while not (job := Job.objects.filter(state="running").first()) and time.monotonic() < deadline:
            time.sleep(0.005)
        self._kill(f"--queues\0{JOB_KINDS[job.kind].queue if job else 'quick'}")

    def kill_server(self, server: Any) -> None:
        from django.db import connection

        connection.close()
        self._during_a_change()
        server.kill()
        time.sleep(self.chance.uniform(0, 1))
        server.start()

    def fill_disk(self) -> None:
        """For a second, no file can be written past its first few bytes: the site's, and then PostgreSQL's too."""
        from django.db import connection

        connection.close()
        self._during_a_change()
        self._limit(str(self.chance.choice([0, 100, 4096])))
        time.sleep(1)
        self._limit("unlimited")
        if self.postgresql:
            self.postgresql.start()

    def deliver_again(self) -> None:
        from studyvault.apps.jobs import actions
        from studyvault.apps.jobs.celery import publish_job
        from studyvault.apps.jobs.models import Job

        self._during_a_change()
        for job in Job.objects.order_by("-created_at")[:6]:
            actions.send_job(job)
            # To the other queue as well, so that two workers have it at once.
            for name in ("long", "quick"):
                publish_job(job.id, name)

    def _during_a_change(self) -> None:
        self.notes.writing.clear()
        self.notes.writing.wait(2)
        time.sleep(self.chance.uniform(0, 0.25))

    def _kill(self, word: str) -> None:
        def matches(pid: int) -> bool:
            with suppress(OSError):
                return word in Path(f"/proc/{pid}/cmdline").read_text()
            return False

        for pid in wait_until(lambda: list(filter(matches, list_descendant_pids(self.site.process.pid)))):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def _limit(self, size: str) -> None:
        owners = [(self.site.process.pid, None)]
        owners += [(self.postgresql.process.pid, self.postgresql.user)] if self.postgresql else []
        for parent, user in owners:
            for pid in list_descendant_pids(parent):
                command = ["prlimit", "--pid", str(pid), f"--fsize={size}:"]
                done = subprocess.run(command, user=user, capture_output=True, text=True)
                assert done.returncode == 0 or "No such process" in done.stderr, done.stderr


def check_site(plays: list[Any], notes: Acknowledgements) -> None:
    from django.apps import apps

    from studyvault.apps.bundles.archive import build_archive
    from studyvault.apps.jobs.models import Job
    from studyvault.apps.operations import integrity
    from studyvault.apps.studies.models import Lock, Proposal, Result, Stage, Study
    from studyvault.records.ledger import Receipt
    from studyvault.verify.verifier import verify_bundle

    wait_until(lambda: not Job.objects.filter(state__in=["waiting", "running"]).exists())
    reported = {(lock["id"], lock["receipt"]["hash"]) for lock in notes.locks}
    assert reported == set(Lock.objects.values_list("id", "entry__hash")), (
        "The locks are not those acknowledged."
    )
    entered = Proposal.objects.exclude(entry=None).values_list("entry__hash", flat=True)
    assert sorted(stage["receipt"]["hash"] for stage in notes.stages) == sorted(entered)
    assert set(Study.objects.values_list("stage", flat=True)) == {Stage.STEP2_CLOSED}
    assert Result.objects.exclude(file=None).count() == 2 * len(plays)
    faults = [
        *integrity.find_record_problems(apps),
        *integrity.find_file_problems(integrity.list_sealed_files(apps)),
    ]
    assert not faults, faults
    receipts = [Receipt.model_validate(inputs["receipt"]) for inputs in notes.locks + notes.stages]
    for play in plays:
        bundle = io.BytesIO(b"".join(build_archive(play.statistician, play.study, outcomes=True)))
        report = verify_bundle(
            bundle, receipts=[receipt for receipt in receipts if receipt.study == play.study.id]
        )
        assert report.sound and report.origin == "checked", [
            f for f in report.findings if f.status == "fails"
        ]
    notes.counts["jobs"] = Job.objects.count()
    notes.counts["jobs begun more than once"] = Job.objects.filter(attempt__gt=1).count()
    notes.counts["jobs left failed"] = Job.objects.filter(state="failed").count()


def run_deployment(deployment: str, expected: int, seed: int, minutes: float) -> None:
    deadline = time.monotonic() + 60 * minutes

    def extra() -> bool:
        return done.total() < expected and time.monotonic() < deadline

    notes, done, plays = Acknowledgements(), Counter[str](), []
    with (
        load_site.create_site(deployment, **VARIABLES) as (directory, servers),
        run_site("serve", directory) as site,
    ):
        faults = Faults(site, servers, notes, random.Random(seed))
        order = iter(faults)
        while extra():
            with load_site.without_workers():
                new = [
                    load_site.create_study("Faults", 80, 2, cast=str(n), resamples=200)
                    for n in range(CONCURRENT_STUDIES)
                ]
            plays += new
            with ThreadPoolExecutor(len(new)) as pool:
                runs = [pool.submit(StudyDriver(site.url, play, notes).run) for play in new]
                while extra() and not all(run.done() for run in runs):
                    faults.kinds[kind := next(order)]()
                    done[kind] += 1
                    # The next fault waits until the site has taken a change again.
                    changes = notes.counts["changes"]
                    wait_until(
                        lambda: notes.counts["changes"] > changes or all(run.done() for run in runs),  # noqa: B023
                        240,
                    )
            for run in runs:
                assert not run.exception(), f"{run.exception()!r} after {dict(done)}\n{site.output[-3000:]}"
        check_site(plays, notes)
        notes.counts["workers that restarted themselves"] = site.output.count("exits to be restarted")
    print(f"{deployment}: {done.total()} faults {dict(done)}")
    print(
        f"  {len(plays)} studies, {len(notes.locks)} locks and {len(notes.stages)} stages kept. {dict(notes.counts)}"
    )


def main() -> int:
    parser = load_site.build_parser(__doc__)
    parser.add_argument("--faults", type=int, default=100, help="For each set-up.")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--minutes", type=float, default=60, help="Start no fault after this long.")
    inputs = parser.parse_args()
    if not inputs.set_up:
        return load_site.run_in_each_deployment("benchmarks.faults")
    run_deployment(inputs.set_up, inputs.faults, inputs.seed, inputs.minutes)
    return 0


if __name__ == "__main__":
    sys.exit(main())
