"""`studyvault lost-period`: what a restore lost, its receipts, and the account of it."""

from pathlib import Path
from typing import Any

import click

from studyvault.cli.options import INPUT_FILE
from studyvault.cli.remote.formatting import format_sections
from studyvault.cli.remote.lookups import find_item
from studyvault.cli.remote.proposals import reason_option, submit_as_proposal
from studyvault.cli.remote.terminal import Terminal, pass_study_terminal
lazy from studyvault.records.ledger import parse_receipt

# In the order of their numbers in the API.
STAGE_NAMES = (
    "setup",
    "step1-open",
    "step1-closed",
    "step2-open",
    "step2-closed",
    "results-released",
    "step3",
    "closed",
)


@click.group("lost-period")
def lost_period() -> None:
    """Account for what a restore from a backup lost."""


@lost_period.command("show")
@pass_study_terminal
def show_restores(terminal: Terminal) -> None:
    """Show the restores, the receipts handed in and the accounts."""
    restores = terminal.client.get("restores")
    text = format_sections(restores["sections"]) or "This study has never been restored from a backup."
    terminal.print_result(restores, text)


@lost_period.command("receipts")
@click.argument("files", nargs=-1, required=True, type=INPUT_FILE)
@pass_study_terminal
def add_receipts(terminal: Terminal, files: tuple[Path, ...]) -> None:
    """Hand in receipts. Those still in the ledger are ignored."""
    receipts = [parse_receipt(path.read_bytes(), str(path)) for path in files]
    messages = [
        terminal.client.post("restores/receipts", receipt.model_dump(), repeat=True)["message"]
        for receipt in receipts
    ]
    terminal.print_result({"messages": messages}, "\n".join(messages))


@lost_period.command("account")
@click.option(
    "--reached",
    required=True,
    type=click.Choice(STAGE_NAMES),
    help="The furthest stage that the study reached in the lost period.",
)
@click.option(
    "--exposed",
    multiple=True,
    metavar="PERSON",
    help="Someone who saw more than that stage released to every team. Repeat for more.",
)
@reason_option
@submit_as_proposal("account")
def propose_account(
    terminal: Terminal, reached: str, exposed: tuple[str, ...], reason: str
) -> dict[str, Any]:
    """Propose and sign the account, as coordinator or statistician."""
    members = terminal.client.items("members")
    return {
        "stage_reached": STAGE_NAMES.index(reached),
        "members": [find_item(members, name, "member")["id"] for name in exposed],
        "reason": reason,
    }
