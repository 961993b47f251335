"""Commands for any member: status, downloads, drafts, locks and the ledger."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from studyvault.cli.remote.formatting import format_sections, format_table
from studyvault.cli.remote.lookups import find_item, get_team_id
from studyvault.cli.remote.terminal import Terminal, output_option, pass_study_terminal
from studyvault.errors import BadInput, Problem, Refusal

COMMAND_BY_TASK_PAGE = {
    "manifest": "manifest upload FILE",
    "members": "people --help",
    "propose_stage": "propose stage",
    "proposal": "review",
    "edit_plan": "plan save",
    "sign_plan": "plan sign",
    "register": "register --model FILE",
    "team": "download, then studyvault submit FILE",
    "results": "results",
    "rescore": "rescore --preview",
    "summary": "summary",
    "unblind": "unblind",
    "timeline": "timeline",
}


def wait_for_draft_check(terminal: Terminal, draft: Mapping[str, Any]) -> Any:
    """Return `draft` after its check has run. Raises `BadInput` if the check reported problems."""
    checked_draft = terminal.wait_for_resource(f"drafts/{draft['id']}", draft, "Checking")
    if problems := checked_draft["report"]["problems"]:
        terminal.print_message(
            f"{format_sections(checked_draft['sections'])}\n\n"
            f"For the problems as CSV: studyvault drafts --problems {checked_draft['id']}"
        )
        raise BadInput(Problem(**problem) for problem in problems)
    return checked_draft


@click.command("status")
@click.option("--as-team", metavar="TEAM", help="For staff: as that team sees it.")
@pass_study_terminal
def show_status(terminal: Terminal, as_team: str | None) -> None:
    """The study's stage, and what is due from you."""
    status = terminal.client.get(f"teams/{get_team_id(terminal, as_team)}/preview" if as_team else "status")
    lines = [
        f"{status['name']}{' (simulated)' if status['simulated'] else ''}: {status['stage']}",
        f"Your role: {status['role']}{', in ' + status['team'] if status['team'] else ''}. {status['standing']}",
        status["waiting_for"] + (f" Locks are due on {status['deadline']}." if status["deadline"] else ""),
        "",
    ]
    for task in status["tasks"]:
        command = COMMAND_BY_TASK_PAGE.get(task["page"])
        lines += [
            f"* {task['text']}",
            *([f"    studyvault {command} {task['subject']}".rstrip()] if command else []),
        ]
    lines += [] if status["tasks"] else ["Nothing is waiting for you."]
    if teams := status["teams"]:
        steps = [f"Step {step}" for step in teams[0]["steps"]]
        lines += [
            "",
            format_table(
                "Teams", ["Team", *steps], [(team["name"], *team["steps"].values()) for team in teams]
            ),
        ]
    terminal.print_result(status, "\n".join(lines))


@click.command("download")
@click.option("--template", is_flag=True, help="A predictions file that holds the codes to predict.")
@click.option("--step", type=click.IntRange(1, 3), help="An earlier step's release.")
@click.option("--disclosure", is_flag=True, help="Your latest emergency unblinding.")
@click.option("--joined", is_flag=True, help="At Step 3: the full data, by your team's own codes.")
@click.option("--file", "file_id", metavar="ID", help="Any sealed file that is open to you.")
@output_option
@pass_study_terminal
def download_release(
    terminal: Terminal,
    template: bool,
    step: int | None,
    disclosure: bool,
    joined: bool,
    file_id: str | None,
    output: Path,
) -> None:
    """Download your latest release, or another file."""
    if template + disclosure + joined + bool(step) + bool(file_id) > 1:
        raise Refusal(
            "Choose one of --template, --step, --disclosure, --joined and --file.", code="conflicting_options"
        )
    if template:
        return terminal.download_file("predictions/template", output)
    if joined:
        return terminal.download_file("joined-data", output)
    if not file_id:
        releases = [
            release
            for release in terminal.client.items("releases")
            if (release["kind"] == "disclosure") == disclosure
        ]
        step = step or max((release["step"] or 0 for release in releases), default=0)
        latest = {release["team"]: release["file"] for release in releases if (release["step"] or 0) == step}
        if not latest:
            raise Refusal(
                "No such release is open to you yet. `studyvault status` says what comes first.",
                code="release_not_available",
            )
        if len(latest) > 1:
            choices = ", ".join(f"{team}'s is {file}" for team, file in latest.items())
            raise Refusal(
                f"Each team has its own release. Choose one with --file: {choices}.", code="release_ambiguous"
            )
        (file_id,) = latest.values()
        if any(release["is_correction"] for release in releases if release["file"] == file_id):
            terminal.print_message(f"This is a correction. For what changed: studyvault releases {file_id}")
    terminal.download_file(f"files/{file_id}", output)


