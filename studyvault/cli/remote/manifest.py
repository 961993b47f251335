"""The coordinator's manifest."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import click

from studyvault.cli.options import INPUT_FILE, add_read_options
from studyvault.cli.remote import proposals
from studyvault.cli.remote.formatting import format_sections
from studyvault.cli.remote.options import add_record_options
from studyvault.cli.remote.study import wait_for_draft_check
from studyvault.cli.remote.terminal import Terminal, pass_study_terminal
from studyvault.records.drafts import Mapping
from studyvault.records.manifest import ReleaseClass, Role
from studyvault.records.read_options import ReadOptions


@click.group()
def manifest() -> None:
    """Upload, map, adopt and amend the manifest."""


@manifest.command("show")
@pass_study_terminal
def show_manifest(terminal: Terminal) -> None:
    """The manifest's columns and counts."""
    response = terminal.client.get("manifest")
    terminal.print_result(response, format_sections(response["sections"]))


@manifest.command("upload")
@click.argument("file", type=INPUT_FILE)
@add_record_options(Mapping, "mapping", skip=["columns"])
@click.option(
    "--column",
    type=(str, click.Choice(get_args(Role)), click.Choice(get_args(ReleaseClass))),
    multiple=True,
    metavar="NAME USE RELEASE",
    help=f"A column to keep. USE is {', '.join(get_args(Role))}. RELEASE is {', '.join(get_args(ReleaseClass))}.",
)
@add_read_options
@pass_study_terminal
def upload_manifest(
    terminal: Terminal,
    file: Path,
    mapping: dict[str, Any],
    column: Sequence[tuple[str, str, str]],
    options: ReadOptions,
) -> None:
    """Upload and check a manifest. Nothing else changes yet.

    Name the columns with --source-id and --outcome, and the value that means case with --case. Without them, the
    current manifest's mapping is used, or if there is none, you just see what was understood of the file.

    --subject is needed if anyone gave several specimens. --control is needed if the outcome has more than two
    values, and --other names those to report apart. In a survival study --case is the event, --time the follow-up,
    and --competing a competing event.
    """
    if column:
        extra_columns = [{"name": name, "role": role, "release": release} for name, role, release in column]
        mapping["columns"] = mapping.get("columns", []) + extra_columns
    settings = {"mapping": mapping or None, "options": options.model_dump()}
    draft = wait_for_draft_check(
        terminal, terminal.upload_files("manifest/drafts", {"file": [file]}, settings=settings, repeat=True)
    )
    advice = "Now upload it with --source-id, --outcome and --case."
    if draft["passed"]:
        plan_versions = terminal.client.items("plans")
        advice = f"It passed. Next: studyvault manifest {'amend --reason TEXT' if plan_versions else 'adopt'} {draft['id']}"
    terminal.print_result(draft, f"{format_sections(draft['sections'])}\n\n{advice}")


@manifest.command("adopt")
@click.argument("draft")
@pass_study_terminal
def adopt_manifest(terminal: Terminal, draft: str) -> None:
    """Make a checked upload the manifest, before the plan is signed."""
    response = terminal.client.post(f"manifest/drafts/{draft}/adopt", repeat=True)
    terminal.print_result(response, "This is now the study's manifest. The statistician can write the plan.")


@manifest.command("amend")
@click.argument("draft")
@proposals.reason_option
@proposals.withhold_option
@proposals.submit_as_proposal("manifest")
def amend_manifest(terminal: Terminal, **terms: Any) -> dict[str, Any]:
    """Propose a checked upload as the manifest's next version."""
    return terms
