"""The timeline, for staff and auditors."""

from pathlib import Path

import click

from studyvault.cli.remote.terminal import Terminal, pass_study_terminal, print_sections


@click.command("timeline")
@click.option(
    "--check/--no-check", default=True, show_default=True, help="Have the server verify the record first."
)
@click.option("-o", "--output", type=click.Path(path_type=Path), help="Save it as a PDF.")
@pass_study_terminal
def show_timeline(terminal: Terminal, check: bool, output: Path | None) -> None:
    """Show who knew what and when, and whether the record verifies."""
    if check:
        bundle = terminal.client.post("bundles", {"check": True}, repeat=True)
        terminal.wait_for_job(bundle["job"], "Checking the record")
    if output:
        return terminal.download_file("timeline", output, format="pdf")
    print_sections(terminal, terminal.client.get("timeline"))
