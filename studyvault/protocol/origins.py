"""Adds a predicted tissue of origin to a team's checked predictions."""

from studyvault.errors import BadInput, Problem
from studyvault.evaluation.binary.origin_columns import list_origin_columns, read_origins
from studyvault.protocol.codes import CodeMatcher
from studyvault.records.model import Predictions
from studyvault.records.plan import Plan
from studyvault.tables import Table


def add_origins(predictions: Predictions, table: Table, code_column: str, plan: Plan) -> Predictions:
    """`predictions` were read from `table`. The classes are the plan's, so no outcome is read."""
    problems: list[Problem] = []
    origins = read_origins(table, plan.origin_classes, problems) if plan.origin_classes else None
    if problems:
        raise BadInput(problems)
    if origins is None:
        return predictions
    matcher, columns = CodeMatcher(predictions.codes), list_origin_columns(table)
    rows = {matcher.find_code(code): row for row, code in enumerate(table.text(code_column))}
    probabilities = {
        name: [values[rows[code]] for code in predictions.codes]
        for name, values in origins.probabilities.items()
    }
    markers = [name for name in predictions.model.markers if name not in columns]
    return predictions.model_copy(
        update={
            "origins": origins.model_copy(update={"probabilities": probabilities}),
            "markers": {name: values for name, values in predictions.markers.items() if name not in columns},
            "model": predictions.model.model_copy(update={"markers": markers}),
        }
    )
