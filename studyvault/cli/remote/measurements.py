"""Uploading, sharing and downloading measurements."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from studyvault.cli.options import (
    INPUT_FILE,
    add_read_options,
    include_option,
    quantity_option,
    samples_sheet_option,
)
from studyvault.cli.remote import proposals
from studyvault.cli.remote.formatting import format_table
from studyvault.cli.remote.terminal import Terminal, output_option, pass_study_terminal
from studyvault.errors import BadInput, Problem
from studyvault.records.read_options import ReadOptions
from studyvault.records.reading import Reading
lazy from studyvault.cli.local.readings import describe_readings
lazy from studyvault.display import text


@click.group()
def measurements() -> None:
    """Upload, share and download measurements."""


@measurements.command("list")
@pass_study_terminal
def list_sets(terminal: Terminal) -> None:
    """List the measurements that you may open."""
    sets = list(terminal.client.items("measurements"))
    rows = [(item["id"], item["title"], item["shape"]) for item in sets]
    terminal.print_result(sets, format_table("Measurements", ["ID", "Set", "Holds"], rows))


@measurements.command("upload")
@click.argument("file", type=INPUT_FILE)
@click.option("--title", required=True, help="Everyone who gets the measurements sees it.")
@click.option("--samples", type=INPUT_FILE, help="A table of IDs with any of file name, batch and run order.")
@click.option("--id", "id_column", metavar="COLUMN")
@click.option("--batch", "batch_column", metavar="COLUMN")
@click.option("--run-order", "run_order_column", metavar="COLUMN")
@click.option("--replicate", "replicate_column", metavar="COLUMN")
@click.option("--exclude", multiple=True, metavar="COLUMN", help="A column of numbers that is no feature.")
@include_option
@quantity_option
@samples_sheet_option
@add_read_options
@pass_study_terminal
def upload_measurements(
    terminal: Terminal, file: Path, samples: Path | None, options: ReadOptions, **upload_options: Any
) -> None:
    """Upload a table, a peak table or an archive of spectra."""
    files = {"file": [file]} | ({"sheet": [samples]} if samples else {})
    settings = upload_options | {"options": options.model_dump()}
    upload = terminal.upload_files("measurement-uploads", files, settings=settings, repeat=True)
    terminal.wait_for_job(upload["job"], "Reading")
    upload = terminal.client.get(f"measurement-uploads/{upload['id']}")
    if upload["problems"]:
        raise BadInput(Problem(**problem) for problem in upload["problems"])
    counts = "{rows:,} measurements of {specimens:,} specimens; features: {features:,}".format(
        **upload["holds"]
    )
    sections = describe_readings([Reading.model_validate(reading) for reading in upload["readings"]])
    terminal.print_result(
        upload, f"Upload {upload['id']} passed its check: {counts}.\n\n{text.render(sections)}"
    )


@measurements.command("share")
@click.argument("upload_id", metavar="UPLOAD")
@click.option("--withhold", "withheld", multiple=True, metavar="FEATURE", help="Keep it from the teams.")
@click.option("--withhold-limits", is_flag=True, help="Teams get “< LOD” in place of a limit such as “<5”.")
@click.option("--replaces", default="", metavar="SET", help="A shared set to retire at the same time.")
@pass_study_terminal
def share_measurements(
    terminal: Terminal, upload_id: str, withheld: Sequence[str], withhold_limits: bool, replaces: str
) -> None:
    """Propose that the teams get an upload, by code."""
    body = {"withheld": withheld, "withhold_limits": withhold_limits, "replaces": replaces}
    proposal = terminal.client.post(f"measurement-uploads/{upload_id}/share", body, repeat=True)
    terminal.print_message(
        f"Proposal {proposal['id']} is open until it takes effect, or you run `studyvault withdraw`."
    )
    proposals.sign_as_proposer(terminal, proposal)


@measurements.command("retire")
@click.argument("set_id", metavar="SET")
@click.option("--reason", required=True)
@pass_study_terminal
def retire_set(terminal: Terminal, set_id: str, reason: str) -> None:
    """Propose that a shared set is no longer offered."""
    proposal = terminal.client.post(f"measurements/{set_id}/retire", {"reason": reason}, repeat=True)
    proposals.sign_as_proposer(terminal, proposal)


@measurements.command("download")
@click.argument("set_id", metavar="SET")
@click.option(
    "--archive", is_flag=True, help="For spectra: a zip of one file a spectrum, in place of a table."
)
@output_option
@pass_study_terminal
def download_measurements(terminal: Terminal, set_id: str, archive: bool, output: Path) -> None:
    """Download a set, by the ID that `list` shows."""
    terminal.download_file(f"measurements/{set_id}/{'spectra.zip' if archive else 'table.csv'}", output)
