"""Add each sampled subject's earlier draws, so that the length of a history does not tell the outcome."""

from dataclasses import replace

import numpy as np

from analysis import match_histories
from analysis.checks import Bools, Floats
from analysis.design.sampling import Sample


def add_earlier_draws(
    sample: Sample, subjects: np.ndarray, days: Floats, is_eligible: Bools, max_count: int
) -> Sample:
    """Return `sample` with up to `max_count` earlier draws a subject. The arrays have one item a cohort row.

    Of several eligible specimens from one day, the first row is taken.
    """
    indices = {subject: index for index, subject in enumerate(subjects[sample.rows].tolist())}
    rows_by_draw = {(index, days[row]): row for index, row in enumerate(sample.rows.tolist())}
    for row in np.flatnonzero(is_eligible & np.isin(subjects, list(indices))).tolist():
        if days[row] < days[sample.rows[index := indices[subjects[row]]]]:
            rows_by_draw.setdefault((index, days[row]), row)
    rows, owners = np.array(sorted((row, index) for (index, _), row in rows_by_draw.items())).T
    sets = None if sample.matched_set is None else sample.matched_set[owners]
    is_kept = match_histories(
        sample.case[owners], owners, days[rows], matched_set=sets, max_draws=max_count + 1
    )
    rows, owners = rows[is_kept], owners[is_kept]
    lead_times = np.array(sample.lead_time, float)[owners] + days[sample.rows[owners]] - days[rows]
    return replace(
        sample,
        rows=rows,
        case=sample.case[owners],
        group=tuple(sample.group[index] for index in owners),
        lead_time=tuple(None if np.isnan(time) else time for time in lead_times.tolist()),
        stratum=sample.stratum[owners],
        matched_set=None if sets is None else sets[is_kept],
    )
