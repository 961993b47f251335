"""Whether a model's figures would point at the outcomes of a few specimens.

A team knows its own predictions, so the rates of a model that calls three specimens positive say how many of
the three are cases. The same holds for the difference from anything else whose figures the team can read, and
for a score as for a call. These tests use predictions alone, so their verdict says nothing of any outcome.
`count_hidden` does use outcomes, and gives the counts by which the summary blurs an extreme figure.
"""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from analysis import auc, sensitivity_at_specificity
from analysis.checks import Bools, Floats, Ints
from studyvault.evaluation.cohort import Cohort
from studyvault.evaluation.readings import Readings
from studyvault.evaluation.results import HiddenCounts
from studyvault.evaluation.summary_figures import EXTREME_COUNT, count_added_errors

MIN_SPECIMEN_COUNT = 10
# With fewer distinct scores, an AUC and its interval give the number of cases at each.
MIN_LEVEL_COUNT = 5


def is_revealing(
    values: Floats | None, known: Sequence[Floats], parts: Sequence[Bools], series: Ints | None = None
) -> bool:
    """Whether in any part one to nine specimens set `values` apart from a constant or from `known`.

    With `series`, which teams know to share an outcome, it is one to nine subjects.
    """
    if values is None:
        return False
    for part in parts:
        own = values[part]
        scored = ~np.isnan(own)
        # The same number as the least that can be called ten positive and ten negative.
        if _count_units(part & ~np.isnan(values), series) < 2 * MIN_SPECIMEN_COUNT:
            return True
        for other in (np.where(scored, 0.0, np.nan), *(other[part] for other in known)):
            if _is_near_copy(own, other, None if series is None else series[part]):
                return True
    return False


def has_few_unscored(scored: Bools, parts: Sequence[Bools], series: Ints | None = None) -> bool:
    return any(0 < _count_units(part & ~scored, series) < MIN_SPECIMEN_COUNT for part in parts)


def _count_units(rows: Bools, series: Ints | None) -> int:
    return int(rows.sum()) if series is None else len(np.unique_values(series[rows]))


def _is_near_copy(a: Floats, b: Floats, series: Ints | None) -> bool:
    limit = MIN_SPECIMEN_COUNT
    if series is not None:
        if all(np.isin(values[~np.isnan(values)], (0, 1)).all() for values in (a, b)):
            mismatches = ((a != other) & ~(np.isnan(a) & np.isnan(b)) for other in (b, 1 - b))
            return any(0 < _count_units(rows, series) < limit for rows in mismatches)
        # Ranks do not show which subjects differ, so assume those with the most draws.
        limit = int(np.sort(np.bincount(series))[1 - limit :].sum()) + 1
    return any(0 < _count_discordant(a, sign * b, limit) < limit for sign in (1, -1))


def count_hidden(cohort: Cohort, readings: Readings, hidden: Bools, *, has_rates: bool) -> HiddenCounts:
    """`hidden` marks the specimens whose outcomes a team lacks. `has_rates` says that the summary may show rates."""
    cases, controls = cohort.primary_cases & hidden, cohort.primary_controls & hidden
    is_positive = np.zeros_like(hidden) if readings.calls is None else readings.calls == 1
    counts = HiddenCounts(
        cases=int(cases.sum()),
        controls=int(controls.sum()),
        positive_cases=int((cases & is_positive).sum()),
        positive_controls=int((controls & is_positive).sum()),
        controls_above_cut=0,
        score_range=[0.0, 1.0] if cohort.survival else None,
    )
    if readings.scores is None or cohort.survival:
        return counts
    sample = cohort.select_sample(readings.scores, cohort.primary)
    is_hidden = hidden[sample.rows]
    if not (sample.cases and sample.controls) or len(np.unique(sample.values[is_hidden])) < MIN_LEVEL_COUNT:
        return counts
    cut = sensitivity_at_specificity(sample.outcome, sample.values, cohort.plan.target_specificity).cut
    # Not the true number of scored cases, which would tell whether the failed assays are cases.
    case_count = round(is_hidden.sum() * counts.cases / (counts.cases + counts.controls))
    groups = [(is_hidden, case_count)]
    if has_rates and readings.calls is not None:
        # The rates give the number of cases on each side of the cut-off, once blurred as the summary blurs them.
        fewest_correct = min(counts.positive_cases, counts.controls - counts.positive_controls)
        true_count = (
            counts.positive_cases - count_added_errors(counts) + max(0, EXTREME_COUNT - fewest_correct)
        )
        is_called = is_positive[sample.rows]
        groups = [(is_hidden & is_called, true_count), (is_hidden & ~is_called, case_count - true_count)]
    return counts.model_copy(
        update={
            "controls_above_cut": int((controls & (readings.scores > cut)).sum()),
            "score_range": _compute_auc_range(sample.outcome, sample.values, groups),
        }
    )


def _compute_auc_range(outcome: Bools, scores: Floats, groups: list[tuple[Bools, int]]) -> list[float] | None:
    """Return the least and greatest AUC if each group has its number of cases, and other rows keep `outcome`."""
    extremes = []
    for sign in (1, -1):
        extreme_outcome = outcome.copy()
        for mask, case_count in groups:
            rows = np.flatnonzero(mask)[np.argsort(sign * scores[mask])]
            extreme_outcome[rows] = np.arange(len(rows)) < case_count
        if extreme_outcome.all() or not extreme_outcome.any():
            return None
        extremes.append(auc(extreme_outcome, scores))
    return extremes


def _count_discordant(a: Floats, b: Floats, limit: int = MIN_SPECIMEN_COUNT) -> int:
    """How many specimens must go before the rest rank alike, ties and failures too. At most `limit`."""
    distance = int((np.isnan(a) != np.isnan(b)).sum())
    both = ~np.isnan(a) & ~np.isnan(b)
    order = np.lexsort((-b[both], a[both]))
    # The longest chain that is equal in both or rises in both. A tie in b can go on only if a is tied.
    chain: list[tuple[float, float, int]] = []
    for seen, key in enumerate(zip(b[both][order], -a[both][order], range(len(order)), strict=True)):
        index = bisect_left(chain, key)
        chain[index : index + 1] = [key]
        if distance + seen + 1 - len(chain) >= limit:
            return limit
    return distance + len(order) - len(chain)
