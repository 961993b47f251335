"""Drawing a manifest from a cohort."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from studyvault.cli.options import INPUT_FILE, add_read_options
from studyvault.cli.remote.options import read_settings
from studyvault.cli.remote.study import wait_for_draft_check
from studyvault.cli.remote.terminal import Terminal, output_option, pass_study_terminal, print_sections
from studyvault.errors import BadInput, Problem
from studyvault.records.read_options import ReadOptions


@click.group()
def sample() -> None:
    """Draw the manifest from a cohort."""


def _print_sample(terminal: Terminal, request: Mapping[str, Any]) -> None:
    result = terminal.wait_for_resource(f"samples/{request['id']}", request, "Drawing")
    if result["problems"]:
        raise BadInput(Problem(**problem) for problem in result["problems"])
    print_sections(
        terminal,
        result,
        f"Next: studyvault sample use {result['id']}" if result["drawn"] else "Now give a --design.",
    )


@sample.command("draw")
@click.argument("cohort", type=INPUT_FILE)
@click.option("--design", type=INPUT_FILE, help="A JSON file of columns, rules, groups and matching.")
@add_read_options
@pass_study_terminal
def draw_sample(terminal: Terminal, cohort: Path, design: Path | None, options: ReadOptions) -> None:
    """Upload a cohort and draw a sample. Without a design, just see what was understood."""
    settings = {"design": read_settings(design) or None, "options": options.model_dump()}
    _print_sample(
        terminal, terminal.upload_files("samples", {"file": [cohort]}, settings=settings, repeat=True)
    )


@sample.command("repeat")
@click.argument("sample_id", metavar="SAMPLE")
@pass_study_terminal
def repeat_sample(terminal: Terminal, sample_id: str) -> None:
    """Draw again with the recorded seed, and compare."""
    _print_sample(terminal, terminal.client.post(f"samples/{sample_id}/repeat", repeat=True))


@sample.command("use")
@click.argument("sample_id", metavar="SAMPLE")
@click.option(
    "--mapping",
    type=INPUT_FILE,
    help="A manifest's mapping, as JSON. Without it, no column goes to blind people.",
)
@pass_study_terminal
def use_sample(terminal: Terminal, sample_id: str, mapping: Path | None) -> None:
    """Make a manifest draft of a sample."""
    draft = terminal.client.post(
        f"samples/{sample_id}/use", {"mapping": read_settings(mapping) or None}, repeat=True
    )
    print_sections(
        terminal, wait_for_draft_check(terminal, draft), f"Next: studyvault manifest adopt {draft['id']}"
    )


@sample.command("download")
@click.argument("sample_id", metavar="SAMPLE")
@output_option
@pass_study_terminal
def download_sample(terminal: Terminal, sample_id: str, output: Path) -> None:
    """The sampled rows, with source IDs and outcomes."""
    terminal.download_file(f"samples/{sample_id}/sample.csv", output)


@sample.command("flow")
@pass_study_terminal
def show_flow(terminal: Terminal) -> None:
    """The specimens' way from the cohort to each lab."""
    print_sections(terminal, terminal.client.get("flow"))
