"""Downloading a study's report."""

from pathlib import Path

import click

from studyvault.cli.remote.terminal import Terminal, output_option, pass_study_terminal

FILENAME_BY_FORMAT = {
    "pdf": "report.pdf",
    "html": "report.html",
    "docx": "report.docx",
    "xlsx": "tables.xlsx",
    "figures": "figures.zip",
}


@click.command("report")
@click.option(
    "--format", "file_format", type=click.Choice(list(FILENAME_BY_FORMAT)), default="pdf", show_default=True
)
@output_option
@pass_study_terminal
def download_report(terminal: Terminal, file_format: str, output: Path) -> None:
    """Download a report of all that you may see."""
    report = terminal.client.post("reports", repeat=True)
    terminal.wait_for_job(report["job"], "Writing the report")
    terminal.download_file(f"reports/{report['id']}/{FILENAME_BY_FORMAT[file_format]}", output)
