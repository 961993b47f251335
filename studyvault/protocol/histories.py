"""What teams learn of each subject's draws: their order and spacing, and never a date or the clock's origin."""

from collections.abc import Collection, Mapping, Sequence

from studyvault.records.histories import DRAW, ELAPSED_TIME, SERIES, Histories
from studyvault.records.manifest import Column, Manifest
from studyvault.records.release import Cell


def list_draw_positions(subjects: Sequence[str], times: Column) -> list[tuple[int, float]]:
    """Return each row's draw number, from 1, and its time since the subject's first draw."""
    values = [time or 0.0 for time in times.numbers.values] if times.numbers else []
    histories: dict[str, list[float]] = {}
    for subject, time in sorted(zip(subjects, values, strict=True)):
        histories.setdefault(subject, []).append(time)
    # The rounding error of a difference depends on the clock's origin, which may be the diagnosis.
    return [
        (histories[subject].index(time) + 1, round(time - histories[subject][0], 6))
        for subject, time in zip(subjects, values, strict=True)
    ]


def build_history_columns(
    manifest: Manifest, times: Column, rows: Mapping[str, int], quality_controls: Collection[str] = ()
) -> tuple[dict[str, list[Cell]], Histories]:
    """Return the released columns and the histories, for the codes that `rows` maps to manifest rows.

    A series is labelled by its first draw's code. A quality control has blank cells and a series of its own, so
    that a pool enters no subject's history, and a duplicate is not paired with its specimen.
    """
    positions, numbers = list_draw_positions(manifest.subjects, times), dict[str, int]()
    columns: dict[str, list[Cell]] = {SERIES: [], DRAW: [], ELAPSED_TIME: []}
    series, draws = [], []
    labels = {
        manifest.subjects[row]: code
        for code, row in rows.items()
        if positions[row][0] == 1 and code not in quality_controls
    }
    for index, (code, row) in enumerate(rows.items()):
        draw, elapsed_time = positions[row]
        is_control = code in quality_controls
        number = -1 - index if is_control else numbers.setdefault(manifest.subjects[row], len(numbers) + 1)
        for cells, cell in zip(
            columns.values(), (labels.get(manifest.subjects[row]), float(draw), elapsed_time), strict=True
        ):
            cells.append(None if is_control else cell)
        series.append(number)
        draws.append(1.0 if is_control else draw)
    return columns, Histories(series=series, draws=draws)
