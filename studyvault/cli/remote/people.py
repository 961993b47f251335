"""Teams and members."""

from pathlib import Path

import click

from studyvault.cli.remote.formatting import format_links, format_table
from studyvault.cli.remote.lookups import get_member_id, get_team_id
from studyvault.cli.remote.terminal import Terminal, output_option, pass_study_terminal


def print_members(terminal: Terminal) -> None:
    members = terminal.client.items("members")
    rows = [[member[key] for key in ("name", "role", "team", "state", "id")] for member in members]
    terminal.print_result(members, format_table("People", ["Person", "Role", "Team", "State", "ID"], rows))


def renew_link(terminal: Terminal, email: str) -> None:
    response = terminal.client.post(f"members/{get_member_id(terminal, email)}/renew")
    terminal.print_result(response, format_links(response))


@click.group()
def people() -> None:
    """List members, add teams, and invite investigators."""


@people.command("list")
@pass_study_terminal
def list_members(terminal: Terminal) -> None:
    """Everyone who has been invited."""
    print_members(terminal)


@people.command("add-team")
@click.argument("name")
@pass_study_terminal
def add_team(terminal: Terminal, name: str) -> None:
    """Add a team, during set-up."""
    team = terminal.client.post("teams", {"name": name})
    terminal.print_result(team, f"Added {team['name']}, whose codes start with {team['prefix']}.")


@people.command("rename-team")
@click.argument("team")
@click.argument("name")
@pass_study_terminal
def rename_team(terminal: Terminal, team: str, name: str) -> None:
    """Rename a team, until the first step closes."""
    terminal.client.put(f"teams/{get_team_id(terminal, team)}", {"name": name})
    terminal.print_result({"name": name}, f"{team} is now called {name}.")


@people.command("remove-team")
@click.argument("team")
@pass_study_terminal
def remove_team(terminal: Terminal, team: str) -> None:
    """Remove an empty team, during set-up."""
    team_id = get_team_id(terminal, team)
    terminal.client.delete(f"teams/{team_id}")
    terminal.print_result({"removed": team_id}, f"Removed {team}.")


@people.command("invite")
@click.argument("email")
@click.option("--team", required=True)
@pass_study_terminal
def invite_investigator(terminal: Terminal, email: str, team: str) -> None:
    """Invite an investigator, during set-up."""
    response = terminal.client.post("members", {"email": email, "team": get_team_id(terminal, team)})
    terminal.print_result(response, format_links(response))


@people.command("remove")
@click.argument("person")
@pass_study_terminal
def remove_investigator(terminal: Terminal, person: str) -> None:
    """Remove an investigator, during set-up."""
    removed_id = get_member_id(terminal, person)
    terminal.client.delete(f"members/{removed_id}")
    terminal.print_result({"removed": removed_id}, f"Removed {person}.")


@people.command("renew")
@click.argument("email")
@pass_study_terminal
def renew_invitation(terminal: Terminal, email: str) -> None:
    """A new invitation link, in place of a lost one."""
    renew_link(terminal, email)


@people.command("code-key")
@click.argument("team")
@output_option
@pass_study_terminal
def download_code_key(terminal: Terminal, team: str, output: Path) -> None:
    """Download which specimen gets which of a team's codes."""
    terminal.download_file(f"teams/{get_team_id(terminal, team)}/code-key", output)


@people.command("exposures")
@pass_study_terminal
def list_exposures(terminal: Terminal) -> None:
    """Who has been exposed to what."""
    exposures = terminal.client.items("exposures")
    rows = [
        (exposure["person"], exposure["knows"], exposure["reason"], exposure["study"], exposure["since"][:10])
        for exposure in exposures
    ]
    terminal.print_result(
        exposures, format_table("Exposures", ["Person", "Knows", "Why", "In", "Since"], rows)
    )
