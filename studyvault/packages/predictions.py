"""What a package is given in a study, and how its scores become predictions. Workers and the verifier share it."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from studyvault.errors import Refusal
from studyvault.packages.package import Package
from studyvault.packages.running import NO_SCORE, MarkerTable, Scores, read_markers
from studyvault.protocol.calls import apply_cutoff, list_unreproduced_codes
from studyvault.records.base import Measured
from studyvault.records.measurements import Measurements
from studyvault.records.model import Model, Predictions
from studyvault.records.release import Sheet
from studyvault.records.replicates import average_feature
from studyvault.tables import ReadOptions, Table, read_table, write_csv
from studyvault.tables.normalization import normalize_text

NOT_APPLIED = "the site applies the package once the step has closed"
NOT_MEASURED = "no marker was measured"
PACKAGE_FAILED = "the package failed"


def get_marker_names(package: Package, model: Model) -> list[str]:
    """Return the package's input columns, in its own order and spelling."""
    names = package.spec.markers or model.markers
    if not names:
        raise Refusal("Name the package's markers, in model.toml or with the model.", code="markers_required")
    if model.markers and set(map(normalize_text, names)) != set(map(normalize_text, model.markers)):
        raise Refusal(
            f"The model's markers differ from those in model.toml, which are: {', '.join(names)}.",
            code="markers_differ",
        )
    return names


def build_table(columns: Mapping[str, Sequence[float | str | None]]) -> Table:
    content = write_csv(list(columns), zip(*columns.values(), strict=True))
    return read_table(content, name="table.csv", options=ReadOptions(decimal="."), expect=list(columns)[:1])


def get_locked_inputs(predictions: Predictions, names: Sequence[str]) -> tuple[MarkerTable, list[int]]:
    """Return the input on which a lock's package is run, and its rows in `predictions`.

    `names` are the package's spellings of `predictions.model.markers`.
    """
    rows = [
        row for row, reason in enumerate(predictions.failed) if reason in (None, NO_SCORE, PACKAGE_FAILED)
    ]
    columns = (predictions.markers[name] for name in predictions.model.markers)
    table = MarkerTable.from_measured(predictions.codes, dict(zip(names, columns, strict=True)))
    return table.take_rows(rows), rows


def find_unreproduced_codes(predictions: Predictions, rows: Sequence[int], scores: Scores) -> list[str]:
    """Return the codes whose score or call is not what the package's `scores` for `rows` give."""
    all_scores = np.full(len(predictions.codes), np.nan)
    all_scores[list(rows)] = np.array(scores, float)
    return list_unreproduced_codes(predictions, {"score": all_scores})


def build_placeholder(model: Model, codes: Sequence[str]) -> Predictions:
    """Return what a model-to-data lock holds in place of predictions."""
    return Predictions(
        model=model,
        codes=list(codes),
        scores=Measured(values=[None] * len(codes)),
        calls=None,
        failed=[NOT_APPLIED] * len(codes),
        markers={},
    )


def list_blind_columns(sheet: Sheet) -> dict[str, list[float | str | None]]:
    """Return the numeric columns of `sheet` for the codes to predict. A release has no outcome in those rows."""
    to_predict = set(sheet.to_predict)
    rows = [row for row, code in enumerate(sheet.codes) if code in to_predict]
    columns = {name: [cells[row] for row in rows] for name, cells in sheet.columns.items()}
    return {
        name: cells
        for name, cells in columns.items()
        if any(isinstance(cell, float) for cell in cells)
        and build_table({"#": rows, name: cells}).is_numeric(name)
    }


def gather_inputs(model: Model, sheet: Sheet, sets: Iterable[Measurements]) -> Predictions:
    """Return the predictions as they stand if the package gives no score: each marker's values, and no scores.

    A marker comes from the first of `sets` that has it, or else from `sheet`. Replicates are averaged.
    """
    codes, markers = sheet.to_predict, dict[str, Measured]()
    for measurements in sets:
        indices = {normalize_text(name): index for index, name in enumerate(measurements.features)}
        for name in model.markers:
            if name not in markers and (index := indices.get(normalize_text(name))) is not None:
                markers[name] = average_feature(measurements, index, codes)
    released = {normalize_text(name): cells for name, cells in list_blind_columns(sheet).items()}
    for name in model.markers:
        if name not in markers and (cells := released.get(normalize_text(name))):
            markers |= read_markers(build_table({"#": codes, name: cells}), [name])
    markers = {name: markers.get(name, Measured(values=[None] * len(codes))) for name in model.markers}
    rows = zip(*(column.to_cells() for column in markers.values()), strict=True)
    failed = [NOT_MEASURED if all(cell is None for cell in row) else NO_SCORE for row in rows]
    return build_placeholder(model, codes).model_copy(update={"markers": markers, "failed": failed})


def add_scores(inputs: Predictions, scores: Mapping[str, float | None], *, has_error: bool) -> Predictions:
    """Return `inputs`, from `gather_inputs`, with the package's `scores` by code and the calls that they imply."""
    model, values = inputs.model, Measured(values=[scores.get(code) for code in inputs.codes])
    failed = [
        reason
        if reason == NOT_MEASURED
        else PACKAGE_FAILED
        if has_error
        else NO_SCORE
        if score is None
        else None
        for reason, score in zip(inputs.failed, values.values, strict=True)
    ]
    calls = None if model.cutoff is None else apply_cutoff(values, model.operator, model.cutoff)
    return inputs.model_copy(update={"scores": values, "calls": calls, "failed": failed})
