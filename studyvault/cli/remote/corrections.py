"""Renaming or discarding a study. The coordinator and the administrator have a command each."""

import click

from studyvault.cli.remote.terminal import Terminal, pass_study_terminal

confirmation_option = click.confirmation_option(
    prompt="Everyone loses access to the study, and that cannot be undone. Discard it?"
)


def send_study_name(terminal: Terminal, name: str) -> None:
    terminal.client.put("name", {"name": name})
    terminal.print_result({"name": name}, f"The study is now called “{name}”.")


def send_discard(terminal: Terminal) -> None:
    terminal.client.post("discard")
    terminal.print_result({"discarded": terminal.client.study}, "The study is discarded.")


@click.command("rename-study")
@click.argument("name")
@pass_study_terminal
def rename_study(terminal: Terminal, name: str) -> None:
    """Rename the study, as its coordinator."""
    send_study_name(terminal, name)


@click.command("discard-study")
@confirmation_option
@pass_study_terminal
def discard_study(terminal: Terminal) -> None:
    """Discard the study, if its plan is not signed."""
    send_discard(terminal)
