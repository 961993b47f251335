"""The length and spacing of serial histories. They are no marker, so any association with outcome is a leak."""

from contextlib import suppress

import numpy as np

from analysis import NotEstimable, compare_histories
from analysis.serial.matching import HISTORY_FEATURES, compute_history_features
from studyvault.display.numbers import format_p_value
from studyvault.protocol.histories import list_draw_positions
from studyvault.protocol.leaks.target import ALPHA, Target
from studyvault.records.base import Measured
from studyvault.records.manifest import Column, Manifest
from studyvault.records.release import Leak


def derive_history_columns(manifest: Manifest, times: Column) -> list[Column]:
    """Return what a team can compute from the released form of `times`, for the tests of ordinary columns."""
    elapsed_times = [time for _, time in list_draw_positions(manifest.subjects, times)]
    features = compute_history_features(manifest.subjects, elapsed_times).T.tolist()
    return [
        Column(
            name=f"{times.name}: {name}",
            role="covariate",
            release=times.release,
            numbers=Measured(values=values),
        )
        for name, values in [
            ("time since the first draw", elapsed_times),
            *zip(HISTORY_FEATURES, features, strict=True),
        ]
    ]


def find_history_leaks(manifest: Manifest, times: Column) -> list[Leak]:
    """Return a leak if the histories of cases differ from those of the other subjects."""
    target, p_values = Target.from_manifest(manifest), {}
    elapsed_times = np.array([time for _, time in list_draw_positions(manifest.subjects, times)])
    with suppress(NotEstimable):
        p_values = compare_histories(target.cases, target.subjects, elapsed_times)
    names = [name for name, p in p_values.items() if p < ALPHA]
    if not names:
        return []
    message = (
        f"The histories of cases differ from the others in: {'; '.join(names)} "
        f"(adjusted p {format_p_value(min(p_values.values()))}). Match or truncate the histories."
    )
    return [Leak(column=times.name, test="history", message=message)]
