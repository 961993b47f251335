"""The check of a package before its lock is signed. It reads only what the team uploaded or was given."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from studyvault.display.numbers import format_count
from studyvault.errors import BadInput, Problem
from studyvault.packages import predictions as package_predictions
from studyvault.packages.checks import run_with_checks
from studyvault.packages.running import NO_SCORE, MarkerTable, PackageRunner, Run, read_markers
from studyvault.protocol.predictions import read_failures
from studyvault.records.base import Measured
from studyvault.records.drafts import DraftRequest, PredictionColumns
from studyvault.records.model import Predictions
from studyvault.records.release import Sheet
from studyvault.tables import Table
from studyvault.tables.normalization import normalize_text

MIN_TRIAL_ROWS = 5
# The ordinary check of a predictions file, which returns notes for its author.
Parser = Callable[[Table, DraftRequest], tuple[Predictions, list[str]]]


@dataclass(frozen=True)
class PackageCheck:
    predictions: Predictions
    notes: list[str]
    instabilities: list[str]


def check_with_predictions(
    runner: PackageRunner, table: Table, request: DraftRequest, parse: Parser
) -> PackageCheck:
    """Check a package against the team's predictions. If `table` has none, the package's scores are taken."""
    assert request.model is not None
    names = package_predictions.get_marker_names(runner.package, request.model)
    request = request.model_copy(update={"model": request.model.model_copy(update={"markers": names})})
    source_notes = []
    if not has_predictions(table, request.columns):
        # Row numbers stand in for the codes, whose mistakes `parse` reports.
        inputs = MarkerTable.from_measured(
            [f"row {number}" for number in table.row_numbers], read_markers(table, names)
        )
        rows = [row for row, reason in enumerate(read_failures(table, request.columns)) if not reason]
        scores = dict(zip(rows, _require_scores(runner.run(inputs.take_rows(rows))).scores, strict=True))
        outputs = {request.columns.score: [scores.get(row) for row in range(len(table))]}
        table = add_outputs(table, request.columns, names, outputs, NO_SCORE)
        source_notes.append("The file has no predictions, so the scores are the package's.")
    predictions, notes = parse(table, request)
    inputs, rows = package_predictions.get_locked_inputs(predictions, names)
    run, instabilities = run_with_checks(runner, inputs)
    codes = package_predictions.find_unreproduced_codes(predictions, rows, _require_scores(run).scores)
    return PackageCheck(
        predictions.model_copy(update={"reproduced": not (codes or instabilities), "histories": None}),
        [*source_notes, *notes, _describe_reproduction(codes), *_describe_instabilities(instabilities)],
        instabilities,
    )


def check_on_trial_data(
    runner: PackageRunner, table: Table, request: DraftRequest, sheet: Sheet, features: Collection[str]
) -> PackageCheck:
    """Check a model-to-data package on the team's own rows. `features` are those of the shared measurements."""
    assert request.model is not None
    names = package_predictions.get_marker_names(runner.package, request.model)
    model = request.model.model_copy(update={"markers": names})
    available = set(map(normalize_text, [*features, *package_predictions.list_blind_columns(sheet)]))
    violations = {
        f"The site could not give the package “{name}”: no shared set or numeric released column has it.": True
        for name in names
        if normalize_text(name) not in available
    } | {
        f"Try the package on at least {MIN_TRIAL_ROWS} rows.": len(table) < MIN_TRIAL_ROWS,
        "A survival study has no cut-off. Give the bounds of your risk groups instead.": sheet.survival
        and model.cutoff is not None,
        "Risk groups are for survival studies. Give a cut-off instead.": not sheet.survival
        and bool(model.risk_bounds),
    }
    if problems := [Problem(message) for message, is_violated in violations.items() if is_violated]:
        raise BadInput(problems)
    ids = [f"row {number}" for number in table.row_numbers]
    inputs = MarkerTable.from_measured(ids, read_markers(table, names))
    run, instabilities = run_with_checks(runner, inputs)
    scores = [score for score in _require_scores(run).scores if score is not None]
    notes = [
        f"On your trial data the package scored {len(scores):,} of {len(ids):,} rows, from {min(scores):.6g} to "
        f"{max(scores):.6g}. These rows are not scored in the study.",
        *_describe_instabilities(instabilities),
        *_describe_missing_values(runner, inputs),
    ]
    if table.find_column(request.columns.score):
        (expected,) = read_markers(table, [request.columns.score]).values()
        failed = [NO_SCORE if score is None else None for score in expected.values]
        trial = package_predictions.build_placeholder(model, ids).model_copy(
            update={"scores": expected, "failed": failed}
        )
        if differing := package_predictions.find_unreproduced_codes(trial, range(len(ids)), run.scores):
            rows = format_count(len(differing), "row")
            raise BadInput(
                [Problem(f"The package does not give your scores in {rows}, such as {differing[0]}.")]
            )
        notes.append("The package reproduces your scores for the trial data.")
    placeholder = package_predictions.build_placeholder(model, sheet.to_predict)
    return PackageCheck(placeholder, notes, instabilities)


