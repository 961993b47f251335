"""Validates a team's predictions against its own release. No outcome is read, so checks are unlimited."""

from math import isnan

from studyvault.display.numbers import format_count, format_exact
from studyvault.errors import BadInput, Problem
from studyvault.evaluation.risk_groups import assign_risk_groups, format_group_labels
from studyvault.protocol.calls import apply_cutoff, list_unreproduced_codes
from studyvault.protocol.codes import CodeMatcher
from studyvault.protocol.formula import Formula
from studyvault.protocol.prediction_columns import check_declared_outputs, check_score_scale
from studyvault.records.base import Measured
from studyvault.records.drafts import PredictionColumns
from studyvault.records.model import Model, Predictions
from studyvault.records.release import Sheet
from studyvault.tables import Table

_POSITIVE = ("1", "1.0", "positive", "pos", "true", "yes", "case", "+")
_NEGATIVE = ("0", "0.0", "negative", "neg", "false", "no", "control", "-")
_CALLS = dict.fromkeys(_POSITIVE, True) | dict.fromkeys(_NEGATIVE, False)
_BLANK = ("", "na", "n/a", "nan", "#n/a", "null", "none")
NOT_PREDICTED = "in the training part"


def read_predictions(table: Table, names: PredictionColumns, model: Model, sheet: Sheet) -> Predictions:
    """Return the predictions in code order. Raises BadInput with every problem in `table`."""
    problems: list[Problem] = []
    code_column = table.require_column(names.code)
    score_column, call_column = (_find_nonblank_column(table, name) for name in (names.score, names.call))
    if sheet.survival:
        problems += _check_survival_columns(model, names, score_column, call_column)
        call_column = None
    elif model.risk_bounds:
        problems.append(Problem("Risk groups are for survival studies. Give a cut-off instead."))
    elif not score_column and not call_column:
        problems.append(
            Problem(f"The file needs values in a “{names.score}” column, a “{names.call}” column, or both.")
        )
    problems += check_declared_outputs(
        table, names, model, sheet, has_scores=bool(score_column), has_calls=bool(call_column)
    )

    if model.formula and not sheet.histories and Formula(model.formula).uses_history:
        problems.append(Problem("The formula uses earlier draws, but this release has no series."))
    codes = _read_codes(table, code_column, sheet, problems)
    scores = table.numbers(score_column, problems) if score_column else None
    calls = _read_calls(table, call_column, problems) if call_column else None
    if score_column and scores:
        problems += check_score_scale(table, score_column, model, scores, calls)
    failed = read_failures(table, names)
    implied_calls = (
        apply_cutoff(scores, model.operator, model.cutoff) if scores and model.cutoff is not None else None
    )
    used_columns = {table.find_column(name) for name in (names.code, names.score, names.call, names.failed)}
    markers = _read_markers(table, model, sheet, used_columns, problems)

    required_codes, unreadable_cells = (
        set(sheet.to_predict),
        {(problem.row, problem.column) for problem in problems},
    )
    cells = scores.to_cells() if scores else []
    groups = assign_risk_groups(scores, model.risk_bounds, model.direction) if scores else None
    training_indices = set()
    for index, row in enumerate(table.row_numbers):
        if codes[index] not in required_codes:
            if cells and cells[index] is not None and not failed[index]:
                training_indices.add(index)
            failed[index] = NOT_PREDICTED
            continue
        submitted_values = {
            column: values[index]
            for column, values in ((score_column, cells), (call_column, calls))
            if values
        }
        for column, value in submitted_values.items():
            if failed[index] and value is not None:
                problems.append(Problem("The assay is marked as failed, so this must be blank.", row, column))
            elif not failed[index] and value is None and (row, column) not in unreadable_cells:
                message = (
                    f"There is no value. If the assay failed, give the reason in a “{names.failed}” column."
                )
                problems.append(Problem(message, row, column))
        if groups is not None and cells[index] is not None and isnan(groups[index]):
            problems.append(
                Problem(f"A score of {cells[index]} could be in more than one risk group.", row, score_column)
            )
        if implied_calls and not failed[index] and cells[index] is not None:
            conflict = _describe_cutoff_conflict(
                model, cells[index], implied_calls[index], calls[index] if calls else None, bool(calls)
            )
            problems += [Problem(conflict, row, call_column or score_column)] if conflict else []
    if problems:
        # Problems without a row come last: a missing code usually follows from a mistyped one.
        raise BadInput(sorted(problems, key=lambda problem: (problem.row is None, problem.row or 0)))

    order = sorted(range(len(codes)), key=codes.__getitem__)
    scored_indices = [None if failed[index] else index for index in order]
    calls = calls or implied_calls
    sheet_rows = {code: row for row, code in enumerate(sheet.codes)}
    predictions = Predictions(
        model=model.model_copy(update={"markers": _resolve_marker_names(table, model) or list(markers)}),
        codes=[codes[index] for index in order],
        scores=scores.take(scored_indices) if scores else None,
        calls=[None if index is None else calls[index] for index in scored_indices] if calls else None,
        failed=[failed[index] for index in order],
        markers={name: values.take(order) for name, values in markers.items()},
        training_scores=scores.take([i if i in training_indices else None for i in order])
        if scores and training_indices
        else None,
        histories=sheet.histories and sheet.histories.take([sheet_rows[codes[index]] for index in order]),
    )
    return (
        predictions.model_copy(update={"reproduced": not list_unreproduced_codes(predictions)})
        if model.formula
        else predictions
    )


