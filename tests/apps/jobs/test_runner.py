import logging
from datetime import timedelta

import pytest
from django.utils import timezone

from studyvault.apps.jobs import actions, runner, tasks
from studyvault.apps.jobs.models import Job
from studyvault.apps.jobs.registry import JOB_KINDS, JobKind
from studyvault.apps.jobs.watchdog import Watchdog
from studyvault.apps.operations import startup
from studyvault.apps.vault.actions import seal_file
from studyvault.apps.vault.unseal import unseal_file
from studyvault.logs import JsonFormatter
from tests.apps.operations.helpers import set_storage_directory
from tests.support.outages import simulate_outage


class FakeHandler:
    """A handler whose computation a test supplies."""

    def __init__(self):
        self.committed_attempts, self.sent_ids, self.on_run = [], [], lambda job: None

    def __call__(self, job, progress):
        self.on_run(job)
        return lambda: self.committed_attempts.append(job.attempt)


@pytest.fixture
def handler(db, monkeypatch):
    handler = FakeHandler()
    monkeypatch.setitem(JOB_KINDS, "test", JobKind("test.handler", "quick"))
    monkeypatch.setattr(runner, "import_string", lambda path: handler)
    monkeypatch.setattr(actions, "send_job", lambda job: handler.sent_ids.append(job.id))
    handler.job = actions.enqueue_job("test", study_id="study", subject_id="subject")
    return handler


def get_state(handler):
    handler.job.refresh_from_db()
    return handler.job.state


def expire_leases():
    Job.objects.update(due_at=timezone.now() - timedelta(seconds=1))
    tasks.resend_overdue_jobs()


def test_a_job_delivered_twice_runs_once(handler):
    handler.on_run = lambda job: runner.run_job(job.id)
    runner.run_job(handler.job.id)
    runner.run_job(handler.job.id)
    assert (get_state(handler), handler.committed_attempts) == ("done", [1])


def test_a_job_is_sent_only_after_commit_and_resent_if_overdue(handler):
    tasks.resend_overdue_jobs()
    assert handler.sent_ids == []
    expire_leases()
    assert handler.sent_ids == [handler.job.id]


def test_only_the_current_attempt_can_store_a_result(handler):
    def start_second_attempt(job):
        if job.attempt == 1:
            expire_leases()
            runner.run_job(job.id)

    handler.on_run = start_second_attempt
    runner.run_job(handler.job.id)
    assert (get_state(handler), handler.committed_attempts) == ("done", [2])


def test_a_job_that_keeps_killing_its_worker_fails_visibly(handler):
    def exit_process(job):
        raise SystemExit

    handler.on_run = exit_process
    for _ in range(3):
        with pytest.raises(SystemExit):
            runner.run_job(handler.job.id)
        expire_leases()
    assert (get_state(handler), handler.committed_attempts) == ("failed", [])
    handler.on_run = lambda job: None
    actions.retry_job(handler.job)
    runner.run_job(handler.job.id)
    assert (get_state(handler), handler.committed_attempts) == ("done", [4])


def test_a_cancelled_job_stores_nothing(handler):
    handler.on_run = actions.cancel_job
    runner.run_job(handler.job.id)
    assert (get_state(handler), handler.committed_attempts) == ("cancelled", [])


def test_a_transient_error_is_retried(handler):
    def raise_disk_full(job):
        if job.attempt == 1:
            raise OSError("No space left on device")

    handler.on_run = raise_disk_full
    runner.run_waiting_jobs()
    assert (get_state(handler), handler.committed_attempts) == ("done", [2])


@pytest.mark.parametrize("outage", ["unmounted", "full"])
def test_a_storage_outage_uses_no_attempt(handler, settings, tmp_path, outage):
    set_storage_directory(settings, tmp_path / "sealed")
    startup.record_key_fingerprints()
    file = seal_file(b"input", study_id="study", kind="manifest")
    handler.on_run = lambda job: seal_file(unseal_file(file)[1], study_id="study", kind="result")
    with simulate_outage(outage, tmp_path / "sealed"):
        for _ in range(5):
            runner.run_waiting_jobs()
            expire_leases()
            tasks.resume_postponed_jobs()
        assert (get_state(handler), handler.job.interruption) == ("waiting", "storage")
        assert (handler.job.attempts_left, handler.sent_ids) == (3, [])
        watchdog = Watchdog()
        assert [watchdog.is_stalled(["quick"]) for _ in range(2)] == [False, False]
    tasks.resume_postponed_jobs()
    runner.run_waiting_jobs()
    assert (get_state(handler), handler.sent_ids) == ("done", [handler.job.id])


def test_an_os_error_with_the_storage_available_fails_after_three_attempts(handler, tmp_path):
    handler.on_run = lambda job: tmp_path.read_text()
    runner.run_waiting_jobs()
    assert (get_state(handler), handler.job.attempt) == ("failed", 3)
    assert b"IsADirectoryError" in unseal_file(handler.job.error)[1]


def test_a_failed_allocation_is_reported_as_the_memory_limit_and_not_retried(handler):
    handler.on_run = lambda job: bytes(1 << 60)
    runner.run_waiting_jobs()
    assert (get_state(handler), handler.job.interruption, handler.job.attempt) == ("failed", "memory", 1)


def test_a_cause_is_sealed_and_kept_out_of_the_log(handler, caplog):
    handler.on_run = lambda job: float("".join(["SRC-0001", " is malignant"]))
    with caplog.at_level(logging.ERROR):
        runner.run_job(handler.job.id)
    assert get_state(handler) == "failed"
    assert b"SRC-0001 is malignant" in unseal_file(handler.job.error)[1]
    (line,) = map(JsonFormatter().format, caplog.records)
    assert handler.job.id in line and "ValueError" in line and "malignant" not in line


def test_a_worker_is_stalled_only_if_idle_while_a_job_waits_in_its_queue(handler):
    idle, other_queue, busy = Watchdog(), Watchdog(), Watchdog()
    assert [idle.is_stalled(["quick"]) for _ in range(2)] == [False, True]
    assert [other_queue.is_stalled(["long"]) for _ in range(2)] == [False, False]
    with busy.track_job():
        assert [busy.is_stalled(["quick"]) for _ in range(2)] == [False, False]
    assert not busy.is_stalled(["quick"])
    runner.run_job(handler.job.id)
    assert not idle.is_stalled(["quick"])