def has_predictions(table: Table, columns: PredictionColumns) -> bool:
    return any(any(table.text(name)) for name in (columns.score, columns.call) if table.find_column(name))


def add_outputs(
    table: Table,
    columns: PredictionColumns,
    marker_names: Sequence[str],
    outputs: Mapping[str, Sequence[float | None]],
    failure_reason: str,
) -> Table:
    """Return a predictions table of `table`'s codes and markers, with a model's `outputs` by column name.

    A row fails if the team marked it so, or else with `failure_reason` if it lacks an output.
    """
    failed = [
        reason or (failure_reason if None in values else None)
        for reason, *values in zip(read_failures(table, columns), *outputs.values(), strict=True)
    ]
    markers: dict[str, Measured] = read_markers(table, marker_names)
    return package_predictions.build_table(
        {
            columns.code: table.text(table.require_column(columns.code)),
            **{name: column.to_cells() for name, column in markers.items()},
            **{
                name: [None if reason else value for value, reason in zip(values, failed, strict=True)]
                for name, values in outputs.items()
            },
            columns.failed: failed,
        }
    )


def _require_scores(run: Run) -> Run:
    if run.error or all(score is None for score in run.scores):
        message = f"The package failed. {run.error or 'It gave no score for any row.'}"
        raise BadInput([Problem(message + f" It printed: {run.log}" * bool(run.log))])
    return run


def _describe_missing_values(runner: PackageRunner, table: MarkerTable) -> list[str]:
    """Try one blank value of each marker, since the team cannot see whether the validation data have any."""
    names = list(table.markers)
    markers = {
        name: [*values, *(None if blanked == name else values[0] for blanked in names[:100])]
        for name, values in table.markers.items()
    }
    ids = [*table.ids, *(f"blank {index}" for index in range(len(names[:100])))]
    if not runner.run(MarkerTable(ids, markers)).error or not runner.remaining_seconds:
        return []
    return [
        "The package FAILS when a marker's value is blank. One blank in the validation data would then fail "
        "every specimen. Give such a row a blank score instead."
    ]


def _describe_reproduction(codes: Sequence[str]) -> str:
    if not codes:
        return "The package reproduces every prediction from the marker values."
    return (
        f"The package does NOT reproduce the predictions for {format_count(len(codes), 'code')}, such as "
        f"{', '.join(codes[:3])}. If you lock this, the report will say so."
    )


def _describe_instabilities(instabilities: Sequence[str]) -> list[str]:
    return [
        f"The model is NOT frozen. {text} If you lock this, the report will say so." for text in instabilities
    ] or ["The model is frozen: it gives the same scores twice, in another order, and on a subset."]
