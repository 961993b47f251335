"""`studyvault evaluate`: a study's accuracy analysis, for any table."""

import json
import re
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import click

from studyvault.cli.local.outcomes import resolve_outcome_options
from studyvault.cli.options import CommandFunction, add_read_options
from studyvault.errors import Refusal
from studyvault.records.manifest import TimeUnit
from studyvault.records.plan import Plan
from studyvault.records.read_options import ReadOptions
from studyvault.records.reading import ColumnRole
lazy from studyvault.cli.local.evaluate_json import build_json_document
lazy from studyvault.cli.local.readings import describe_readings, dump_readings
lazy from studyvault.cli.local.reports import write_html_report
lazy from studyvault.display import text
lazy from studyvault.evaluation import describe
lazy from studyvault.evaluation.table_scoring import ColumnMapping, score_table
lazy from studyvault.loading.roles import build_sheet_reading
lazy from studyvault.loading.sheets import build_roles
lazy from studyvault.tables import read_table
lazy from studyvault.tables.missing_outcomes import drop_missing_outcomes

# Plan field -> flag. An empty string means that the flag is derived from the field's name.
PLAN_FLAGS = {
    "target_specificity": "--specificity",
    "measures": "--measure",
    "time_windows": "--window",
    "primary_control_group": "--primary-group",
    "risk_thresholds": "--risk-threshold",
} | dict.fromkeys(
    [
        "primary_measure",
        "primary_auc",
        "interpolate",
        "partial_auc_from",
        "partial_auc_to",
        "level",
        "auc_interval",
        "resamples",
        "alternative",
        "multiplicity",
        "alpha",
        "minimum_auc",
        "minimum_sensitivity_at_specificity",
        "minimum_sensitivity",
        "minimum_specificity",
        "success_level",
        "failure_limit",
        "detection_limits",
        "adjustment",
        "prevalence",
        "calibration",
        "sensitivity_by_time",
        "primary_c",
        "horizon",
        "absolute_risk",
        "minimum_c",
    ],
    "",
)
BINARY_ONLY_OPTIONS = (
    "outcome",
    "other",
    "subtype",
    "primary_subtype",
    "true_origin",
    "cutoff",
    "call",
    "days",
    "group",
    "adjust_for",
    "matched_set",
    "draw_time",
    "peb",
)
NUMBER_PATTERN = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?"


def _add_plan_options(command: CommandFunction) -> CommandFunction:
    for name, flag in reversed(PLAN_FLAGS.items()):
        field = Plan.model_fields[name]
        value_type: Any = field.annotation
        is_list = get_origin(value_type) is list
        if get_origin(value_type) not in (None, Literal):
            value_type = get_args(value_type)[0]
        default = ", ".join(map(str, field.default)) if is_list else field.default
        click.option(
            flag or f"--{name.replace('_', '-')}",
            name,
            type=click.Choice(get_args(value_type)) if get_origin(value_type) is Literal else value_type,
            multiple=is_list,
            is_flag=value_type is bool,
            # Its one accepted value is the default.
            hidden=name == "detection_limits",
            help=f"{field.title}. {field.description}" + (f"  [default: {default}]" if default else ""),
        )(command)
    return command


def _parse_thresholds(
    _: click.Context, __: click.Parameter, rules: tuple[str, ...]
) -> list[tuple[str, str, float]]:
    matches = [re.fullmatch(rf"(.+?)\s*(>=|<=|>|<)\s*({NUMBER_PATTERN})", rule.strip()) for rule in rules]
    if not all(matches):
        raise click.BadParameter("write a column, an operator and a number, in quotes, such as 'CA125>=35'")
    return [(match[1], match[2], float(match[3])) for match in matches if match]


def _parse_subgroups(
    _: click.Context, __: click.Parameter, names: tuple[str, ...]
) -> list[tuple[str, float | None]]:
    matches = [(name, re.fullmatch(rf"(.+?)\s*>=\s*({NUMBER_PATTERN})", name)) for name in names]
    return [(match[1], float(match[2])) if match else (name, None) for name, match in matches]


