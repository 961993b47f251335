"""The site administrator's commands."""

from functools import wraps
from typing import Any

import click

from studyvault.cli.options import CommandFunction
from studyvault.cli.remote import corrections, jobs, people, proposals
from studyvault.cli.remote.account import CODE_PROMPT
from studyvault.cli.remote.formatting import format_links, format_table
from studyvault.cli.remote.lookups import find_item
from studyvault.cli.remote.terminal import Terminal, pass_terminal
lazy from studyvault.client import Client
lazy from studyvault.client.profile import Profile


def pass_admin_terminal(command: CommandFunction) -> CommandFunction:
    """Pass a `Terminal` signed in as the administrator. A `study` argument selects the client's study."""

    @pass_terminal
    @wraps(command)
    def wrapper(terminal: Terminal, study: str | None = None, **kwargs: Any) -> None:
        token = Profile.load().get_admin_token()
        with Client(token.url, token.secret) as terminal.client:
            terminal.client.study = _get_study_id(terminal, study) or ""
            command(terminal, **kwargs)

    return wrapper


def _get_study_id(terminal: Terminal, name: str | None) -> str | None:
    return find_item(terminal.client.items("/studies"), name, "study")["id"] if name else None


@click.group()
def admin() -> None:
    """Create studies and manage accounts, as administrator."""


@admin.command("studies")
@pass_admin_terminal
def list_studies(terminal: Terminal) -> None:
    """List the studies."""
    studies = terminal.client.items("/studies")
    terminal.print_result(
        studies, format_table("Studies", ["ID", "Name"], [(study["id"], study["name"]) for study in studies])
    )


@admin.command("create-study")
@click.argument("name")
@click.option("--coordinator", required=True, metavar="EMAIL")
@click.option("--statistician", required=True, metavar="EMAIL")
@click.option("--earlier", metavar="STUDY", help="An earlier study of the same subjects.")
@pass_admin_terminal
def create_study(terminal: Terminal, earlier: str | None, **kwargs: str) -> None:
    """Create a study, and invite its staff."""
    study = terminal.client.post("/studies", {**kwargs, "earlier": _get_study_id(terminal, earlier)})
    terminal.print_result(study, f"Created “{study['name']}”.\n{format_links(study)}")


@admin.command("rename-study")
@click.argument("study")
@click.argument("name")
@pass_admin_terminal
def rename_study(terminal: Terminal, name: str) -> None:
    """Rename a study."""
    corrections.send_study_name(terminal, name)


@admin.command("discard-study")
@click.argument("study")
@corrections.confirmation_option
@pass_admin_terminal
def discard_study(terminal: Terminal) -> None:
    """Discard a study whose plan is not signed."""
    corrections.send_discard(terminal)


@admin.command("jobs")
@click.option("--cancel", metavar="JOB", help="Cancel a job first.")
@pass_admin_terminal
def list_site_queue(terminal: Terminal, cancel: str | None) -> None:
    """List the waiting and running jobs of every study."""
    if cancel:
        terminal.client.post(f"/jobs/{cancel}/cancel", repeat=True)
    jobs.print_queue(terminal, terminal.client.items("/queue"))


@admin.command("accounts")
@pass_admin_terminal
def list_accounts(terminal: Terminal) -> None:
    """List the accounts."""
    accounts = terminal.client.items("/accounts")
    rows = [
        (
            account["email"],
            account["name"],
            "active" if account["is_active"] else "disabled",
            "on" if account["has_second_factor"] else "off",
            "yes" if account["is_site_admin"] else "no",
        )
        for account in accounts
    ]
    terminal.print_result(
        accounts,
        format_table("Accounts", ["Address", "Name", "State", "Second factor", "Administrator"], rows),
    )


def _set_active(terminal: Terminal, email: str, active: bool) -> None:
    person = find_item(terminal.client.items("/accounts"), email, "account", "email")
    account = terminal.client.put(f"/accounts/{person['id']}", {"is_active": active})
    terminal.print_result(account, f"{account['email']} is {'enabled' if active else 'disabled'}.")


@admin.command("disable")
@click.argument("email")
@pass_admin_terminal
def disable_account(terminal: Terminal, email: str) -> None:
    """Disable an account, and end its sessions and tokens."""
    _set_active(terminal, email, False)


@admin.command("enable")
@click.argument("email")
@pass_admin_terminal
def enable_account(terminal: Terminal, email: str) -> None:
    """Enable an account again."""
    _set_active(terminal, email, True)


@admin.command("invite-administrator")
@click.argument("email")
@pass_admin_terminal
def invite_administrator(terminal: Terminal, email: str) -> None:
    """Invite a further site administrator."""
    payload = {"email": email, "password": terminal.prompt("Your password", hidden=True)}
    if terminal.client.get("/me")["has_second_factor"]:
        payload["code"] = terminal.prompt(CODE_PROMPT)
    response = terminal.client.post("/administrators/invite", payload)
    terminal.print_result(response, format_links(response))


@admin.command("remove-administrator")
@click.argument("email")
@pass_admin_terminal
def remove_administrator(terminal: Terminal, email: str) -> None:
    """Remove an administrator's role, or the invitation to it."""
    terminal.client.post("/administrators/remove", {"email": email})
    terminal.print_result({"removed": email}, f"{email} is not an administrator.")


@admin.command("members")
@click.argument("study")
@pass_admin_terminal
def list_members(terminal: Terminal) -> None:
    """List a study's members."""
    people.print_members(terminal)


@admin.command("renew")
@click.argument("study")
@click.argument("email")
@pass_admin_terminal
def renew_invitation(terminal: Terminal, email: str) -> None:
    """A new link for a coordinator or statistician."""
    people.renew_link(terminal, email)


@admin.command("countersign")
@click.argument("study")
@proposals.proposal_argument
@pass_admin_terminal
def countersign_replacement(terminal: Terminal, proposal_id: str | None) -> None:
    """Countersign the replacement of a member of staff."""
    proposals.countersign_proposal(terminal, proposal_id, "")
