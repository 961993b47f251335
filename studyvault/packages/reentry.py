"""Applies a formula or a workbench model from an earlier study to the marker values in a team's new file."""

import hashlib
from collections.abc import Sequence

import numpy as np

from studyvault.discovery.applying import apply
from studyvault.discovery.detection_limits import get_cells
from studyvault.discovery.frozen_model import parse_frozen_model
from studyvault.discovery.reproduction import build_attachments
from studyvault.errors import BadInput, Problem
from studyvault.packages.drafts import add_outputs
from studyvault.packages.running import read_markers
from studyvault.protocol.codes import CodeMatcher
from studyvault.protocol.formula import Formula
from studyvault.records.drafts import PredictionColumns
from studyvault.records.measurements import Measurements
from studyvault.records.model import Model
from studyvault.tables import Table

NO_SCORE = "the model gave no score"


def compute_model_digest(model: Model) -> str:
    return hashlib.sha256(model.model_dump_json(exclude_defaults=True).encode()).hexdigest()


def apply_formula(table: Table, columns: PredictionColumns, model: Model) -> Table:
    formula = Formula(model.formula)
    inputs = {
        name: np.array(column.values, float) for name, column in read_markers(table, formula.inputs).items()
    }
    results = formula.evaluate(inputs, len(table))
    outputs = {
        column: [float(value) if np.isfinite(value) else None for value in results[name]]
        for name, column in (("score", columns.score), ("call", columns.call))
        if name in results
    }
    return add_outputs(table, columns, [*model.markers, *formula.inputs], outputs, NO_SCORE)


def apply_frozen_model(
    table: Table, columns: PredictionColumns, model: Model, content: bytes, team_codes: Sequence[str]
) -> tuple[Table, list[bytes]]:
    """Return the predictions table, and the attachments from which a lock's check and the verifier repeat it."""
    frozen, matcher, problems = parse_frozen_model(content), CodeMatcher(team_codes), list[Problem]()
    codes = [matcher.find_code(text) or text for text in table.text(table.require_column(columns.code))]
    names = [feature.name for feature in frozen.features]
    values, limits = table.read_marked_matrix([table.require_column(name) for name in names], problems)
    covariates = {}
    for covariate in frozen.covariates:
        name = table.require_column(covariate.name)
        cells = get_cells(table.numbers(name, problems)) if covariate.levels is None else table.levels(name)
        covariates[covariate.name] = dict(zip(codes, cells, strict=True))
    if problems:
        raise BadInput(problems)
    measurements = Measurements(codes, names, values, limits=limits)
    scores = apply(frozen, measurements, covariates, keys=codes).scores
    assert scores is not None
    return (
        add_outputs(table, columns, model.markers, {columns.score: scores.values}, NO_SCORE),
        list(build_attachments(frozen, measurements, covariates).values()),
    )