@click.command("evaluate")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--outcome", metavar="COL", help="The column that tells cases from controls.")
@click.option("--case", multiple=True, metavar="VALUE", help="An outcome that means case, or the event.")
@click.option("--time", metavar="COL", help="Follow-up time, for a survival outcome. Needs --event.")
@click.option(
    "--event", metavar="COL", help="1 for the event and 0 for censored, unless --case names the event."
)
@click.option(
    "--competing", multiple=True, metavar="VALUE", help="A value of --event that is a competing event."
)
@click.option("--entry", metavar="COL", help="Time of delayed entry, on the clock of --time.")
@click.option("--time-unit", type=click.Choice(get_args(TimeUnit)), help="For labels.")
@click.option(
    "--bound",
    multiple=True,
    metavar="RULE",
    callback=_parse_thresholds,
    help="Parts two risk groups: 'nodes>=4'.",
)
@click.option(
    "--control", multiple=True, metavar="VALUE", help="Needed if there is more than one other outcome."
)
@click.option("--other", multiple=True, metavar="VALUE", help="An outcome to report apart, such as benign.")
@click.option("--score", multiple=True, metavar="COL", help="A marker or a model's score. Higher means case.")
@click.option("--lower", multiple=True, metavar="COL", help="A score in which lower means case.")
@click.option(
    "--risk",
    multiple=True,
    metavar="COL",
    help="A score that is a risk in the population, or by the --horizon.",
)
@click.option(
    "--cutoff",
    multiple=True,
    metavar="RULE",
    callback=_parse_thresholds,
    help="A score's calls: 'CA125>=35'.",
)
@click.option(
    "--call",
    multiple=True,
    metavar="RULE",
    callback=_parse_thresholds,
    help="A model of calls only: 'HE4>=140'.",
)
@click.option("--comparator", metavar="COL", help="The score that each of the others is tested against.")
@click.option("--id", metavar="COL", help="Specimen IDs, which are checked for blanks and repeats.")
@click.option("--subject", metavar="COL", help="Whom each specimen came from, where subjects repeat.")
@click.option("--draw-time", metavar="COL", help="Dates or times of serial draws. Needs --subject.")
@click.option(
    "--peb",
    multiple=True,
    metavar="COL",
    help="A marker for the parametric empirical Bayes rule. The first is the default comparator.",
)
@click.option("--matched-set", metavar="COL", help="The set of a case and its matched controls.")
@click.option("--days", metavar="COL", help="Days from draw to diagnosis, for time windows.")
@click.option("--group", metavar="COL", help="Control groups. The largest is primary, unless one is named.")
@click.option(
    "--subgroup",
    multiple=True,
    metavar="COL",
    callback=_parse_subgroups,
    help="A column, or a split: 'Age>=65'.",
)
@click.option(
    "--subtype",
    multiple=True,
    metavar="COL",
    help="A subtype of the cases, such as stage. The first two are crossed.",
)
@click.option(
    "--primary-subtype",
    multiple=True,
    metavar="LEVEL",
    help="A level of the first --subtype whose cases are primary.",
)
@click.option("--true-origin", metavar="COL", help="Each case's tissue of origin, to score a predicted one.")
@click.option(
    "--origin",
    metavar="COL",
    default="origin",
    show_default=True,
    help="The predicted class, or the prefix of COL:CLASS probabilities.",
)
@click.option("--weight", metavar="COL", help="Sampling weights: the inverse of each inclusion probability.")
@click.option("--adjust-for", multiple=True, metavar="COL", help="A column on which controls were matched.")
@_add_plan_options
@click.option("--seed", type=click.IntRange(min=0), default=1, show_default=True, help="For resampling.")
@add_read_options
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document in place of the tables.")
@click.option(
    "--report", type=click.Path(path_type=Path), metavar="FILE.html", help="Also write a report with plots."
)
def evaluate_markers(
    file: Path, options: ReadOptions, seed: int, as_json: bool, report: Path | None, **params: Any
) -> None:
    """Measure and compare the accuracy of the markers in FILE. Options that name a list may repeat."""

    plan_values = {name: params.pop(name) for name in PLAN_FLAGS}
    settings = {
        name: value for name, value in plan_values.items() if value not in (None, ()) and value is not False
    }
    if "measures" in settings:
        primary = settings.get("primary_measure", Plan().primary_measure)
        settings["measures"] = list(dict.fromkeys([primary, *settings["measures"]]))
    event = params.pop("event")
    params = resolve_outcome_options(params, params["time"], event, binary_only=BINARY_ONLY_OPTIONS)
    if not event and any(params[name] for name in ("bound", "time_unit", "competing", "entry")):
        raise Refusal(
            "--bound, --time-unit, --competing and --entry are for survival, with --time and --event.",
            code="survival_only_option",
        )
    params["comparator"] = params["comparator"] or next(iter(params["peb"]), None)
    mapping = ColumnMapping(**params)
    if not (mapping.score or mapping.call or mapping.peb):
        raise Refusal(
            "Name at least one column with --score, or one rule with --call.", code="no_score_column"
        )
    if settings.get("alternative") == "greater" and not mapping.comparator:
        raise Refusal(
            "A one-sided test needs a --comparator, to say which side is expected to lose.",
            code="comparator_required",
        )
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise Refusal("The report is HTML, so its name must end in .html.", code="report_not_html")

    full_table = read_table(file, options=options, expect=[mapping.outcome, *mapping.score])
    labels = [*mapping.case, *mapping.control, *mapping.other, *mapping.competing]
    table = drop_missing_outcomes(full_table, mapping.outcome, mapping.time, labels)
    results = score_table(table, mapping, settings, seed)
    reading = build_sheet_reading(table, file.name, _build_column_roles(mapping), uses_design=False)
    readings = [reading.model_copy(update={"rows_without_outcome": len(full_table) - len(table)})]
    if report or not as_json:
        sections = describe(results, in_study=False)
        sections += describe_readings(readings)
    if report:
        write_html_report(report, f"Accuracy in {file.name}", sections)
    click.echo(
        json.dumps(
            build_json_document(results) | {"readings": dump_readings(readings)}, indent=2, allow_nan=False
        )
        if as_json
        else text.render(sections)
    )


def _build_column_roles(mapping: ColumnMapping) -> dict[str, ColumnRole]:
    covariates = [*(name for name, _ in mapping.subgroup), *mapping.adjust_for, mapping.days, mapping.group]
    covariates += [*mapping.subtype, mapping.true_origin, mapping.weight, mapping.entry, mapping.draw_time]
    features = [*mapping.score, *(name for name, _, _ in mapping.call), mapping.comparator, *mapping.peb]
    return build_roles(
        covariate=list(filter(None, covariates)),
        feature=list(filter(None, features)),
        matched_set=mapping.matched_set,
        subject=mapping.subject,
        id=mapping.id,
        time=mapping.time,
        outcome=mapping.outcome,
    )
