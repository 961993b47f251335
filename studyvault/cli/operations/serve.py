"""`studyvault serve`."""

import os
from pathlib import Path

import click
lazy from django.conf import settings

from studyvault.cli.operations import processes
from studyvault.cli.operations.site import data_dir_option, open_site, port_option
from studyvault.errors import Refusal
lazy from studyvault.apps.accounts.actions import create_first_admin_link
lazy from studyvault.apps.recovery.selectors import list_key_warnings


@click.command("serve")
@data_dir_option
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@port_option
@click.option(
    "--processes",
    "process_count",
    type=click.IntRange(1),
    default=2,
    show_default=True,
    help="Web processes.",
)
@click.option("--no-worker", is_flag=True, help="For a site that runs `studyvault worker` apart.")
def serve_site(data_dir: Path, host: str, port: int, process_count: int, no_worker: bool) -> None:
    """Run the web server and its worker, until Ctrl-C."""
    uses_tls = os.environ.get("STUDYVAULT_URL", "").startswith("https://")
    if not uses_tls and host not in ("127.0.0.1", "localhost", "::1"):
        raise Refusal(
            f"Other machines could reach {host} without encryption. "
            "Put a TLS proxy in front, and set STUDYVAULT_URL to its https:// address.",
            code="tls_required",
            host=host,
        )
    listener = processes.open_listener(host, port)
    open_site(data_dir, port=port, migrate=True)

    if settings.DEMO:
        raise Refusal(
            f"{data_dir} holds the demo, where anyone can be anyone. Use `studyvault demo`, or another folder.",
            code="demo_directory",
            data_dir=data_dir,
        )
    link, key_warnings = create_first_admin_link(), list_key_warnings()

    def print_banner() -> None:
        for warning in key_warnings:
            click.echo(warning)
        click.echo(f"StudyVault is at {settings.SITE_URL}/ (Ctrl-C stops it).")
        if link:
            click.echo(f"Create the site administrator with this one-time link:\n{link}")

    workers = [] if no_worker else processes.build_worker_commands(settings.JOB_QUEUES, 1)
    processes.supervise_processes(
        [processes.build_web_command(listener, process_count), *workers], print_banner, listener
    )
