"""The connection, output, progress bars and signing prompts that the remote commands share."""

import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any

import click

from studyvault.cli.options import CommandFunction
from studyvault.cli.remote.formatting import format_sections, strip_control_characters
from studyvault.errors import BadInput, Problem, Refusal
lazy from studyvault.client import ApiError, Client
lazy from studyvault.client.profile import Profile

output_option = click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    default=".",
    help="A file, or a folder.  [default: this folder]",
)


class Terminal:
    """A command's client and console. With `--json`, stdout gets one document and all else goes to stderr."""

    client: Client
    accepts_exposure = False

    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json

    def print_message(self, text: str) -> None:
        """Print an informational message to stderr."""
        click.echo(strip_control_characters(text), err=True)

    def print_result(self, data: Any, text: str) -> None:
        """Print `data` as JSON with `--json`, and otherwise `text`. Call it once for each command."""
        click.echo(
            json.dumps(data, indent=2, default=str) if self.as_json else strip_control_characters(text)
        )

    def prompt(self, question: str, *, hidden: bool = False, **prompt_options: Any) -> str:
        """Read a value from the terminal, or one line from stdin if that is not a terminal."""
        if sys.stdin.isatty():
            return click.prompt(question, hide_input=hidden, err=True, **prompt_options)
        click.echo(f"{question}:", err=True)
        if not (line := sys.stdin.readline()):
            raise Refusal(
                f"Nothing was given for “{question}”, so nothing was done.",
                code="input_missing",
                question=question,
            )
        return line.rstrip("\r\n")

    def confirm_exposure(self, warning: str) -> bool:
        """Piped input holds passwords and not answers, so only a terminal is asked."""
        if self.accepts_exposure or not sys.stdin.isatty():
            return self.accepts_exposure
        self.print_message(warning)
        return click.confirm("Do you accept the exposure?", default=False, err=True)

    @contextmanager
    def show_progress(self, label: str) -> Iterator[Callable[[float], None]]:
        with click.progressbar(
            length=100, label=label, file=sys.stderr, hidden=not sys.stderr.isatty()
        ) as bar:
            yield lambda fraction: bar.update(max(0, round(100 * fraction) - bar.pos))

    def wait_for_job(self, job: Mapping[str, Any] | None, label: str) -> None:
        if job:
            with self.show_progress(label) as progress:
                self.client.wait(job, progress)

    def wait_for_resource(self, path: str, resource: Mapping[str, Any], label: str) -> Any:
        """Wait for the job of `resource`, and return the resource fetched again from `path`."""
        if resource["job"]:
            with self.show_progress(label) as progress:
                self.client.wait(resource["job"], progress, via=path)
        return self.client.get(path)

    def upload_files(
        self, path: str, files: Mapping[str, Sequence[Path]], *, repeat: bool = False, **fields: Any
    ) -> Any:
        with self.show_progress("Uploading") as progress:
            return self.client.upload(path, files, fields, progress, repeat=repeat)

    def fetch_file(self, path: str, output: Path, **query: Any) -> Path:
        with self.show_progress("Downloading") as progress:
            return self.client.download(path, output, progress, **query)

    def download_file(self, path: str, output: Path, **query: Any) -> None:
        """Fetch one file, and print its path as the command's result."""
        self.print_saved_files([self.fetch_file(path, output, **query)])

    def print_saved_files(self, files: Sequence[Path]) -> None:
        self.print_result({"files": files}, "\n".join(f"Saved {file}" for file in files))

    def sign_statement(self, path: str, statement: Mapping[str, Any], **extra_fields: Any) -> Any:
        """Print `statement`, then prompt for credentials and POST the signature to `path`."""
        self.print_message(f"{format_sections(statement['sections'])}\n\nYou sign: “{statement['meaning']}.”")
        self.print_message(f"Digest: {statement['digest']}\nPress Ctrl-C to leave it unsigned.")
        signature = {"digest": statement["digest"], "password": self.prompt("Password, to sign", hidden=True)}
        if statement["needs_code"]:
            signature["code"] = self.prompt("Code from your authenticator app")
        return self.client.post(path, signature | extra_fields, repeat=True)


def pass_terminal(command: CommandFunction) -> CommandFunction:
    """Add `--json`, and pass a `Terminal` that has no client yet."""

    @click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
    @wraps(command)
    def wrapper(as_json: bool, **kwargs: Any) -> None:
        terminal = Terminal(as_json)
        try:
            command(terminal, **kwargs)
        except Refusal as refusal:
            if as_json:
                problems: list[Problem] = getattr(refusal, "problems", [])
                # The output has the API's error codes, which are coarser than those of local refusals.
                code = refusal.code if isinstance(refusal, ApiError | BadInput) else "refused"
                terminal.print_result(
                    {"code": code, "message": str(refusal), "problems": list(map(vars, problems))}, ""
                )
            raise Refusal(strip_control_characters(refusal), code=refusal.code, **refusal.values) from None

    return wrapper


def pass_study_terminal(command: CommandFunction) -> CommandFunction:
    """Add `--json`, `--study` and `--accept-exposure`, and pass a `Terminal` that is signed in to the study."""

    @click.option("--study", envvar="STUDYVAULT_STUDY", help="The study's name or ID, if you are in several.")
    @click.option(
        "--accept-exposure",
        is_flag=True,
        help="If this is your first sight of outcomes, go on without asking.",
    )
    @pass_terminal
    @wraps(command)
    def wrapper(terminal: Terminal, study: str | None, accept_exposure: bool, **kwargs: Any) -> None:
        token = Profile.load().get_study_token(study)
        terminal.accepts_exposure = accept_exposure
        with Client(
            token.url, token.secret, token.study, confirm_exposure=terminal.confirm_exposure
        ) as terminal.client:
            command(terminal, **kwargs)

    return wrapper


def print_sections(terminal: Terminal, resource: Mapping[str, Any], advice: str = "") -> None:
    terminal.print_result(
        resource,
        f"{format_sections(resource['sections'])}\n\n{advice}".strip() or "There is nothing to show yet.",
    )
