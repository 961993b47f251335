"""An investigator's commands: register, check, lock, unblind."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from functools import wraps
from pathlib import Path
from typing import Any

import click

from studyvault.cli.options import INPUT_FILE, INPUT_PATH, CommandFunction, add_read_options
from studyvault.cli.remote.formatting import format_sections
from studyvault.cli.remote.options import add_record_options
from studyvault.cli.remote.study import wait_for_draft_check
from studyvault.cli.remote.terminal import Terminal, output_option, pass_study_terminal
from studyvault.errors import Refusal
from studyvault.records.drafts import PredictionColumns
from studyvault.records.model import Model
from studyvault.records.read_options import ReadOptions
lazy from studyvault.client.files import write_atomically
lazy from studyvault.packages.package import load_package

model_options = add_record_options(Model, "model")
knowledge_option = click.option(
    "--outside-knowledge",
    default="",
    help="Outcomes that you know from outside the study. It makes this lock, and your team's later ones, exploratory.",
)


def pass_checked_draft(command: CommandFunction) -> CommandFunction:
    """Add the upload options, upload and check FILE, and pass the `draft` if it has no problems."""

    @click.argument("file", type=INPUT_FILE)
    @model_options
    @click.option(
        "--attach",
        type=INPUT_FILE,
        multiple=True,
        help="A protocol, code or model file. It is kept, never run.",
    )
    @click.option(
        "--package", type=INPUT_PATH, help="A model package to check and lock. FILE has its markers."
    )
    @click.option(
        "--earlier-lock", metavar="ID", help="Enter this lock's model unchanged. See `studyvault packages`."
    )
    @add_record_options(PredictionColumns, "columns", suffix="-column", file=False)
    @add_read_options
    @pass_study_terminal
    @wraps(command)
    def wrapper(
        terminal: Terminal,
        file: Path,
        attach: Sequence[Path],
        package: Path | None,
        earlier_lock: str | None,
        model: dict[str, Any],
        columns: dict[str, str],
        options: ReadOptions,
        **kwargs: Any,
    ) -> None:
        if (earlier_lock and (model or package or attach)) or (package and attach):
            raise click.UsageError(
                "--earlier-lock takes no model, --package or --attach, and --package takes no --attach."
            )
        settings: dict[str, Any] = {"columns": columns, "options": options.model_dump()}
        settings |= (
            {"lock": earlier_lock} if earlier_lock else {"model": model or _get_registered_model(terminal)}
        )
        route, files = "reentries" if earlier_lock else "predictions", {"file": [file], "attachments": attach}
        with tempfile.TemporaryDirectory() as directory:
            if package:
                route, files["package"] = "packages", [Path(directory, "package.zip")]
                files["package"][0].write_bytes(load_package(package).to_zip())
            draft = terminal.upload_files(route, files, settings=settings, repeat=True)
        command(terminal, wait_for_draft_check(terminal, draft), **kwargs)

    return wrapper


def _get_registered_model(terminal: Terminal) -> Any:
    team = terminal.client.get("team")
    if team["registered"] and terminal.client.get("status")["open_step"] == 1:
        return team["registered"]
    raise Refusal(
        team["obstacle"] or "Describe the model, with --model FILE, or with --name and --description.",
        code="model_required",
    )


@click.command("register")
@model_options
@pass_study_terminal
def register_model(terminal: Terminal, model: dict[str, Any]) -> None:
    """Sign your Step 1 model, to get your codes."""
    response = terminal.sign_statement(
        "registration", terminal.client.post("registration/statement", model), model=model
    )
    terminal.print_result(response, "Your model is registered.")


@click.command("check")
@pass_checked_draft
def check_predictions(terminal: Terminal, draft: Mapping[str, Any]) -> None:
    """Check a predictions file, as often as you like.

    In Step 1 the model is the registered one, unless you describe another.
    """
    terminal.print_result(
        draft, f"{format_sections(draft['sections'])}\n\nIt passed. To lock it: studyvault lock {draft['id']}"
    )


@click.command("submit")
@pass_checked_draft
@knowledge_option
@output_option
def submit_predictions(
    terminal: Terminal, draft: Mapping[str, Any], outside_knowledge: str, output: Path
) -> None:
    """Check a file, lock it, and save the receipt.

    In Step 1 the model is the registered one, unless you describe another.
    """
    _sign_lock(terminal, draft, outside_knowledge, output)


@click.command("lock")
@click.argument("draft")
@knowledge_option
@output_option
@pass_study_terminal
def lock_draft(terminal: Terminal, draft: str, outside_knowledge: str, output: Path) -> None:
    """Lock a checked draft, and save the receipt."""
    _sign_lock(terminal, terminal.client.get(f"drafts/{draft}"), outside_knowledge, output)


def _sign_lock(terminal: Terminal, draft: Mapping[str, Any], outside_knowledge: str, output: Path) -> None:
    if not (output.is_dir() or output.parent.is_dir()):
        raise Refusal(
            f"There is no folder {output.parent} for the receipt, so nothing was locked.",
            code="directory_missing",
            path=output.parent,
        )
    if draft["lock"] and not outside_knowledge:
        signed_lock, status_text = terminal.client.get(f"locks/{draft['lock']}"), "This was already locked"
    else:
        statement = terminal.client.get(f"drafts/{draft['id']}/statement")
        declaration = (
            f"You declare, which makes this lock exploratory: {outside_knowledge}"
            if outside_knowledge.strip()
            else "You declare none."
        )
        text = f"{declaration} Outcomes that you know from outside the study go in --outside-knowledge."
        statement["sections"].append(
            {"title": "Outside knowledge", "blocks": [{"kind": "paragraph", "text": text}]}
        )
        path = f"drafts/{draft['id']}/lock"
        signed_lock = terminal.sign_statement(path, statement, outside_knowledge=outside_knowledge)
        status_text = "Locked"
    terminal.print_message(f"{status_text}, as entry {signed_lock['receipt']['position']:d} of the ledger.")
    name = f"receipt-public-{signed_lock['receipt']['position']:d}.json"
    target = output / name if output.is_dir() else output
    # An earlier receipt is evidence, so it must never be overwritten.
    saved_path = write_atomically(
        [json.dumps(signed_lock["receipt"], indent=2).encode()], target, replace=False
    )
    terminal.print_result(
        signed_lock | {"files": [saved_path]}, f"The receipt is in {saved_path}. Keep it outside this system."
    )


@click.command("unblind")
@pass_study_terminal
def unblind_self(terminal: Terminal) -> None:
    """Choose, at Step 3, to see every outcome."""
    response = terminal.sign_statement("unblinding", terminal.client.get("unblinding/statement"))
    terminal.print_result(response, "You have unblinded. `studyvault download` gets the full data.")
