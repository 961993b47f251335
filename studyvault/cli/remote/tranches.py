"""`studyvault tranches`: the interim looks of a study with tranches."""

from collections.abc import Sequence
from typing import Any

import click

from studyvault.cli.remote.formatting import format_sections
from studyvault.cli.remote.lookups import get_team_id
from studyvault.cli.remote.proposals import submit_as_proposal
from studyvault.cli.remote.terminal import Terminal, pass_study_terminal


@click.group()
def tranches() -> None:
    """Follow and take the interim looks."""


@tranches.command("show")
@pass_study_terminal
def show_progress(terminal: Terminal) -> None:
    """Show the stopping rule, and each team's decisions."""
    progress = terminal.client.get("tranches")
    terminal.print_result(progress, format_sections(progress["sections"]) or "The plan has no tranches.")


@tranches.command("figures")
@pass_study_terminal
def show_figures(terminal: Terminal) -> None:
    """Show the estimates and bounds behind each look."""
    figures = terminal.client.get("tranches/figures")
    terminal.print_result(figures, format_sections(figures["sections"]) or "No look has been taken.")


@tranches.command("look")
@click.option(
    "--absent",
    type=(str, str),
    multiple=True,
    metavar="TEAM REASON",
    help="For a team that has not locked the current tranche.",
)
@submit_as_proposal("look")
def propose_look(terminal: Terminal, absent: Sequence[tuple[str, str]]) -> dict[str, Any]:
    """Propose and sign the look after the current tranche, as coordinator."""
    return {"absent": {get_team_id(terminal, team): reason for team, reason in absent}}
