"""Limits, cancellation and overflow workers, on a real site."""

import os
from pathlib import Path

import pytest

from tests.support.services import wait_until
from tests.support.site import connect_database, run_site

PYTHONPATH = os.pathsep.join([str(Path(__file__).parent / "runaway"), str(Path(__file__).parents[3])])


@pytest.mark.long
def test_a_runaway_job_holds_up_nobody_and_is_stopped(tmp_path):
    def execute_sql(statement):
        with connect_database(tmp_path) as database:
            return database.execute(statement).fetchone()

    def insert_overdue_job(kind, owner):
        execute_sql(
            "INSERT INTO jobs_job (id, kind, study_id, owner_id, subject_id, state, interruption, dismissed,"
            f" attempt, attempts_left, progress, due_at, created_at) VALUES ('{kind}', '{kind}', '{owner}',"
            f" '{owner}', '', 'waiting', '', false, 0, 3, 0, '2020-01-01 00:00:00', '2020-01-01 00:00:00')"
            " RETURNING id"
        )

    def wait_for_state(kind, expected_state):
        query = (
            f"SELECT interruption, attempt FROM jobs_job WHERE id = '{kind}' AND state = '{expected_state}'"
        )
        return wait_until(lambda: execute_sql(query), describe_failure=lambda: site.output)

    variables = {
        "PYTHONPATH": PYTHONPATH,
        "STUDYVAULT_JOB_MEMORY_GIB": "0.5",
        "STUDYVAULT_LEASE_SECONDS": "10",
    }
    with run_site("serve", tmp_path, "--processes", "1", **variables) as site:
        insert_overdue_job("block_forever", "ada")
        wait_for_state("block_forever", "running")
        insert_overdue_job("exceed_memory", "ada")
        insert_overdue_job("finish_at_once", "bea")
        wait_for_state("finish_at_once", "done")
        assert wait_for_state("block_forever", "running") == ("", 1)
        assert wait_for_state("exceed_memory", "waiting") == ("", 0)

        execute_sql("UPDATE jobs_job SET state = 'cancelled' WHERE id = 'block_forever' RETURNING id")
        assert wait_for_state("exceed_memory", "failed") == ("memory", 1)
        insert_overdue_job("exceed_timeout", "ada")
        assert wait_for_state("exceed_timeout", "failed") == ("timeout", 1)
        wait_until(lambda: site.output.count("a job was stopped") == 3)
