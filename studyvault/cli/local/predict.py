"""`studyvault predict`: a frozen model's or a model package's scores for new specimens."""

from bisect import bisect_right
from pathlib import Path

import click

from studyvault.cli.options import (
    INPUT_FILE,
    INPUT_PATH,
    OUTPUT_FILE,
    add_read_options,
    quantity_option,
    samples_sheet_option,
)
from studyvault.errors import Refusal
from studyvault.records.read_options import ReadOptions
lazy from studyvault.cli.local.histories import read_histories
lazy from studyvault.cli.local.package_scores import write_package_scores
lazy from studyvault.cli.local.readings import save_readings, show_readings
lazy from studyvault.discovery import files
lazy from studyvault.discovery.applying import apply
lazy from studyvault.packages.package import is_package
lazy from studyvault.tables import write_csv
lazy from studyvault.tables.formatting import format_list


@click.command("predict")
@click.argument("model", type=INPUT_PATH)
@click.argument("data", type=INPUT_PATH)
@click.option("--id", "id_column", metavar="COL", help="The column of IDs. [default: the first]")
@click.option("--samples", type=INPUT_FILE, help="A table of the specimens to score, with any covariates.")
@click.option("--subject", metavar="COL", help="Whom each specimen came from, for a PEB rule.")
@click.option("--draw-time", metavar="COL", help="Dates or times of serial draws, for a PEB rule.")
@click.option("--out", type=OUTPUT_FILE, help="Write the table to this .csv file instead of printing it.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
@quantity_option
@samples_sheet_option
@add_read_options
def predict_scores(
    model: Path,
    data: Path,
    id_column: str | None,
    samples: Path | None,
    subject: str | None,
    draw_time: str | None,
    out: Path | None,
    as_json: bool,
    quantity: str | None,
    samples_sheet: str | None,
    options: ReadOptions,
) -> None:
    """Score specimens with a model from `studyvault fit`, or with a model package. Nothing is refitted."""

    files.check_output_paths({".csv": out}, [model, data, samples])
    if is_package(model):
        if samples or samples_sheet or quantity or data.is_dir():
            raise Refusal(
                "A model package reads one table that has all its markers, "
                "so DATA must be a file, without --samples, --samples-sheet or --quantity.",
                code="package_needs_table",
            )
        return write_package_scores(model, data, id_column, options, out, as_json=as_json)
    frozen = files.read_model(model)
    is_numeric = {covariate.name: covariate.levels is None for covariate in frozen.covariates}
    loaded, table, readings = files.read_measurements(
        data,
        samples,
        id_column,
        dict.fromkeys([*is_numeric, *filter(None, [subject, draw_time])], "covariate"),
        options,
        samples_sheet=samples_sheet,
        features=[feature.name for feature in frozen.features],
        quantity=quantity or frozen.quantity,
        is_scoring=True,
    )
    show_readings(readings)
    if is_numeric and table is None:
        raise Refusal(
            f"The model needs {format_list(list(is_numeric))}: give them with --samples.",
            code="samples_required",
            covariates=list(is_numeric),
        )
    keys = files.read_ids(table, id_column) if table else None
    covariates = files.read_covariates(table, id_column, is_numeric) if table else None
    histories = read_histories(table, subject, draw_time) if frozen.peb else None
    predictions = apply(
        frozen,
        files.iterate_scoring_inputs(data, loaded, options),
        covariates,
        keys=keys,
        histories=histories,
    )

    failed_count = sum(map(bool, predictions.failed))
    click.echo(f"Scored: {len(predictions.codes) - failed_count:,}. Failed: {failed_count:,}.", err=True)
    scores = predictions.scores.values if predictions.scores else []
    if predictions.calls is not None:
        class_column, classes = (
            "call",
            [None if call is None else "positive" if call else "negative" for call in predictions.calls],
        )
    else:
        groups = [None if score is None else bisect_right(frozen.risk_bounds, score) + 1 for score in scores]
        class_column, classes = "risk_group", [None if group is None else str(group) for group in groups]
    rows = zip(predictions.codes, scores, classes, predictions.failed, strict=True)
    content = write_csv([id_column or "id", "score", class_column, "failed"], rows)
    if out:
        files.write_file(out, content)
        save_readings(out, readings)
    if as_json:
        click.echo(predictions.model_dump_json(indent=2))
    elif not out:
        click.echo(content, nl=False)
