"""Plate layouts, shipments and assay precision."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from studyvault.cli.options import INPUT_FILE
from studyvault.cli.remote.lookups import get_team_id
from studyvault.cli.remote.proposals import sign_as_proposer
from studyvault.cli.remote.terminal import Terminal, output_option, pass_study_terminal, print_sections
from studyvault.errors import Refusal


@click.group()
def plates() -> None:
    """Lay out plates, and get pick lists and labels."""


@plates.command("lay-out")
@click.argument("teams", nargs=-1, required=True)
@click.option("--size", type=int, help="Wells on a plate, or places in a batch.  [default: 96]")
@click.option("--rows", type=int, help="For a plate of no standard size.")
@click.option("--reserve", "reserved", multiple=True, metavar="WELLS", help="Left empty, such as A1,B1.")
@click.option("--duplicates", type=int, help="Specimens with a second aliquot.  [default: one in 20]")
@click.option("--pooled", type=int, help="Pooled controls on a plate.  [default: 2]")
@click.option("--volume", type=float, help="Of an aliquot, in µl.  [default: 100]")
@click.option("--balance-on", multiple=True, metavar="COLUMN", help="A matching variable. It may repeat.")
@click.option(
    "--labels", type=INPUT_FILE, help="For one team: its tubes' labels, in the columns source_id and label."
)
@pass_study_terminal
def lay_out_plates(terminal: Terminal, teams: Sequence[str], labels: Path | None, **settings: Any) -> None:
    """Propose and sign these teams' codes and run order."""
    terms = {
        "teams": [get_team_id(terminal, team) for team in teams],
        "settings": {name: value for name, value in settings.items() if value is not None},
    }
    if labels:
        proposal = terminal.upload_files("propose/labels", {"file": [labels]}, settings=terms, repeat=True)
    else:
        proposal = terminal.client.post("propose/layout", terms, repeat=True)
    sign_as_proposer(terminal, proposal)


def _format_tube_counts(tubes: Mapping[str, Any]) -> str:
    counts = ", ".join(f"{tubes[name]:,} {name}" for name in ("arrived", "missing", "failed", "unrecorded"))
    return f"{tubes['tubes']:,} tubes: {counts}."


def _download_files(terminal: Terminal, path: str, output_directory: Path, paper: str = "") -> None:
    names = [
        name
        for name in terminal.client.get(path)["files"]
        if not name.startswith("labels") or f"-{paper}-" in name
    ]
    if not output_directory.is_dir():
        raise Refusal(
            f"There are several files, and {output_directory} is not a folder.",
            code="not_a_directory",
            path=output_directory,
        )
    terminal.print_saved_files([terminal.fetch_file(f"{path}/{name}", output_directory) for name in names])


@plates.command("show")
@click.argument("team")
@pass_study_terminal
def show_plates(terminal: Terminal, team: str) -> None:
    """A team's layout, and what its lab recorded."""
    layout = terminal.client.get(f"layouts/{get_team_id(terminal, team)}")
    print_sections(terminal, layout, _format_tube_counts(layout))


@plates.command("download")
@click.argument("team")
@click.option("--paper", type=click.Choice(["a4", "letter"]), default="a4", show_default=True)
@output_option
@pass_study_terminal
def download_plates(terminal: Terminal, team: str, paper: str, output: Path) -> None:
    """The pick list, label sheets, shipping list and plate map."""
    _download_files(terminal, f"layouts/{get_team_id(terminal, team)}", output, paper)


@click.command("precision")
@pass_study_terminal
def show_precision(terminal: Terminal) -> None:
    """CV, ICC and agreement between labs."""
    print_sections(terminal, terminal.client.get("precision"))


@click.group()
def shipment() -> None:
    """For a lab: its plate map, and what arrived."""


@shipment.command("download")
@output_option
@pass_study_terminal
def download_shipment(terminal: Terminal, output: Path) -> None:
    """The shipping list and the plate map."""
    _download_files(terminal, "shipment", output)


@shipment.command("record")
@click.argument("file", type=INPUT_FILE, required=False)
@click.option("--missing", multiple=True, metavar="CODE", help="A tube that did not arrive. It may repeat.")
@click.option("--failed", multiple=True, metavar="CODE", help="A tube that was unusable. It may repeat.")
@click.option("--rest-arrived", is_flag=True, help="Replace the record: all but these tubes arrived.")
@pass_study_terminal
def record_shipment(
    terminal: Terminal, file: Path | None, rest_arrived: bool, **codes: Sequence[str]
) -> None:
    """Record what arrived. FILE is the shipping list, with its status column filled in."""
    if bool(file) == rest_arrived or (file and any(codes.values())):
        raise Refusal(
            "Give either the shipping list, or --rest-arrived with any --missing and --failed codes.",
            code="conflicting_options",
        )
    tubes = (
        terminal.upload_files("shipment", {"file": [file]}, repeat=True)
        if file
        else terminal.client.put("shipment", codes)
    )
    terminal.print_result(tubes, _format_tube_counts(tubes))
