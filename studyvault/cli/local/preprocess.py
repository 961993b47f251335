"""`studyvault preprocess`: from raw spectra to a table of peak areas."""

import json
from dataclasses import asdict, replace
from pathlib import Path

import click

from studyvault.cli.options import INPUT_FILE, INPUT_PATH, OUTPUT_FILE, add_read_options, samples_sheet_option
from studyvault.cli.recipe_options import RECIPE_FIELDS, add_recipe_options
from studyvault.discovery.recipe import SPECTRA, Recipe
from studyvault.errors import BadInput, Problem, Refusal
from studyvault.records.read_options import ReadOptions
lazy from studyvault.cli.local.readings import save_readings, show_readings
lazy from studyvault.discovery import features, files
lazy from studyvault.discovery.presenters import measurements
lazy from studyvault.discovery.presenters.preprocessing import describe_stages
lazy from studyvault.display import Section, html, text
lazy from studyvault.loading.sheets import build_roles
lazy from studyvault.records.measurements import Measurements
lazy from studyvault.tables import Table, write_csv

# Variance components are reported for this many of the strongest peaks.
VARIANCE_PEAK_COUNT = 10


@click.command("preprocess")
@click.argument("data", type=INPUT_PATH)
@click.option("--out", required=True, type=OUTPUT_FILE, help="Write the peak areas to this .csv file.")
@click.option("--id", "id_column", metavar="COL", help="The column of IDs. [default: the first]")
@click.option("--samples", type=INPUT_FILE, help="A table of the spectra to read.")
@click.option(
    "--specimen", metavar="COL", help="Spectra with one value here are replicates, and are averaged."
)
@click.option("--run", metavar="COL", help="The day or run of each spectrum, for the variance components.")
@click.option("--exclude", multiple=True, metavar="COL", help="A column of numbers that is not an m/z.")
@click.option(
    "--using", type=INPUT_FILE, help="Apply this model's frozen preprocessing instead of fitting one."
)
@click.option("--report", type=OUTPUT_FILE, help="Write a report to this .html file.")
@click.option("--show", multiple=True, metavar="ID", help="Draw each stage of these spectra in the report.")
@click.option("--view", nargs=2, type=float, metavar="LOW HIGH", help="Draw only this range of m/z.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
@add_recipe_options(name for name, field in RECIPE_FIELDS.items() if field["section"] == SPECTRA)
@samples_sheet_option
@add_read_options
def preprocess_spectra(
    data: Path,
    out: Path,
    id_column: str | None,
    samples: Path | None,
    specimen: str | None,
    run: str | None,
    exclude: tuple[str, ...],
    using: Path | None,
    report: Path | None,
    show: tuple[str, ...],
    view: tuple[float, float] | None,
    as_json: bool,
    samples_sheet: str | None,
    recipe: Recipe,
    options: ReadOptions,
) -> None:
    """Calibrate, denoise and normalise spectra, and measure their common peaks.

    DATA is a folder or archive of spectra, or a table with one row a spectrum and one column an m/z.
    """

    files.check_output_paths({".csv": out, ".html": report}, [data, samples, using])
    if (show or view) and not report:
        raise Refusal("--show and --view draw in the report, so they need --report.", code="report_required")
    frozen = files.read_model(using).preprocessing if using else None
    if using and (frozen is None or recipe != Recipe()):
        raise Refusal(
            "--using needs a model of peak areas, and takes every setting from it.",
            code="preprocessing_not_reusable",
        )
    roles = build_roles(unused=exclude, subject=specimen, batch=run)
    loaded, table, readings = files.read_measurements(
        data, samples, id_column, roles, options, samples_sheet=samples_sheet
    )
    show_readings(readings)
    spectra = _assign_specimens_and_runs(loaded.measurements, table, id_column, specimen, run)
    preprocessing, peaks = (
        (frozen, features.compute_peak_areas(frozen, spectra))
        if frozen
        else features.fit_peaks(recipe, spectra)
    )

    keys = list(dict.fromkeys(spectra.keys))
    failed = peaks.get_failed_specimens(files.read_ids(table, id_column) if table and not specimen else keys)
    usable_keys = [key for key in keys if key not in failed]
    areas, summary = peaks.compute_means(usable_keys), features.summarise_spectra(peaks, preprocessing)
    replicates = (
        peaks.compute_variance_components((-areas.sum(axis=0)).argsort()[:VARIANCE_PEAK_COUNT].tolist())
        if usable_keys
        else {}
    )
    blocks = [*measurements.describe_spectra(summary), *measurements.describe_variance_components(replicates)]
    sections = [
        Section(title="Preprocessing", blocks=[*blocks, *measurements.describe_failed_specimens(failed)])
    ]
    if report:
        low, high = view or (None, None)
        for key in show or keys[:1]:
            sections += describe_stages(preprocessing, spectra, key, low=low, high=high)
        files.write_file(report, html.render(f"Preprocessing of {data.resolve().name}", sections).encode())
    rows = ([key, *row] for key, row in zip(usable_keys, areas.tolist(), strict=True))
    files.write_file(out, write_csv([specimen or id_column or "id", *peaks.table.features], rows))
    save_readings(out, readings)
    extra_fields = {
        "failed": failed,
        "replicates": {name: asdict(components) for name, components in replicates.items()},
    }
    click.echo(
        json.dumps(summary.model_dump() | extra_fields, indent=2) if as_json else text.render(sections[:1])
    )


def _assign_specimens_and_runs(
    spectra: Measurements,
    table: Table | None,
    id_column: str | None,
    specimen: str | None,
    run: str | None,
) -> Measurements:
    if not (specimen or run):
        return spectra
    if table is None:
        raise Refusal(
            "--specimen and --run name columns of a table: give it with --samples.", code="samples_required"
        )
    ids = table.text(id_column or table.columns[0])

    def read_column(name: str) -> list[str]:
        cells = table.text(name)
        if blank_rows := [row for row, cell in zip(table.row_numbers, cells, strict=True) if not cell]:
            raise BadInput(Problem("the cell is blank", row, name) for row in blank_rows)
        by_id = dict(zip(ids, cells, strict=True))
        return [by_id[key] for key in spectra.keys]

    keys = read_column(specimen) if specimen else spectra.keys
    return replace(spectra, keys=keys, runs=read_column(run) if run else [], replicates=[])
