"""`studyvault worker`."""

from pathlib import Path

import click
lazy from django.conf import settings

from studyvault.cli.operations import processes
from studyvault.cli.operations.site import data_dir_option, open_site
lazy from studyvault.apps.packages.runtimes import load_site_runtimes


@click.command("worker")
@data_dir_option
@click.option(
    "--queue",
    "queues",
    multiple=True,
    type=click.Choice(["quick", "long", "packages"]),
    help="All that the site uses, unless named.",
)
@click.option(
    "--processes",
    "process_count",
    type=click.IntRange(1),
    default=1,
    show_default=True,
    help="For each queue.",
)
def run_workers(data_dir: Path, queues: tuple[str, ...], process_count: int) -> None:
    """Run Celery workers, until Ctrl-C."""
    open_site(data_dir)

    names = queues or settings.JOB_QUEUES
    if "packages" in queues:
        load_site_runtimes()
    commands = processes.build_worker_commands(names, process_count)
    processes.supervise_processes(
        commands, lambda: click.echo(f"Working on {' and '.join(names)} jobs (Ctrl-C stops it).")
    )
