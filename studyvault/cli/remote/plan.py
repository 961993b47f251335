"""The statistician's plan, and analyses outside it."""

import json
from typing import Any

import click

from studyvault.cli.remote import proposals, results
from studyvault.cli.remote.formatting import format_sections
from studyvault.cli.remote.options import add_plan_change_options
from studyvault.cli.remote.terminal import Terminal, pass_study_terminal
from studyvault.errors import Refusal
lazy from studyvault.cli.remote.plan_settings import describe_settings, list_settings
lazy from studyvault.display.text import render


def _apply_changes(terminal: Terminal, changes: dict[str, Any]) -> dict[str, Any]:
    return terminal.client.get("plan")["plan"] | changes


@click.group()
def plan() -> None:
    """Read, write, sign and amend the plan."""


@plan.command("show")
@pass_study_terminal
def show_plan(terminal: Terminal) -> None:
    """The signed plan, or for the statistician, the draft. --json gives each setting's value by name."""
    if versions := terminal.client.items("plans"):
        version = versions[-1]
    elif terminal.client.get("status")["role"] == "statistician":
        version = terminal.client.get("plan")
    else:
        raise Refusal("The statistician has not yet signed the plan.", code="plan_not_signed")
    terminal.print_result(version["plan"], format_sections(version["sections"]))


@plan.command("settings")
@click.argument("word", default="")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
def list_plan_settings(word: str, as_json: bool) -> None:
    """Every setting's name, meaning, values and default, or only those that mention WORD. It needs no server."""
    settings = list_settings(word)
    click.echo(json.dumps(settings, indent=2) if as_json else render(describe_settings(settings)))


@plan.command("save")
@add_plan_change_options
@pass_study_terminal
def save_plan(terminal: Terminal, changes: dict[str, Any]) -> None:
    """Save a draft, changing the last one or the default."""
    draft = terminal.client.put("plan", _apply_changes(terminal, changes))
    terminal.print_result(
        draft["plan"], f"{format_sections(draft['sections'])}\n\nSaved. Next: studyvault plan sign"
    )


@plan.command("assess")
@pass_study_terminal
def assess_plan(terminal: Terminal) -> None:
    """For staff: the plan's power on the manifest, and what the manifest cannot support."""
    assessment = terminal.client.get("plan/assessment")
    terminal.print_result(assessment, format_sections(assessment["sections"]))


@plan.command("sign")
@pass_study_terminal
def sign_plan(terminal: Terminal) -> None:
    """Sign the saved plan, which draws the split."""
    response = terminal.sign_statement("plan/sign", terminal.client.get("plan/statement"))
    terminal.print_result(response, "The plan is signed, and the split is being drawn.")


@plan.command("amend")
@add_plan_change_options
@proposals.reason_option
@proposals.submit_as_proposal("plan")
def amend_plan(terminal: Terminal, changes: dict[str, Any], reason: str) -> dict[str, Any]:
    """Propose a change to the signed plan."""
    return {"plan": _apply_changes(terminal, changes), "reason": reason}


@click.command("explore")
@click.argument("step", type=click.IntRange(1, 3))
@add_plan_change_options
@pass_study_terminal
def run_exploratory_analysis(terminal: Terminal, step: int, changes: dict[str, Any]) -> None:
    """Score a closed step another way, as exploratory."""
    results.print_result(
        terminal, terminal.client.post("results", {"step": step, "plan": _apply_changes(terminal, changes)})
    )
