"""What is waiting for the user, in all of their studies."""

import shlex
from collections.abc import Mapping
from typing import Any

import click

from studyvault.cli.remote.study import COMMAND_BY_TASK_PAGE
from studyvault.cli.remote.terminal import Terminal, pass_terminal
from studyvault.errors import Refusal
lazy from studyvault.client import ApiError, Client
lazy from studyvault.client.profile import Profile

_COMMAND_BY_PAGE = COMMAND_BY_TASK_PAGE | {
    "team": "releases",
    "release_changes": "releases",
    "measurements": "measurements list",
    "job": "jobs",
}


@click.command("inbox")
@pass_terminal
def list_notifications(terminal: Terminal) -> None:
    """What is waiting for you, in all of your studies."""
    tokens = Profile.load().tokens
    if not tokens:
        raise Refusal("You are not signed in. Run `studyvault login URL`.", code="not_signed_in")
    items, lines, errors = [], [], []
    for token in tokens:
        with Client(token.url, token.secret) as client:
            try:
                token_items = client.items("/notifications")
            except ApiError as error:
                # A token ends when its user leaves that study, which must not hide the others.
                terminal.print_message(f"Not checked: {token.name or 'the administration'}.")
                errors.append(error)
                continue
        items += token_items
        for item in token_items:
            lines.append(f"{item['study_name']}: {item['text']}")
            if arguments := _suggest_arguments(item, is_admin=not token.study):
                lines.append(f"    studyvault {shlex.join(arguments)}")
    if len(errors) == len(tokens):
        raise errors[0]
    terminal.print_result(items, "\n".join(lines) or "Nothing is waiting for you.")


def _suggest_arguments(item: Mapping[str, Any], *, is_admin: bool) -> list[str]:
    page, study, subject = item["page"], item["study"], item["subject"]
    if page == "administer":
        return ["admin", "renew", study, "EMAIL"]
    if is_admin:
        return ["admin", "countersign", study, subject]
    if page not in _COMMAND_BY_PAGE:
        return []
    subjects = [subject] if subject and page != "job" else []
    return [*_COMMAND_BY_PAGE[page].split(), *subjects, "--study", study]
