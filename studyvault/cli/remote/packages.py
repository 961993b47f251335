"""`studyvault packages`."""

import click

from studyvault.cli.remote.formatting import format_sections
from studyvault.cli.remote.terminal import Terminal, pass_study_terminal


@click.command("packages")
@pass_study_terminal
def list_packages(terminal: Terminal) -> None:
    """Show locked model packages, and your locks in other studies."""
    document = terminal.client.get("packages")
    lines = [f"Model packages are {'enabled' if document['enabled'] else 'not enabled'} on this site."]
    lines += [f"--earlier-lock {lock['id']}  {lock['title']}" for lock in document["earlier_locks"]]
    terminal.print_result(document, "\n".join([*lines, "", format_sections(document["sections"])]).strip())
