"""A model's accuracy over serial draws, beside a single threshold on the comparator."""

from contextlib import suppress
from itertools import pairwise
from math import isfinite
from typing import Any

import numpy as np

from analysis.accuracy.scores import orient
from analysis.checks import NotEstimable
from analysis.serial import screening
from studyvault.evaluation.binary.optional_analyses import get_calls
from studyvault.evaluation.cohort import Cohort
from studyvault.evaluation.entrant import Entrant
from studyvault.evaluation.estimates import convert_figure, convert_rate
from studyvault.evaluation.readings import Readings
from studyvault.evaluation.results import Screening, Serial


def estimate_serial(
    cohort: Cohort, readings: Readings, comparator: Readings | None, entrant: Entrant | None
) -> Serial | None:
    """Return None unless the study is serial. A comparison is on the draws that have both results."""
    if cohort.draw_times is None or (rule_and_calls := get_calls(cohort, readings)) is None:
        return None
    (rule, calls), plan = rule_and_calls, cohort.plan
    is_causal = entrant and is_proved_causal(cohort, entrant)
    rows = (cohort.cases | cohort.primary_controls) & ~np.isnan(calls)
    if comparator and comparator.scores is not None:
        paired_rows, is_cut = rows & ~np.isnan(comparator.scores), rule == "target_specificity"
        with suppress(NotEstimable):
            comparison = screening.compare_screening(
                score=(readings.scores if is_cut and readings.scores is not None else calls)[paired_rows],
                marker=comparator.scores[paired_rows],
                specificity=plan.target_specificity if is_cut else None,
                n_resamples=plan.resamples,
                rng=readings.derive_seed("serial"),
                **_select_draws(cohort, paired_rows),
            )
            is_measured = (
                isfinite(comparison.cut) and comparator.measured[comparator.scores == comparison.cut].all()
            )
            return Serial(
                rule=rule,
                is_causal=is_causal,
                model=_convert_screening(comparison.rule),
                threshold=_convert_screening(comparison.threshold),
                cut=float(orient([comparison.cut], comparator.direction)[0]) if is_measured else None,
                sensitivity_gain=convert_figure(comparison.sensitivity_gain).model_copy(
                    update={"resampled": True}
                ),
            )
    result = screening.evaluate_screening(call=calls[rows], **_select_draws(cohort, rows))
    return Serial(rule=rule, is_causal=is_causal, model=_convert_screening(result))


def is_proved_causal(cohort: Cohort, entrant: Entrant) -> bool:
    """Whether no score of `entrant` can depend on a later draw, given its marker values.

    A formula or frozen model reads only a row and the earlier rows of its series. So it suffices that it
    reproduces the predictions, and that each series is one subject's draws in the manifest's order. A model
    package is arbitrary code, so its predictions have no histories.
    """
    predictions, times = entrant.predictions, cohort.draw_times
    if not predictions.reproduced or times is None:
        return False
    if (histories := predictions.histories) is None:
        return bool(predictions.model.formula)
    positions = cohort.get_positions(entrant.specimens).tolist()
    draws = sorted(
        (histories.series[index], histories.draws[index], row)
        for row, index in enumerate(positions)
        if index >= 0
    )
    return all(
        cohort.subjects[row] == cohort.subjects[next_row] and times[row] < times[next_row]
        for (series, _, row), (next_series, _, next_row) in pairwise(draws)
        if series == next_series
    )


def _select_draws(cohort: Cohort, rows: np.ndarray) -> dict[str, Any]:
    return {
        "outcome": cohort.cases[rows],
        "subject": cohort.subjects[rows],
        "time_to_diagnosis": None if cohort.days is None else cohort.days[rows],
        "in_window": cohort.primary_cases[rows],
        "level": cohort.plan.level,
    }


def _convert_screening(result: screening.Screening) -> Screening:
    return Screening(
        screen_specificity=convert_rate(result.screen_specificity),
        screen_sensitivity=convert_rate(result.screen_sensitivity),
        subject_specificity=convert_rate(result.subject_specificity),
        subject_sensitivity=convert_rate(result.subject_sensitivity),
        lead_days=convert_figure(result.lead_time),
    )
