"""Checks that a predictions file supplies what its model declares, and describes how its columns are used."""

import re
from collections.abc import Iterator

import numpy as np

from studyvault.errors import Problem
from studyvault.evaluation.binary.origin_columns import list_origin_columns
from studyvault.protocol.formula import Formula
from studyvault.records.base import Measured
from studyvault.records.drafts import PredictionColumns
from studyvault.records.model import Model, Predictions
from studyvault.records.release import Sheet
from studyvault.tables import Table
from studyvault.tables.formatting import format_list, quote_text
lazy from analysis.accuracy.auc import auc

_SCORE_NAME = re.compile(r"score|risk|prob|predict|index|logit", re.IGNORECASE)


def check_declared_outputs(
    table: Table, names: PredictionColumns, model: Model, sheet: Sheet, *, has_scores: bool, has_calls: bool
) -> Iterator[Problem]:
    """Yield a problem for each output that `model` declares and `table` lacks, or has under another name."""
    outputs = Formula(model.formula).outputs if model.formula else []
    if "call" in outputs and not (has_calls or sheet.survival or model.cutoff is not None):
        yield Problem(f"The model's formula sets a call, but the file has no values in “{names.call}”.")
    if has_scores:
        return
    declarations = {
        "The model has a cut-off": model.cutoff is not None,
        "The model's scores are declared as risks": model.scores_are_risks,
        "The model's formula sets a score": "score" in outputs,
    }
    declaration = next((text for text, is_declared in declarations.items() if is_declared), None)
    candidates = _list_score_candidates(table, names, model, sheet)
    if declaration and has_calls:
        yield Problem(f"{declaration}, but the file has no scores in “{names.score}”.")
    if candidates:
        message = (
            f"No scores were read. If they are in {format_list(candidates)}, choose that as the score column, "
            f"or rename it “{names.score}”."
        )
        if has_calls and not declaration:
            message += (
                " If the model gives only calls, list its markers in the model, and remove any column that "
                f"reads as a score. An empty “{names.score}” column allows other markers."
            )
        yield Problem(message)


def check_score_scale(
    table: Table, column: str, model: Model, scores: Measured, calls: list[bool | None] | None
) -> Iterator[Problem]:
    """Yield problems for risks outside [0, 1], and for a direction that `calls` contradict."""
    values = np.array(scores.values, float)
    if model.scores_are_risks:
        if model.direction == "lower":
            yield Problem("The scores are declared as risks, so higher scores must mean case.", column=column)
        for index in np.flatnonzero((values < 0) | (values > 1)).tolist():
            message = f"A risk must be from 0 to 1, got {values[index]:g}. Divide a percentage by 100."
            yield Problem(message, table.row_numbers[index], column)
    # With a cut-off, each call is checked against its own score.
    if calls and model.cutoff is None:
        call_values = np.array(calls, float)
        is_known = ~np.isnan(values) & ~np.isnan(call_values)
        is_positive = call_values[is_known] == 1
        if is_positive.any() and not is_positive.all():
            sign, opposite = (1, "lower") if model.direction == "higher" else (-1, "higher")
            if auc(is_positive, sign * values[is_known]) < 0.5:
                message = (
                    f"The model says that {model.direction} scores mean case, but the positive calls have "
                    f"{opposite} scores. Correct the direction or the calls."
                )
                yield Problem(message, column=column)


def describe_columns(
    table: Table, names: PredictionColumns, predictions: Predictions, sheet: Sheet
) -> Iterator[str]:
    """Say which columns of `table` gave `predictions`, and which will not be scored."""
    model = predictions.model
    if predictions.scores:
        meaning = "an earlier event" if sheet.survival else "case"
        column = quote_text(table.require_column(names.score))
        yield f"The score is the column {column}, and {model.direction} scores mean {meaning}."
    else:
        yield "No column is a score, so the model is locked with calls only, and gets no AUC."
    used_columns = {table.find_column(name) for _, name in names}
    used_columns |= set(list_origin_columns(table) if predictions.origins else ())
    if unscored := [column for column in table.columns if column not in used_columns]:
        yield f"These columns will not be scored: {format_list(unscored, 50)}."
    if predictions.markers and len(sheet.codes) > len(predictions.codes) == len(sheet.to_predict):
        yield (
            "The file has no training codes. Its markers will still be offered to any pooled model in Step 3. "
            "Add their values for the training codes, if you have them, so that it can use every specimen."
        )


def _list_score_candidates(table: Table, names: PredictionColumns, model: Model, sheet: Sheet) -> list[str]:
    """The numeric columns that nothing accounts for. Beside an empty score column, only those named like one."""
    inputs = Formula(model.formula).inputs if model.formula else []
    known_names = [*(name for _, name in names), *model.markers, *inputs, *sheet.columns]
    known_columns = {*map(table.find_column, known_names), *list_origin_columns(table)}
    has_empty_score_column = table.find_column(names.score) is not None
    return [
        column
        for column in table.columns
        if column not in known_columns
        and (not has_empty_score_column or _SCORE_NAME.search(column))
        and table.is_numeric(column)
    ]
