"""`studyvault fit`: fits and freezes a model, and estimates its accuracy, with no server."""

from pathlib import Path
from typing import Any

import click
from pydantic_core import to_json

from studyvault.cli.local.outcomes import resolve_outcome_options
from studyvault.cli.options import (
    INPUT_FILE,
    INPUT_PATH,
    OUTPUT_FILE,
    add_read_options,
    include_option,
    quantity_option,
    samples_sheet_option,
)
from studyvault.cli.recipe_options import RECIPE_FIELDS, add_recipe_options
from studyvault.discovery.recipe import Recipe
from studyvault.errors import Refusal
from studyvault.records.option_names import replace_labels_with_flags
from studyvault.records.read_options import ReadOptions
lazy from studyvault.cli.local.histories import read_histories
lazy from studyvault.cli.local.readings import describe_readings, dump_readings, save_readings, show_readings
lazy from studyvault.discovery import files, fitting, serial, survival
lazy from studyvault.discovery.frozen_model import FrozenModel
lazy from studyvault.discovery.presenters.runs import describe_run
lazy from studyvault.discovery.report import AnyReport
lazy from studyvault.display import html, text
lazy from studyvault.loading.samples import SampleFiles
lazy from studyvault.loading.sheets import SheetColumns
lazy from studyvault.scans.loading import read_scan_inputs
lazy from studyvault.tables.spectra.files import contains_spectra


@click.command("fit")
@click.argument("data", type=INPUT_PATH)
@click.option("--out", required=True, type=OUTPUT_FILE, help="Write the frozen model to this .json file.")
@click.option("--outcome", metavar="COL", help="The column of outcomes.")
@click.option("--case", multiple=True, metavar="VALUE", help="A value that means case, or the event.")
@click.option("--time", metavar="COL", help="Follow-up time, for a survival outcome. Needs --event.")
@click.option(
    "--event", metavar="COL", help="1 for the event and 0 for censored, unless --case names the event."
)
@click.option("--control", multiple=True, metavar="VALUE", help="A value that means control.")
@click.option("--other", multiple=True, metavar="VALUE", help="An outcome whose rows are left out.")
@click.option("--id", required=True, metavar="COL", help="The column that names each specimen.")
@click.option(
    "--samples", type=INPUT_FILE, help="A table with the named columns, when DATA does not have them."
)
@click.option("--subject", metavar="COL", help="One person's specimens are held out together.")
@click.option("--draw-time", metavar="COL", help="Dates or times of serial draws, for --model peb.")
@click.option("--matched-set", metavar="COL", help="A case and its matched controls are held out together.")
@click.option("--batch", metavar="COL", help="Also hold out each of these batches in turn.")
@click.option("--exclude", multiple=True, metavar="COL", help="A column of numbers that is not a feature.")
@include_option
@quantity_option
@samples_sheet_option
@click.option("--split", metavar="COL", help="Train only on the rows that this column marks.")
@click.option("--train", default="train", show_default=True, metavar="VALUE", help="The mark in --split.")
@click.option("--seed", type=click.IntRange(0, 2**53), default=0, show_default=True)
@click.option("--report", type=OUTPUT_FILE, help="Write the report, with its charts, to this .html file.")
@click.option("--json", "as_json", is_flag=True, help="Print the report as one JSON document.")
@add_recipe_options(RECIPE_FIELDS)
@add_read_options
def fit_model(
    data: Path,
    out: Path,
    samples: Path | None,
    time: str | None,
    event: str | None,
    matched_set: str | None,
    draw_time: str | None,
    seed: int,
    report: Path | None,
    as_json: bool,
    recipe: Recipe,
    options: ReadOptions,
    **column_options: Any,
) -> None:
    """Build a model, estimate its accuracy honestly, and freeze it.

    DATA is a table of features, an LC-MS peak table, or a folder or archive of spectra.
    """

    files.check_output_paths({".json": out, ".html": report}, [data, samples])
    binary_only = ("outcome", "other", "batch")
    columns = SheetColumns(
        **resolve_outcome_options(column_options, time, event, binary_only=binary_only),
        time=time,
        matched_set=matched_set,
        covariates=[*recipe.covariates, *filter(None, [draw_time])],
    )
    if not samples and (time or matched_set or recipe.covariates) and contains_spectra(data):
        raise Refusal(
            "The follow-up, covariates and matched sets of spectra must come from a table: give it with --samples.",
            code="samples_required",
        )
    sample_files = SampleFiles(data, samples, columns, options)
    table, covariates = sample_files.table, None
    matched_sets = files.read_matched_sets(table, columns.id, matched_set) if matched_set else None
    if recipe.covariates:
        if {table.require_column(name) for name in (columns.outcome, time) if name} & set(
            map(table.require_column, recipe.covariates)
        ):
            raise Refusal("The outcome cannot be a covariate.", code="outcome_is_covariate")
        is_numeric = {name: table.is_numeric(name) for name in recipe.covariates}
        covariates = files.read_covariates(table, columns.id, is_numeric)
    frozen: FrozenModel | None
    run: AnyReport
    if time:
        measurements, follow_up, subjects, readings = files.read_survival_data(sample_files, time)
        show_readings(readings)
        frozen, run = survival.fit_survival(
            recipe,
            measurements,
            covariates,
            follow_up,
            subjects,
            seed,
            matched_sets=matched_sets,
            consume=True,
        )
    else:
        specimens, measurements, readings = read_scan_inputs(sample_files)
        show_readings(readings)
        rows = zip(
            specimens.ids, specimens.outcomes, specimens.training or [True] * len(specimens.ids), strict=True
        )
        outcomes = {key: outcome for key, outcome, training in rows if training and outcome is not None}
        subjects = dict(zip(specimens.ids, specimens.subjects, strict=True)) if specimens.subjects else None
        batches = dict(zip(specimens.ids, specimens.batch, strict=True)) if specimens.batch else None
        if recipe.model == "peb":
            ids, histories = (
                files.read_ids(table, columns.id),
                read_histories(table, columns.subject, draw_time),
            )
            frozen, run = serial.fit_serial(
                recipe, measurements, outcomes, ids, histories, seed, matched_sets=matched_sets
            )
        else:
            frozen, run = fitting.fit(
                recipe,
                measurements,
                covariates,
                outcomes,
                subjects,
                batches,
                seed,
                matched_sets=matched_sets,
                consume=True,
            )

    run = run.model_copy(update={"warnings": list(map(replace_labels_with_flags, run.warnings))})
    if frozen:
        frozen = frozen.model_copy(update={"quantity": columns.quantity and readings[0].quantity})
        files.write_file(out, frozen.model_dump_json().encode())
        save_readings(out, readings)
    if report:
        files.write_file(
            report,
            html.render(
                f"Model fitted to {data.resolve().name}", [*describe_run(run), *describe_readings(readings)]
            ).encode(),
        )
    document = run.model_dump(mode="json") | {"readings": dump_readings(readings)}
    click.echo(
        to_json(document, indent=2, inf_nan_mode="null") if as_json else text.render(describe_run(run)[:-1])
    )
    if not frozen:
        # A non-zero exit status stops a script from using an older model at the same path.
        raise Refusal(
            f"No model: no feature passed the screen, so {out.name} was not written.",
            code="no_model",
            path=out,
        )
