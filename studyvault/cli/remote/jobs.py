"""`studyvault jobs`."""

from collections.abc import Mapping, Sequence
from typing import Any

import click

from studyvault.cli.remote.formatting import format_table
from studyvault.cli.remote.terminal import Terminal, pass_study_terminal


@click.command("jobs")
@click.option("--retry", metavar="JOB", help="Try a failed or cancelled job again.")
@click.option("--dismiss", metavar="JOB", help="Take a failed or cancelled job off the list.")
@click.option("--cancel", metavar="JOB", help="Cancel a job of yours or, as staff, anyone's.")
@click.option("--queue", is_flag=True, help="List what is waiting or running. Staff see everyone's jobs.")
@click.option("--wait", is_flag=True, help="Return once none is running.")
@pass_study_terminal
def list_jobs(
    terminal: Terminal, retry: str | None, dismiss: str | None, cancel: str | None, queue: bool, wait: bool
) -> None:
    """List unfinished and failed background work."""
    if cancel:
        terminal.client.post(f"jobs/{cancel}/cancel", repeat=True)
    if dismiss:
        terminal.client.post(f"jobs/{dismiss}/dismiss", repeat=True)
    if retry:
        terminal.wait_for_job(terminal.client.post(f"jobs/{retry}/retry"), "Working")
    jobs = terminal.client.items("jobs")
    while wait and (running := [job for job in jobs if job["pending"]]):
        terminal.wait_for_job(running[0], "Working")
        jobs = terminal.client.items("jobs")
    if queue or cancel:
        print_queue(terminal, terminal.client.items("queue"))
        return
    if terminal.accepts_exposure and any(job["cause_withheld"] for job in jobs):
        terminal.client.accept_exposure()
        jobs = terminal.client.items("jobs")
    rows = [(job["id"], job["title"], job["state"], f"{job['progress']:.0%}", job["cause"]) for job in jobs]
    terminal.print_result(jobs, format_table("Jobs", ["ID", "Job", "State", "Progress", "Cause"], rows))


def print_queue(terminal: Terminal, jobs: Sequence[Mapping[str, Any]]) -> None:
    rows = [
        (
            job["id"],
            job["title"],
            job["study"],
            job["owner"] or "the study",
            job["state"],
            (job["started_at"] or job["created_at"])[:16].replace("T", " "),
        )
        for job in jobs
    ]
    columns = ["ID", "Job", "Study", "For", "State", "Since (UTC)"]
    terminal.print_result(jobs, format_table("Waiting and running jobs", columns, rows))
