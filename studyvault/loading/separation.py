"""Names the features that alone separate the classes, as a copy of the outcome would."""

from collections.abc import Mapping

import numpy as np

from studyvault.records.measurements import Measurements
from studyvault.tables.formatting import format_list

_MIN_CLASS_SIZE = 3


def describe_separating_features(measurements: Measurements, outcomes: Mapping[str, bool]) -> list[str]:
    """Return a question that names them, or nothing. `outcomes` is true for a case, by key."""
    is_case, is_control = (
        np.array([outcomes.get(key) == outcome for key in measurements.keys])[:, None]
        for outcome in (True, False)
    )
    values = measurements.values
    case_low, case_high, control_low, control_high = (
        extreme.reduce(values, axis=0, where=is_member, initial=np.nan)
        for is_member in (is_case, is_control)
        for extreme in (np.fmin, np.fmax)
    )
    columns = np.flatnonzero((case_low > control_high) | (case_high < control_low))
    is_present = ~np.isnan(values[:, columns])
    for is_member in (is_case, is_control):
        is_covered = (is_present & is_member).sum(axis=0) >= max(_MIN_CLASS_SIZE, is_member.sum() / 2)
        columns, is_present = columns[is_covered], is_present[:, is_covered]
    if not len(columns):
        return []
    names = format_list([measurements.features[column] for column in columns])
    subject = f"{names} alone separates" if len(columns) == 1 else f"Each of {names} alone separates"
    return [f"{subject} the classes completely. Is it a measurement, or does it derive from the outcome?"]
