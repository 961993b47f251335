"""`Samples`, and the conversion of a study's documents to a scan's inputs."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from studyvault.loading.sheets import Levels, Numbers
from studyvault.records.base import Measured
from studyvault.records.limit_marks import LimitMarks
from studyvault.records.manifest import Manifest
from studyvault.records.measurements import Measurements
from studyvault.records.model import Predictions
from studyvault.tables.detection_limits import fill_limits


@dataclass(frozen=True)
class Samples:
    """The specimens of a scan. Every sequence has one item a specimen, with None for a missing value.

    A specimen that is not listed, or whose outcome is None, does not affect the scan or its report.
    `orders` maps a name, such as "row order", to positions that should be independent of the outcome.
    `markers` follow the outcome by design, so only their missing values and their detection limits
    (`marker_limits`, with one row a specimen) are checked.
    With `survival`, a case is a subject with the event, and covariates are expected to be prognostic.
    `covariates_checked` means that another scan has checked the covariates, so none is requested.
    """

    ids: Sequence[str]
    outcomes: Sequence[bool | None]
    subjects: Sequence[str] | None = None
    batch: Levels | None = None
    run_order: Numbers | None = None
    covariates: Mapping[str, Numbers | Levels] = field(default_factory=dict)
    orders: Mapping[str, Numbers] = field(default_factory=dict)
    training: Sequence[bool] | None = None
    markers: Mapping[str, Numbers] = field(default_factory=dict)
    survival: bool = False
    covariates_checked: bool = False
    marker_limits: Measurements | None = None

    def __post_init__(self) -> None:
        columns = [self.outcomes, self.subjects, self.batch, self.run_order, self.training]
        columns += [*self.covariates.values(), *self.orders.values(), *self.markers.values()]
        if any(column is not None and len(column) != len(self.ids) for column in columns):
            raise ValueError(f"every column must have the same length as ids ({len(self.ids)})")
        if len(set(self.ids)) < len(self.ids):
            raise ValueError("ids must be unique")


def manifest_samples(
    manifest: Manifest,
    *,
    batch: str | None = None,
    run_order: str | None = None,
    only: Collection[str] | None = None,
) -> Samples:
    """Convert a manifest. `batch` and `run_order` name columns. Specimens outside `only` get no outcome.

    Covariates and site are checked. The comparator follows the outcome by design, so only its missing values
    and detection limits are.
    """
    columns: dict[str, Numbers | Levels] = {
        column.name: fill_limits(column.numbers).tolist() if column.numbers else column.levels or []
        for column in manifest.columns
        if column.role in ("covariate", "site") and column.name not in (batch, run_order)
    }
    order = manifest.get_column(run_order).numbers if run_order else None
    if run_order and order is None:
        raise ValueError(f"run_order must name a numeric column, got {run_order!r}")
    if (site := manifest.find_column_by_role("site")) and site.name in columns:
        columns[site.name] = format_levels(site.to_cells())
    comparators = {
        column.name: column.numbers
        for column in manifest.columns
        if column.role == "comparator" and column.numbers
    }
    visible = set(manifest.specimens if only is None else only)
    return Samples(
        ids=manifest.specimens,
        outcomes=[
            {"case": True, "control": False}.get(outcome) if specimen in visible else None
            for specimen, outcome in zip(manifest.specimens, manifest.outcomes, strict=True)
        ],
        subjects=manifest.subjects,
        batch=format_levels(manifest.get_column(batch).to_cells()) if batch else None,
        run_order=order.values if order else None,
        covariates=columns,
        survival=manifest.time is not None,
        markers={name: fill_limits(column).tolist() for name, column in comparators.items()},
        marker_limits=_stack_columns(manifest.specimens, comparators) if comparators else None,
    )


def marker_measurements(predictions: Predictions, specimen_of: Mapping[str, str]) -> Measurements:
    """Key a team's marker values by specimen. Aliquots become replicates, and other codes are dropped."""
    rows = [row for row, code in enumerate(predictions.codes) if code in specimen_of]
    measurements = _stack_columns(predictions.codes, predictions.markers)
    return measurements.take(rows, [specimen_of[predictions.codes[row]] for row in rows])


def _stack_columns(keys: list[str], columns: Mapping[str, Measured]) -> Measurements:
    values, marks = np.empty((len(keys), len(columns))), []
    for index, column in enumerate(columns.values()):
        values[:, index] = fill_limits(column)
        marks.append(LimitMarks.from_measured(column, index))
    return Measurements(keys, list(columns), values, limits=LimitMarks.concatenate(marks))


def format_levels(cells: Sequence[float | str | None]) -> Levels:
    return [f"{cell:.15g}" if isinstance(cell, float | int) else cell for cell in cells]
