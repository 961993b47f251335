"""`studyvault scan`: bias scans with no server."""

import json
from pathlib import Path
from typing import Any, get_args

import click

from studyvault.cli.options import (
    INPUT_FILE,
    INPUT_PATH,
    OUTPUT_FILE,
    add_read_options,
    include_option,
    quantity_option,
    samples_sheet_option,
)
from studyvault.errors import Refusal
from studyvault.records.plan_fields import AssayType
from studyvault.records.read_options import ReadOptions
from studyvault.scans.settings import MAX_PICTURES, QualityMask, Range, Region, ScanSettings
lazy from studyvault.cli.local.readings import describe_readings, dump_readings, name_flags, show_readings
lazy from studyvault.cli.local.reports import write_html_report
lazy from studyvault.display import text
lazy from studyvault.loading.sheets import SheetColumns
lazy from studyvault.scans.describing import describe
lazy from studyvault.scans.loading import load_scan_inputs
lazy from studyvault.scans.regions import select_region
lazy from studyvault.scans.report import ScanReport
lazy from studyvault.scans.scanning import run_scan
lazy from studyvault.scans.summary import ScanSummary


class RangeType(click.ParamType):
    name = "LOW:HIGH"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Range:
        try:
            low, high = (float(end) if end else None for end in value.split(":"))
            return Range(low=low, high=high)
        except ValueError:
            self.fail(f"{value!r} is not a rising range such as 410:470, :500 or 2000:", param, ctx)


FRACTION = click.FloatRange(0, 1, min_open=True)


@click.command("scan")
@click.argument("data", type=INPUT_PATH)
@click.option("--outcome", required=True, metavar="COL", help="The column of outcomes.")
@click.option("--case", required=True, multiple=True, metavar="VALUE", help="A value that means case.")
@click.option("--control", multiple=True, metavar="VALUE", help="A value that means control.")
@click.option("--other", multiple=True, metavar="VALUE", help="An outcome whose rows are left out.")
@click.option("--id", required=True, metavar="COL", help="The column that names each specimen.")
@click.option(
    "--samples", type=INPUT_FILE, help="A table with the named columns, when DATA does not have them."
)
@click.option("--subject", metavar="COL", help="The column that tells which specimens are one person's.")
@click.option("--batch", metavar="COL", help="The column of batches.")
@click.option("--run-order", metavar="COL", help="The number or time of each specimen's measurement.")
@click.option(
    "--covariate", "covariates", multiple=True, metavar="COL", help="Should not follow the outcome."
)
@click.option(
    "--time", metavar="COL", help="The follow-up time, in a survival study. A case is then an event."
)
@click.option("--exclude", multiple=True, metavar="COL", help="A column of numbers that is not a feature.")
@include_option
@quantity_option
@samples_sheet_option
@click.option("--split", metavar="COL", help="Fit the benchmark rules on the rows that this column marks.")
@click.option("--train", default="train", show_default=True, metavar="VALUE", help="The mark in --split.")
@click.option(
    "--assay-type",
    type=click.Choice(get_args(AssayType)),
    help="In protein_spectra (MALDI or SELDI), m/z below 500 is implausible.",
)
@click.option("--implausible", type=RangeType(), multiple=True, help="An m/z range with no biology.")
@click.option(
    "--blank", multiple=True, metavar="NAME", help="Features with no biology; * and ? are wildcards."
)
@click.option("--no-default-range", is_flag=True, help="Do not treat m/z below 500 as implausible.")
@click.option("--keep-mz", type=RangeType(), help="Scan only this m/z range.")
@click.option("--keep-time", type=RangeType(), help="Scan only this range of retention times.")
@click.option(
    "--keep-steadiest", type=FRACTION, default=1.0, help="Scan only this share, by residual variance."
)
@click.option("--keep-strongest", type=FRACTION, default=1.0, help="Scan only this share, by mean.")
@click.option("--view", type=RangeType(), multiple=True, help="Also draw the mean spectra of this m/z range.")
@click.option("--pair", nargs=2, multiple=True, metavar="A B", help="Also plot these two features.")
@click.option("--permutations", type=click.IntRange(99, 1_000_000), default=10_000, show_default=True)
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@click.option("--report", type=OUTPUT_FILE, help="Write a self-contained HTML file.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
@add_read_options
def scan_for_bias(
    data: Path, samples: Path | None, report: Path | None, as_json: bool, options: ReadOptions, **params: Any
) -> None:
    """Look for signs that a difference between cases and controls is an artefact.

    DATA is a table of features, an LC-MS peak table, or a folder or archive of spectra.
    """

    if report and report.suffix.lower() not in (".html", ".htm"):
        raise Refusal("The report is a web page, so its name must end in .html.", code="report_not_html")
    if report and not report.parent.is_dir():
        raise Refusal(
            f"The report cannot be written: there is no folder {report.parent}.",
            code="directory_missing",
            path=report.parent,
        )
    settings = _pop_scan_settings(params)
    specimens, measurements, readings = load_scan_inputs(data, samples, SheetColumns(**params), options)
    show_readings(readings)
    for region in settings.implausible:
        if not select_region(measurements, region).any():
            raise Refusal(
                f"No feature lies in the implausible region: {region}.",
                code="region_empty",
                region=str(region),
            )
    result = run_scan(specimens, measurements, settings)
    result = result.model_copy(update={"unchecked": list(map(name_flags, result.unchecked))})
    if report:
        write_html_report(
            report, f"Bias scan of {data.resolve().name}", [*describe(result), *describe_readings(readings)]
        )
    click.echo(
        json.dumps(_build_json_document(result, dump_readings(readings)), indent=2)
        if as_json
        else text.render(describe(result))
    )


def _pop_scan_settings(params: dict[str, Any]) -> ScanSettings:
    """Remove the scan settings from `params`, leaving only the options that name columns."""
    ranges, blanks, views, pairs = (
        list(params.pop(name)) for name in ("implausible", "blank", "view", "pair")
    )
    if max(len(views), len(pairs)) > MAX_PICTURES:
        raise Refusal(
            f"--view and --pair can each be given at most {MAX_PICTURES} times.",
            code="too_many_plots",
            limit=MAX_PICTURES,
        )
    return ScanSettings(
        implausible=[Region(mz=mz_range) for mz_range in ranges] + [Region(features=blanks)] * bool(blanks),
        default_range=not params.pop("no_default_range"),
        assay_type=params.pop("assay_type"),
        mask=QualityMask(
            within=Region(mz=params.pop("keep_mz"), retention_time=params.pop("keep_time")),
            lowest_variance=params.pop("keep_steadiest"),
            highest_mean=params.pop("keep_strongest"),
        ),
        permutations=params.pop("permutations"),
        seed=params.pop("seed"),
        views=views,
        pairs=pairs,
    )


def _build_json_document(report: ScanReport, readings: list[dict[str, Any]]) -> dict[str, Any]:
    document = report.model_dump(mode="json", exclude={"pictures"})
    document["notes"] = [note for reading in readings for note in reading["notes"]] + report.notes
    document["readings"] = readings
    for finding, fields in zip(report.findings, document["findings"], strict=True):
        fields["message"] = finding.message
    return {"summary": ScanSummary.from_report(report).headline} | document.pop("scan") | document
