"""Exporting a study's bundle."""

from pathlib import Path

import click

from studyvault.cli.remote.terminal import Terminal, output_option, pass_study_terminal


@click.command("export")
@output_option
@pass_study_terminal
def export_bundle(terminal: Terminal, output: Path) -> None:
    """Download your bundle, for `studyvault verify`."""
    bundle = terminal.client.post("bundles", {"accept_exposure": terminal.accepts_exposure}, repeat=True)
    terminal.wait_for_job(bundle["job"], "Building the bundle")
    saved_path = terminal.fetch_file(f"bundles/{bundle['id']}/file", output)
    omission_note = (
        "" if bundle["outcomes"] else "\nOutcomes were left out. To see them, add --accept-exposure."
    )
    terminal.print_result(
        {"files": [saved_path], "fingerprint": bundle["fingerprint"], "outcomes": bundle["outcomes"]},
        f"Saved {saved_path}\nSite key: {bundle['fingerprint']}{omission_note}",
    )