@click.command("drafts")
@click.option("--problems", metavar="DRAFT", help="Download every problem of one draft, as CSV.")
@output_option
@pass_study_terminal
def list_drafts(terminal: Terminal, problems: str | None, output: Path) -> None:
    """List your uploads and their checks."""
    if problems:
        return terminal.download_file(f"drafts/{problems}/problems", output)
    drafts = terminal.client.items("drafts")

    def get_state(draft: Mapping[str, Any]) -> str:
        unchecked = "not passed" if draft["job"]["state"] == "done" else draft["job"]["state"]
        return "locked" if draft["lock"] else "passed" if draft["passed"] else unchecked

    rows = [
        (
            draft["id"],
            draft["title"],
            draft["step"],
            draft["author"],
            draft["created_at"][:16],
            get_state(draft),
        )
        for draft in drafts
    ]
    terminal.print_result(
        drafts, format_table("Drafts", ["ID", "File", "Step", "By", "Uploaded (UTC)", "Check"], rows)
    )


@click.command("locks")
@click.argument("lock_id", metavar="[LOCK]", required=False)
@output_option
@pass_study_terminal
def list_locks(terminal: Terminal, lock_id: str | None, output: Path) -> None:
    """List locks, or download one with its receipt."""
    if lock_id is None:
        locks = terminal.client.items("locks")
        rows = [(lock["id"], lock["team"], lock["step"], lock["number"], lock["time"][:16]) for lock in locks]
        return terminal.print_result(
            locks, format_table("Locks", ["ID", "Team", "Step", "Number", "Signed (UTC)"], rows)
        )
    if not output.is_dir():
        raise Refusal(
            f"A lock has several files, and {output} is not a folder.", code="not_a_directory", path=output
        )
    lock = terminal.client.get(f"locks/{lock_id}")
    paths = [f"locks/{lock_id}/predictions", f"ledger/public/entries/{lock['receipt']['position']}/receipt"]
    paths += [
        f"locks/{lock_id}/attachments/{number}" for number in range(len(lock["asked"]["attachment_names"]))
    ]
    terminal.print_saved_files([terminal.fetch_file(path, output) for path in paths])


def _get_person_id(terminal: Terminal, name: str) -> str:
    """Includes those who have left."""
    people = {member["person"]: member for member in terminal.client.items("members") if member["person"]}
    return find_item(list(people.values()), name, "member")["person"]


@click.command("ledger")
@click.argument("position", type=click.IntRange(min=0), required=False)
@click.option("--staff", is_flag=True, help="The staff chain, of reads and refusals.")
@click.option("--event", help="Only these entries, such as lock.signed.")
@click.option("--person", metavar="NAME", help="Only the entries that this member made or signed.")
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), help="Save the list as CSV, or the entry's receipt."
)
@pass_study_terminal
def show_ledger(
    terminal: Terminal,
    position: int | None,
    staff: bool,
    event: str | None,
    person: str | None,
    output: Path | None,
) -> None:
    """Read the ledger, or the entry at POSITION."""
    chain = "ledger/staff" if staff else "ledger/public"
    if position is not None:
        if output:
            return terminal.download_file(f"{chain}/entries/{position}/receipt", output)
        entry = terminal.client.get(f"{chain}/entries/{position}")
        return terminal.print_result(
            entry,
            "{title}: {details}\n\n{text}\n\nHash: {hash}\nSite key: {fingerprint}".format(**entry),
        )
    filters = {"event": event, "actor": person and _get_person_id(terminal, person)}
    if output:
        return terminal.download_file(f"{chain}/csv", output, **filters)
    entries = terminal.client.items(chain, **filters)
    rows = [
        (
            entry["position"],
            entry["time"][:16],
            entry["title"],
            entry["signers"] or entry["actor"],
            entry["details"],
        )
        for entry in entries
    ]
    terminal.print_result(entries, format_table("Ledger", ["", "Time (UTC)", "Event", "By", "Details"], rows))
