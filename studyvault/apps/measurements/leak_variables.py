"""Which features of a table the leak check tests by their values, and as what kind of variable."""

import numpy as np

from analysis.checks import Bools, Floats
from studyvault.protocol.leaks.target import MIN_MARKED_COUNT
from studyvault.protocol.leaks.variables import (
    LAYOUT_WORDS,
    Kind,
    Variable,
    is_code,
    is_serial,
    split_words,
)
from studyvault.records.limit_marks import Indices
from studyvault.records.manifest import Manifest
from studyvault.records.measurements import Measurements

# A wider table is screened for this many features, which are tested one at a time.
MAX_FEATURES = 200
_CLINICAL_WORDS = {
    *("stage", "grade", "tnm", "figo", "ajcc", "diagnosis", "outcome", "status", "case", "class", "label"),
    *("group", "type", "site", "centre", "center", "cohort", "age", "size", "days", "months", "years"),
}
_QUALIFIERS = {
    *("id", "no", "nr", "num", "number", "index", "code", "date", "day", "of", "at", "to"),
    *("assay", "sample", "analysis", "analytical", "ms", "kit", "reagent", "extraction", "acquisition"),
    *("tumour", "tumor", "cancer", "disease", "clinical", "draw", "exit", "follow", "up"),
}


def is_layout_name(name: str) -> bool:
    """True for “Plate” and “run_order”, and false for “Platelets” and “Forkhead box P3”."""
    return _has_only_words(name, LAYOUT_WORDS)


def build_variables(measurements: Measurements, manifest: Manifest) -> list[Variable]:
    """Return variables with one row a specimen of `manifest`, from each specimen's first row. Spectra have none."""
    if measurements.mz is not None:
        return []
    first_rows = {key: row for row, key in reversed(list(enumerate(measurements.keys)))}
    rows = np.array([first_rows.get(specimen, -1) for specimen in manifest.specimens])
    marked_rows = {
        column: limits.rows[marks]
        for limits in filter(None, [measurements.limits])
        for column, marks in limits.group_by_column()
    }

    def get_values(column: int) -> Floats:
        return np.where(rows < 0, np.nan, measurements.values[rows, column]).astype(float)

    columns: Indices = range(len(measurements.features))
    if len(columns) > MAX_FEATURES:
        cases = np.array(manifest.outcomes) == "case"
        scores = [
            np.inf if _is_annotation_name(name) else _score_levels(get_values(column), cases)
            for column, name in enumerate(measurements.features)
        ]
        columns = np.sort(np.argsort(scores, kind="stable")[-MAX_FEATURES:])
    variables = []
    for column in columns:
        name, values = measurements.features[column], get_values(column)
        variable = Variable.from_values(
            name, "assay" if column in marked_rows else _get_kind(name, values), values
        )
        # Text, so that the test of tied values leaves these cells to the test of limits.
        for index in np.flatnonzero(np.isin(rows, marked_rows.get(column, []))):
            variable.cells[index] = "beyond a limit"
        variables.append(variable)
    return variables


def _has_only_words(name: str, keywords: set[str]) -> bool:
    words = set(split_words(name))
    return bool(words & keywords) and words <= keywords | _QUALIFIERS


def _is_annotation_name(name: str) -> bool:
    return _has_only_words(name, _CLINICAL_WORDS | LAYOUT_WORDS | {"date", "id"})


def _get_kind(name: str, values: Floats) -> Kind:
    # A protein's name can have a word such as “box”, so the whole name must be that of an annotation.
    is_annotation = _is_annotation_name(name)
    if is_serial(name if is_annotation else "", values):
        return "serial"
    return "covariate" if is_annotation else "code" if is_code(values) else "assay"


def _score_levels(values: Floats, cases: Bools) -> float:
    """Return the sum of squares of the outcome that tied values explain. It is 0 for a continuous feature."""
    _, levels, sizes = np.unique(values, return_inverse=True, return_counts=True)
    pooled = np.where(sizes[levels] >= MIN_MARKED_COUNT, levels + 1, 0)
    return float((np.bincount(pooled, cases - cases.mean()) ** 2 / np.maximum(np.bincount(pooled), 1)).sum())