def read_failures(table: Table, names: PredictionColumns) -> list[str | None]:
    """Return the reason for each row whose assay failed, and None for any other."""
    reasons = table.text(names.failed) if table.find_column(names.failed) else [""] * len(table)
    return [
        None if reason.casefold() in (*_BLANK, "0", "0.0", "false", "no") else reason for reason in reasons
    ]


def describe_predictions(predictions: Predictions) -> list[str]:
    """Summarise the parsed predictions, for the team to confirm before it signs."""
    failed = [reason for reason in predictions.failed if reason != NOT_PREDICTED]
    output_names = [
        word for word, present in (("scores", predictions.scores), ("calls", predictions.calls)) if present
    ]
    notes = [
        f"{format_count(failed.count(None), 'code')} with {' and '.join(output_names)}; "
        f"{len(failed) - failed.count(None):,} failed."
    ]
    if predictions.calls:
        notes.append(
            f"{predictions.calls.count(True):,} called positive and {predictions.calls.count(False):,} negative."
        )
    notes += _describe_risk_groups(predictions)
    if predictions.training_scores:
        training_count = len(predictions.codes) - predictions.training_scores.to_cells().count(None)
        training_codes = format_count(training_count, "training code")
        notes.append(f"Scores for {training_codes} will give the apparent figure, which is exploratory.")
    notes.append(f"Marker values: {', '.join(list(predictions.markers)[:50]) or 'none'}.")
    if predictions.reproduced:
        notes.append("The formula reproduces every prediction from the marker values.")
    elif predictions.reproduced is not None:
        codes = list_unreproduced_codes(predictions)
        notes.append(
            f"The formula does NOT reproduce the predictions for {format_count(len(codes), 'code')}, such as "
            f"{', '.join(codes[:3])}. If you lock this, the report will say so."
        )
    return notes


def _describe_risk_groups(predictions: Predictions) -> list[str]:
    model, scores = predictions.model, predictions.scores
    if scores is None or (groups := assign_risk_groups(scores, model.risk_bounds, model.direction)) is None:
        return []
    sizes = {
        label: int((groups == index).sum())
        for index, label in enumerate(format_group_labels(model.risk_bounds, model.direction))
    }
    notes = [f"{label}: {format_count(size, 'code')}." for label, size in sizes.items()]
    if not all(sizes.values()):
        notes.append("A risk group is EMPTY. Check that the bounds are on the scale of these scores.")
    return notes


