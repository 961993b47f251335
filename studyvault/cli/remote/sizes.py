"""Study size calculations."""

from typing import Any

import click

from studyvault.apps.preparation.documents.sizes import QUESTION_TYPES
from studyvault.cli.remote.formatting import format_table
from studyvault.cli.remote.options import add_record_options
from studyvault.cli.remote.terminal import Terminal, pass_study_terminal, print_sections


@click.group()
def size() -> None:
    """Work out the cases and controls needed."""


def _add_size_command(aim: str) -> None:
    @size.command(aim, help=f"{QUESTION_TYPES[aim].__doc__}.")
    @add_record_options(QUESTION_TYPES[aim], "question", skip=["aim"], file=False)
    @pass_study_terminal
    def compute_size(terminal: Terminal, question: dict[str, Any]) -> None:
        request = terminal.client.post("sizes", {"question": question | {"aim": aim}}, repeat=True)
        estimate = (
            terminal.wait_for_resource(f"sizes/{request['id']}", request, "Simulating")
            if request["job"]
            else request
        )
        print_sections(
            terminal,
            estimate,
            f"The statistician puts it in the plan with: studyvault size use {estimate['id']}",
        )


for _aim in QUESTION_TYPES:
    _add_size_command(_aim)


@size.command("list")
@pass_study_terminal
def list_sizes(terminal: Terminal) -> None:
    """The sizes worked out so far."""
    estimates = terminal.client.items("sizes")
    rows = [
        (
            estimate["id"],
            estimate["question"]["aim"],
            *((estimate["answer"] or {}).get(name) for name in ("cases", "controls")),
        )
        for estimate in estimates
    ]
    terminal.print_result(estimates, format_table("Sizes", ["ID", "For", "Cases", "Controls"], rows))


@size.command("use")
@click.argument("size_id", metavar="SIZE")
@pass_study_terminal
def use_size(terminal: Terminal, size_id: str) -> None:
    """Put a size, and what it assumes, into the draft plan."""
    plan = terminal.client.post(f"sizes/{size_id}/plan", repeat=True)
    terminal.print_result(
        plan,
        f"The draft plan now needs {plan['cases_needed']:,} cases and {plan['controls_needed']:,} controls, and has "
        "this size's criteria and assumptions. For its power on the manifest: studyvault plan assess",
    )
