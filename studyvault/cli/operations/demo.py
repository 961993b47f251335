"""`studyvault demo`."""

import os
from pathlib import Path

import click
lazy from django.conf import settings

from studyvault.cli.operations import processes
from studyvault.cli.operations.site import build_data_dir_option, open_site, port_option
from studyvault.datadir.layout import DEMO_MARKER_FILENAME
from studyvault.demo import PASSWORD
from studyvault.errors import Refusal
lazy from studyvault.demo.builder import build_demo
lazy from studyvault.demo.exports import export_full_bundle, export_full_report

WRITABLE_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)


@click.command("demo")
@build_data_dir_option("studyvault-demo")
@port_option
@click.option("--no-serve", is_flag=True, help="Build the demo and stop.")
@click.option("--bundle", type=WRITABLE_FILE, help="Write the finished study's full bundle to this ZIP file.")
@click.option("--report", type=WRITABLE_FILE, help="Write the finished study's full report to this PDF file.")
def run_demo(data_dir: Path, port: int, no_serve: bool, bundle: Path | None, report: Path | None) -> None:
    """Build and serve simulated studies, in which you can play each role."""
    for output in (bundle, report):
        if output and not output.parent.is_dir():
            raise Refusal(
                f"There is no folder {output.parent} to write {output.name} in.",
                code="directory_missing",
                path=output.parent,
            )
    listener = None if no_serve else processes.open_listener("127.0.0.1", port)
    _prepare_demo_directory(data_dir)
    open_site(data_dir, port=port, migrate=True)

    finished_study = build_demo(click.echo)
    if bundle:
        bundle.write_bytes(export_full_bundle(finished_study))
    if report:
        report.write_bytes(export_full_report(finished_study))
    if listener is None:
        return
    message = (
        f"\nThe demo is at {settings.SITE_URL}/demo/ (Ctrl-C stops it).\n"
        f"Choose a person there. Everyone signs with the password {PASSWORD}"
    )
    commands = [
        processes.build_web_command(listener, 2),
        *processes.build_worker_commands(settings.JOB_QUEUES, 1),
    ]
    processes.supervise_processes(commands, lambda: click.echo(message), listener)


def _prepare_demo_directory(data_dir: Path) -> None:
    """Mark `data_dir` as the demo's. A real site, in it or named by the environment, is never touched."""
    for name in [name for name in os.environ if name.startswith("STUDYVAULT_")]:
        del os.environ[name]
    if data_dir.exists() and any(data_dir.iterdir()) and not (data_dir / DEMO_MARKER_FILENAME).exists():
        raise Refusal(
            f"{data_dir} is not empty, and is not a demo's folder. Name a new one with --data-dir.",
            code="directory_not_empty",
            data_dir=data_dir,
        )
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    (data_dir / DEMO_MARKER_FILENAME).write_text(
        "Everything in this folder is simulated, and its keys are public.\n"
    )