def _check_survival_columns(
    model: Model, names: PredictionColumns, score_column: str | None, call_column: str | None
) -> list[Problem]:
    violations = {
        f"A survival study needs a risk score for each code, in a “{names.score}” column.": not score_column,
        "A survival study has no calls or cut-off. Give the bounds of your risk groups instead.": call_column
        or model.cutoff is not None,
    }
    return [Problem(message) for message, is_violated in violations.items() if is_violated]


def _find_nonblank_column(table: Table, name: str) -> str | None:
    """Return the column unless it is absent or blank. Teams leave one of the template's columns empty."""
    column = table.find_column(name)
    return column if column and any(cell.casefold() not in _BLANK for cell in table.text(column)) else None


def _read_codes(table: Table, column: str, sheet: Sheet, problems: list[Problem]) -> list[str]:
    matcher = CodeMatcher(sheet.codes)
    codes: list[str] = []
    rows: dict[str, int] = {}
    for row, entered_code in zip(table.row_numbers, table.text(column), strict=True):
        codes.append((code := matcher.find_code(entered_code)) or "")
        if code is None:
            problems.append(Problem(matcher.describe_mismatch(entered_code), row, column))
        elif rows.setdefault(code, row) != row:
            problems.append(Problem(f"{code} is repeated: it is also in row {rows[code]}.", row, column))
    problems += [
        Problem(f"{code} is missing from the file.", column=column)
        for code in sheet.to_predict
        if code not in rows
    ]
    return codes


def _read_calls(table: Table, column: str, problems: list[Problem]) -> list[bool | None]:
    # In a labelled file, the code 1 may mean negative.
    cells = table.declarations.apply_labels(column, table.text(column))
    problems += [
        Problem(f"“{cell}” is not a call. Write positive or negative, or 1 or 0.", row, column)
        for row, cell in zip(table.row_numbers, cells, strict=True)
        if cell.casefold() not in _CALLS and cell.casefold() not in _BLANK
    ]
    return [_CALLS.get(cell.casefold()) for cell in cells]


def _describe_cutoff_conflict(
    model: Model, score: float | str | None, implied_call: bool | None, call: bool | None, has_calls: bool
) -> str:
    """Return a message if the call contradicts the score or cannot be derived from it, else an empty string."""
    rule = f"positive means a score {model.operator} {format_exact(model.cutoff or 0)}"
    formatted_score = format_exact(score) if isinstance(score, float) else score
    if implied_call is None:
        return (
            ""
            if has_calls
            else f"A score of {formatted_score} could be on either side of the cut-off ({rule}). Give calls."
        )
    if call is None or call == implied_call:
        return ""
    return f"The call is {'positive' if call else 'negative'}, which contradicts the score {formatted_score}: {rule}."


def _resolve_marker_names(table: Table, model: Model) -> list[str]:
    return [table.find_column(name) or name for name in model.markers]


def _read_markers(
    table: Table, model: Model, sheet: Sheet, used_columns: set[str | None], problems: list[Problem]
) -> dict[str, Measured]:
    """Read the model's markers, its formula's inputs, and every other numeric column that the team added."""
    required_names = _resolve_marker_names(table, model) + (
        Formula(model.formula).inputs if model.formula else []
    )
    problems += [
        Problem(f"The model uses “{name}”, but the file has no such column.")
        for name in dict.fromkeys(required_names)
        if not table.find_column(name)
    ]
    skipped = used_columns | {table.find_column(name) for name in (*required_names, *sheet.columns)}
    extra = [
        column for column in table.columns if column and column not in skipped and table.is_numeric(column)
    ]
    return {
        name: table.numbers(name, problems)
        for name in dict.fromkeys(required_names + extra)
        if table.find_column(name)
    }
