"""`studyvault workbench`: build a model inside the study, on the outcomes that you may see."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from studyvault.cli.recipe_options import RECIPE_FIELDS, add_recipe_options
from studyvault.cli.remote.formatting import format_sections, format_table
from studyvault.cli.remote.study import wait_for_draft_check
from studyvault.cli.remote.terminal import Terminal, output_option, pass_study_terminal
from studyvault.discovery.recipe import Recipe
from studyvault.display.numbers import format_decimal
from studyvault.errors import Refusal


@click.group()
def workbench() -> None:
    """Build a model on your release, and draft its lock."""


@workbench.command("sources")
@pass_study_terminal
def list_sources(terminal: Terminal) -> None:
    """List the features and covariates that you may fit on."""
    workspace = terminal.client.get("workbench")
    source_table = format_table(
        "Features",
        ["--source", "What it is"],
        [[source["id"], source["title"]] for source in workspace["sources"]],
    )
    terminal.print_result(
        workspace, f"{source_table}\n\nCovariates: {', '.join(workspace['columns']) or 'none'}"
    )


@workbench.command("run")
@click.argument("name")
@click.option("--source", metavar="ID", help="From `workbench sources`.  [default: the first]")
@click.option("--batch", metavar="COL", help="Also hold out each of these batches in turn.")
@click.option("--seed", type=click.IntRange(0, 2**53), default=0, show_default=True)
@click.option("--wait/--no-wait", default=True, help="Wait for the report. The run goes on either way.")
@add_recipe_options(RECIPE_FIELDS)
@pass_study_terminal
def start_run(terminal: Terminal, source: str | None, wait: bool, recipe: Recipe, **setup: Any) -> None:
    """Start a run, and print its report.

    Unless you give one, the target specificity is the plan's.
    """
    if source is None:
        if not (sources := terminal.client.get("workbench")["sources"]):
            raise Refusal(
                "There is nothing to fit on yet. Upload measurements, or wait for some to be shared.",
                code="no_feature_sources",
            )
        source = sources[0]["id"]
    get_parameter_source = click.get_current_context().get_parameter_source
    explicit_fields = {
        name for name in RECIPE_FIELDS if get_parameter_source(name) != ParameterSource.DEFAULT
    }
    request = {"setup": setup | {"source": source}, "recipe": recipe.model_dump(include=explicit_fields)}
    run = terminal.client.post("workbench/runs", request, repeat=True)
    if not wait:
        return terminal.print_result(run, f"Run {run['id']} has started.")
    terminal.print_message(f"Run {run['id']}, on: {run['source_title']}")
    terminal.wait_for_job(run["job"], "Fitting")
    details = terminal.client.get(f"workbench/runs/{run['id']}")
    if refusal := details["run"]["headline"]["refusal"]:
        terminal.print_message(format_sections(details["sections"]))
        raise Refusal(refusal, code="no_model")
    _print_run(terminal, details)


@workbench.command("runs")
@pass_study_terminal
def list_runs(terminal: Terminal) -> None:
    """List your team's runs."""

    def build_row(run: Mapping[str, Any]) -> list[str]:
        headline = run["headline"] or {}
        figures = format_decimal(headline.get("estimate")), format_decimal(headline.get("apparent"))
        return [
            run["id"],
            run["setup"]["name"],
            "no model" if headline.get("refusal") else run["state"],
            *figures,
        ]

    runs = terminal.client.items("workbench/runs")
    terminal.print_result(
        runs, format_table("Runs", ["ID", "Name", "State", "Held out", "Apparent"], map(build_row, runs))
    )


@workbench.command("show")
@click.argument("run_ids", metavar="RUN...", nargs=-1, required=True)
@pass_study_terminal
def show_runs(terminal: Terminal, run_ids: tuple[str, ...]) -> None:
    """Print a run's report, or several runs side by side."""
    if len(run_ids) == 1:
        return _print_run(terminal, terminal.client.get(f"workbench/runs/{run_ids[0]}"))
    sections = terminal.client.get("workbench/comparison", run=list(run_ids))
    terminal.print_result(sections, format_sections(sections))


@workbench.command("cancel")
@click.argument("run_id", metavar="RUN")
@pass_study_terminal
def cancel_run(terminal: Terminal, run_id: str) -> None:
    """Stop a run of your own."""
    terminal.print_result(terminal.client.post(f"workbench/runs/{run_id}/cancel"), "The run is cancelled.")


@workbench.command("model")
@click.argument("run_id", metavar="RUN")
@output_option
@pass_study_terminal
def download_model(terminal: Terminal, run_id: str, output: Path) -> None:
    """Download a run's frozen model, for `studyvault predict`."""
    terminal.download_file(f"workbench/runs/{run_id}/model", output)


@workbench.command("draft")
@click.argument("run_id", metavar="RUN")
@click.option("--source", metavar="ID", help="Apply it to these features.  [default: the run's own]")
@pass_study_terminal
def create_draft(terminal: Terminal, run_id: str, source: str | None) -> None:
    """Apply a run's model, and make a draft lock."""
    application = terminal.client.post(f"workbench/runs/{run_id}/apply", {"source": source}, repeat=True)
    terminal.wait_for_job(application["job"], "Applying")
    draft_id = terminal.client.get(f"workbench/applications/{application['id']}")["draft"]
    draft = wait_for_draft_check(terminal, terminal.client.get(f"drafts/{draft_id}"))
    terminal.print_result(
        draft, f"{format_sections(draft['sections'])}\n\nIt passed. To lock it: studyvault lock {draft_id}"
    )


def _print_run(terminal: Terminal, details: Mapping[str, Any]) -> None:
    run = details["run"]
    fallback_text = run["headline"]["refusal"] if run["headline"] else f"The run is {run['state']}."
    terminal.print_result(
        details, format_sections(details["sections"]) if details["sections"] else fallback_text
    )
