"""Listing releases, and what a correction changed."""

import click

from studyvault.cli.remote.formatting import format_table
from studyvault.cli.remote.terminal import Terminal, pass_study_terminal, print_sections


@click.command("releases")
@click.argument("file_id", metavar="[FILE]", required=False)
@pass_study_terminal
def list_releases(terminal: Terminal, file_id: str | None) -> None:
    """List your releases, or what the correction FILE changed."""
    if file_id:
        changes = terminal.client.get(f"releases/{file_id}/changes")
        return print_sections(terminal, changes, f"Download it: studyvault download --file {file_id}")
    releases = terminal.client.items("releases")
    rows = [
        (
            release["file"],
            release["title"],
            release["team"],
            release["released_at"][:16],
            release["superseded_by"],
        )
        for release in releases
    ]
    table = format_table("Releases", ["File", "Release", "Team", "Released (UTC)", "Superseded by"], rows)
    terminal.print_result(releases, f"{table}\n\nDownload one: studyvault download --file FILE")
