"""A study's bias scans, and the statistician's responses."""

from pathlib import Path
from typing import Any

import click

from studyvault.cli.remote.formatting import format_sections, format_table
from studyvault.cli.remote.terminal import Terminal, output_option, pass_study_terminal

scan_argument = click.argument("scan_id", metavar="SCAN")


def _print_scan(terminal: Terminal, scan_id: str) -> None:
    scan = terminal.client.get(f"scans/{scan_id}")
    lines = [f"{scan['title']}: {scan['state']}", format_sections(scan["sections"])]
    lines += ["Response {number}, by {signer}: {text}".format(**response) for response in scan["responses"]]
    lines += [
        f"To respond: studyvault findings respond {scan_id} {number} --text TEXT"
        for number in scan["unanswered"]
    ]
    terminal.print_result(scan, "\n".join(lines))


@click.group()
def findings() -> None:
    """Read and run a study's bias scans."""


@findings.command("list")
@pass_study_terminal
def list_scans(terminal: Terminal) -> None:
    """List the scans that you may open."""
    scans = list(terminal.client.items("scans"))
    rows = [(scan["id"], scan["title"], scan["state"]) for scan in scans]
    terminal.print_result(scans, format_table("Bias scans", ["ID", "Scan", "State"], rows))


@findings.command("show")
@scan_argument
@pass_study_terminal
def show_scan(terminal: Terminal, scan_id: str) -> None:
    """Show a scan."""
    _print_scan(terminal, scan_id)


@findings.command("features")
@scan_argument
@output_option
@pass_study_terminal
def download_features(terminal: Terminal, scan_id: str, output: Path) -> None:
    """Download the AUC, p and q of every feature."""
    terminal.download_file(f"scans/{scan_id}/features.csv", output)


@findings.command("run")
@click.argument("set_id", metavar="SET")
@click.option("--implausible", type=(float, float), multiple=True, metavar="LOW HIGH", help="An m/z range.")
@click.option(
    "--assay-type",
    type=click.Choice(["protein_spectra", "metabolomics", "other"]),
    help="In place of the plan's.",
)
@click.option("--batch", "batch_column", metavar="COLUMN")
@click.option("--split", "training_column", metavar="COLUMN", help="Fit the simple rules on one part.")
@click.option("--train", "training_value", default="training", show_default=True, metavar="VALUE")
@pass_study_terminal
def run_scan(
    terminal: Terminal,
    set_id: str,
    implausible: list[tuple[float, float]],
    **options: Any,
) -> None:
    """Scan a set of measurements, for the specimens whose outcomes you may see."""
    options["implausible"] = [{"low": low, "high": high} for low, high in implausible]
    scan = terminal.client.post("scans", {"set": set_id, "options": options}, repeat=True)
    terminal.wait_for_job(scan["job"], "Scanning")
    _print_scan(terminal, scan["id"])


@findings.command("respond")
@scan_argument
@click.argument("number", type=click.IntRange(min=0))
@click.option("--text", required=True, help="It appears in the full report, so quote no source ID.")
@pass_study_terminal
def respond_to_finding(terminal: Terminal, scan_id: str, number: int, text: str) -> None:
    """Sign a response to a serious finding, or with number 0 to a failed scan."""
    path = f"scans/{scan_id}/findings/{number}"
    statement = terminal.client.get(f"{path}/statement")
    terminal.print_message(f"Your response: {text}")
    terminal.print_result(
        terminal.sign_statement(f"{path}/response", statement, text=text), "Your response is signed."
    )
