"""Results and the blind-safe summary."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from studyvault.cli.remote.formatting import format_sections, format_table
from studyvault.cli.remote.terminal import Terminal, output_option, pass_study_terminal
from studyvault.errors import Refusal


def print_result(terminal: Terminal, run: Mapping[str, Any]) -> None:
    result = terminal.wait_for_resource(f"results/{run['id']}", run, "Scoring")
    heading = f"{result['title']}: {result['standing']}, with version {result['method_version']} of the scoring method"
    terminal.print_result(result, f"{heading}\n\n{format_sections(result['sections'])}")


def _format_runs(runs: Sequence[Mapping[str, Any]]) -> str:
    rows = [
        (
            *(run[name] for name in ("id", "title", "standing", "manifest_version", "method_version")),
            "superseded" if run["rescored_as"] else run["job"]["state"],
        )
        for run in runs
    ]
    return format_table("Results", ["ID", "What", "Standing", "Manifest", "Method", "State"], rows)


@click.command("results")
@click.argument("step_or_id", metavar="[STEP|ID]", required=False)
@pass_study_terminal
def show_results(terminal: Terminal, step_or_id: str | None) -> None:
    """List the results that are open to you, or read one."""
    runs = terminal.client.items("results")
    if step_or_id is None:
        return terminal.print_result(runs, _format_runs(runs))
    print_result(terminal, _find_run(runs, step_or_id))


@click.command("result-table")
@click.argument("step_or_id", metavar="STEP|ID")
@output_option
@pass_study_terminal
def download_result_table(terminal: Terminal, step_or_id: str, output: Path) -> None:
    """Download the data behind a result, as one table for R."""
    run = _find_run(terminal.client.items("results"), step_or_id)
    table = terminal.client.post(f"results/{run['id']}/table", repeat=True)
    terminal.wait_for_job(table["job"], "Writing the table")
    terminal.download_file(f"result-tables/{table['id']}", output)


def _find_run(runs: Sequence[Mapping[str, Any]], step_or_id: str) -> Mapping[str, Any]:
    for run in runs:
        if step_or_id == run["id"] or (run["main"] and step_or_id == str(run["step"])):
            return run
    raise Refusal("No such results are open to you at this stage.", code="results_not_found")


@click.command("rescore")
@click.option("--preview", is_flag=True, help="Only show what the current method would change.")
@pass_study_terminal
def rescore_results(terminal: Terminal, preview: bool) -> None:
    """Score results from an earlier method again, beside the old."""
    if preview:
        outdated = terminal.client.get("rescoring")
        if not outdated["results"]:
            return terminal.print_result(outdated, "No result needs scoring again.")
        return terminal.print_result(
            outdated, f"{format_sections(outdated['sections'])}\n\nNext: studyvault rescore"
        )
    runs = terminal.client.post("rescoring", {})
    for run in runs:
        terminal.wait_for_job(run["job"], "Scoring")
    run_ids = {run[name] for run in runs for name in ("id", "rescores")}
    pairs = [run for run in terminal.client.items("results") if run["id"] in run_ids]
    terminal.print_result(
        pairs, f"{_format_runs(pairs)}\n\nTo read one, with what changed: studyvault results ID"
    )


@click.command("summary")
@pass_study_terminal
def show_summary(terminal: Terminal) -> None:
    """Read the blind-safe summary."""
    summary = terminal.client.get("summary")
    terminal.print_result(summary, format_sections(summary["sections"]))
