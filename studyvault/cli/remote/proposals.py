"""Changes that take two signatures."""

from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any

import click

from studyvault.cli.options import CommandFunction
from studyvault.cli.remote.formatting import format_links, format_sections
from studyvault.cli.remote.lookups import get_member_id, get_team_id
from studyvault.cli.remote.terminal import Terminal, pass_study_terminal
from studyvault.errors import Refusal

proposal_argument = click.argument("proposal_id", metavar="[PROPOSAL]", required=False)
reason_option = click.option(
    "--reason", required=True, help="It appears in the full report, so quote no source ID."
)
withhold_option = click.option(
    "--withhold", "withheld", multiple=True, metavar="COLUMN", help="Keep it from blind people."
)


def submit_as_proposal(kind: str) -> Callable[[CommandFunction], CommandFunction]:
    """Decorate a command that returns a proposal's terms, to create, print and sign the proposal."""

    def decorate(command: CommandFunction) -> CommandFunction:
        @click.option("--preview", is_flag=True, help="Prepare and show it, and leave it unsigned.")
        @pass_study_terminal
        @wraps(command)
        def wrapper(terminal: Terminal, preview: bool, **kwargs: Any) -> None:
            proposal = terminal.client.post(f"propose/{kind}", command(terminal, **kwargs), repeat=True)
            terminal.print_message(
                f"Proposal {proposal['id']} is open until it takes effect, or you run `studyvault withdraw`."
            )
            (_print_proposal if preview else sign_as_proposer)(terminal, proposal)

        return wrapper

    return decorate


def _find_proposal(
    terminal: Terminal, proposal_id: str | None, predicate: Callable[[Any], bool] = bool
) -> Any:
    if proposal_id:
        return terminal.client.get(f"proposals/{proposal_id}")
    matches = list(filter(predicate, terminal.client.items("proposals")))
    if not matches:
        raise Refusal("No proposal is waiting for that.", code="no_matching_proposal")
    if len(matches) > 1:
        raise Refusal(
            "Say which proposal:\n"
            + "\n".join(f"{candidate['id']}  {candidate['title']}" for candidate in matches),
            code="proposal_ambiguous",
        )
    return matches[0]


def _print_proposal(terminal: Terminal, proposal: Mapping[str, Any]) -> None:
    if proposal["state"] == "open":
        terminal.wait_for_job(proposal["job"], "Preparing")
    details = terminal.client.get(f"proposals/{proposal['id']}")
    lines = [f"An exact file: studyvault download --file {file}" for file in details["releases"].values()]
    lines.append(
        f"It is {details['state']}, and its proposer has {'' if details['signed'] else 'not '}signed."
    )
    if details["rejection"]:
        lines.append(details["rejection"])
    if details["stale"]:
        lines.append(details["stale"])
    elif details["your_turn"]:
        lines.append(f"Next: studyvault {'countersign' if details['signed'] else 'sign'} {details['id']}")
    terminal.print_result(details, format_sections(details["sections"]) + "\n\n" + "\n".join(lines))


def sign_as_proposer(terminal: Terminal, proposal: Mapping[str, Any]) -> None:
    path = f"proposals/{proposal['id']}"
    if proposal["signed"]:
        raise Refusal("Its proposer has already signed.", code="proposal_already_signed")
    terminal.wait_for_job(proposal["job"], "Preparing")
    response = terminal.sign_statement(f"{path}/sign", terminal.client.get(f"{path}/statement"))
    terminal.print_result(response, "Signed. It takes effect when it is countersigned.")


def countersign_proposal(terminal: Terminal, proposal_id: str | None, reason: str) -> None:
    proposal = _find_proposal(
        terminal, proposal_id, lambda candidate: candidate["signed"] and candidate["your_turn"]
    )
    if not proposal["signed"]:
        raise Refusal("Its proposer must sign first.", code="proposal_not_signed")
    path = f"proposals/{proposal['id']}"
    statement = terminal.client.get(f"{path}/statement")
    if not reason.strip() and terminal.client.get(path)["leaks"]:
        terminal.print_message(format_sections(statement["sections"]))
        raise Refusal(
            "The leak check stopped this release. Withdraw it, or say with --reason why it is safe.",
            code="leak_reason_required",
        )
    response = terminal.sign_statement(f"{path}/countersign", statement, reason=reason)
    terminal.print_result(response, f"Countersigned. It has taken effect.\n{format_links(response)}".strip())


@click.group()
def propose() -> None:
    """Propose the next stage, or another change."""


@propose.command("stage")
@click.option(
    "--absent", type=(str, str), multiple=True, metavar="TEAM REASON", help="For a team that has not locked."
)
@withhold_option
@submit_as_proposal("stage")
def propose_stage(
    terminal: Terminal, absent: Sequence[tuple[str, str]], withheld: Sequence[str]
) -> dict[str, Any]:
    """Move to the next stage, with whatever that releases."""
    return {"absent": {get_team_id(terminal, team): reason for team, reason in absent}, "withheld": withheld}


@propose.command("members")
@click.option("--invite", "email", default="", metavar="EMAIL")
@click.option(
    "--role",
    type=click.Choice(
        ["coordinator", "statistician", "investigator", "analyst", "blind_auditor", "unblinded_auditor"]
    ),
)
@click.option("--team")
@click.option("--remove", metavar="PERSON")
@reason_option
@submit_as_proposal("members")
def propose_members(terminal: Terminal, team: str | None, remove: str | None, **terms: Any) -> dict[str, Any]:
    """Invite, remove or replace someone, or name an outside analyst."""
    return terms | {
        "team": team and get_team_id(terminal, team),
        "remove": remove and get_member_id(terminal, remove),
    }


@propose.command("disclosure")
@click.argument("person")
@click.argument("specimens", nargs=-1, required=True)
@reason_option
@submit_as_proposal("disclosure")
def propose_disclosure(terminal: Terminal, person: str, **terms: Any) -> dict[str, Any]:
    """Tell one investigator some outcomes, in an emergency.

    SPECIMENS are source IDs, or codes of that person's team.
    """
    return terms | {"member": get_member_id(terminal, person)}


@click.command("review")
@proposal_argument
@pass_study_terminal
def review_proposal(terminal: Terminal, proposal_id: str | None) -> None:
    """Read a proposal and its preview."""
    _print_proposal(terminal, _find_proposal(terminal, proposal_id))


@click.command("sign")
@proposal_argument
@pass_study_terminal
def sign_open_proposal(terminal: Terminal, proposal_id: str | None) -> None:
    """Sign a proposal that you left unsigned."""
    sign_as_proposer(
        terminal,
        _find_proposal(
            terminal, proposal_id, lambda candidate: candidate["your_turn"] and not candidate["signed"]
        ),
    )


@click.command("countersign")
@proposal_argument
@click.option("--reason", default="", help="Why it is safe to release what the leak check stopped.")
@pass_study_terminal
def countersign_open_proposal(terminal: Terminal, proposal_id: str | None, reason: str) -> None:
    """Give the second signature, so that it takes effect."""
    countersign_proposal(terminal, proposal_id, reason)


@click.command("withdraw")
@proposal_argument
@click.option("--reason", default="", help="For the proposer, who may be blind: why you turn it down.")
@pass_study_terminal
def withdraw_proposal(terminal: Terminal, proposal_id: str | None, reason: str) -> None:
    """Take a proposal back, or turn it down."""
    response = terminal.client.post(
        f"proposals/{_find_proposal(terminal, proposal_id)['id']}/withdraw", {"reason": reason}, repeat=True
    )
    terminal.print_result(response, f"Withdrawn: {response['title']}. Nothing was released.")
