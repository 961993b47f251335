"""Accuracy by the subtype of the cases, and the accuracy of a predicted tissue of origin."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from analysis.accuracy.origin import evaluate_origin
from analysis.accuracy.rates import rate
from analysis.checks import Bools
from studyvault.evaluation.binary.contrasts import iterate_contrasts
from studyvault.evaluation.binary.measures import build_missing_accuracy, estimate_accuracy
from studyvault.evaluation.binary.optional_analyses import get_calls
from studyvault.evaluation.cohort import MISSING_LEVEL, Cohort
from studyvault.evaluation.estimates import convert_rate
from studyvault.evaluation.readings import Readings
from studyvault.evaluation.results import Estimate, Origin, Subtype
from studyvault.records.manifest import Manifest
from studyvault.records.plan import Plan
from studyvault.records.plan_fields import Subgroup

CONTRASTED_MEASURES = ("auc", "sensitivity_at_specificity", "matched_sensitivity")


def move_case_subgroups(plan: Plan, manifest: Manifest) -> Plan:
    """Return `plan` with each subgroup column as a subtype, if no recorded level has both cases and controls."""
    if not plan.subgroups or manifest.time is not None:
        return plan
    cohort = Cohort(manifest, plan, np.ones(len(manifest.specimens), bool))

    def is_subtype(subgroup: Subgroup) -> bool:
        levels = cohort.split_rows(subgroup, cohort.cases | cohort.controls)
        if isinstance(levels, str):
            return False
        with_cases = [
            rows for name, rows in levels.items() if name != MISSING_LEVEL and cohort.cases[rows].any()
        ]
        return bool(with_cases) and not any(cohort.controls[rows].any() for rows in with_cases)

    moved = list(filter(is_subtype, plan.subgroups))
    return plan.model_copy(
        update={
            "subgroups": [subgroup for subgroup in plan.subgroups if subgroup not in moved],
            "subtypes": [*plan.subtypes, *(subgroup for subgroup in moved if subgroup not in plan.subtypes)],
        }
    )


def iterate_subtypes(cohort: Cohort, readings: Readings, comparator: Readings | None) -> Iterator[Subtype]:
    """Every level uses all primary controls, and so the same cut."""
    for levels, cases in _iterate_case_groups(cohort):
        label = ", ".join(f"{column}: {level}" for column, level in levels.items())
        if isinstance(cases, str):
            yield Subtype(levels=levels, accuracy=build_missing_accuracy(label, cases))
            continue
        rows = cases | cohort.primary_controls
        yield Subtype(
            levels=levels,
            accuracy=estimate_accuracy(label, cohort, readings, rows),
            contrasts=list(
                iterate_contrasts(cohort, readings, comparator, rows, "two-sided", CONTRASTED_MEASURES)
            )
            if comparator
            else [],
        )


def estimate_origin(cohort: Cohort, readings: Readings) -> Origin | None:
    """On the cases of the first time window that have a recorded class and a result."""
    plan, column = cohort.plan, cohort.get_column(cohort.plan.origin_column)
    if readings.origins is None or column is None or (rule_and_calls := get_calls(cohort, readings)) is None:
        return None
    indices = {name: index for index, name in enumerate(plan.origin_classes)}
    truth = np.array([indices.get(level or "", -1) for level in column.levels or []])
    sample = cohort.select_sample(rule_and_calls[1], cohort.window_cases & (truth >= 0))
    detected = sample.values == 1
    result = evaluate_origin(truth[sample.rows], readings.origins[sample.rows], detected)

    def estimate_share(is_correct: Bools, rows: Bools) -> Estimate:
        weight = None if sample.weight is None else sample.weight[rows]
        return convert_rate(
            rate(is_correct[rows], level=plan.level, subject=sample.subject[rows], weight=weight)
        )

    return Origin(
        rule=rule_and_calls[0],
        classes=plan.origin_classes,
        confusion=result.confusion.tolist(),
        top1=estimate_share(result.in_top1, detected),
        top2=estimate_share(result.in_top2, detected) if readings.origins_are_ranked else None,
        detected_and_placed=estimate_share(result.in_top1 & detected, np.ones_like(detected)),
    )


def _iterate_case_groups(cohort: Cohort) -> Iterator[tuple[dict[str, str], Bools | str]]:
    """Each level of each column, then each occupied cell of the first two. A string is why a column has none."""
    columns = {}
    for subtype in cohort.plan.subtypes:
        levels = cohort.split_rows(subtype, cohort.window_cases)
        if isinstance(levels, str):
            yield {subtype.column: "all"}, levels
        else:
            columns[subtype.column] = levels
            yield from (({subtype.column: level}, rows) for level, rows in levels.items())
    if len(columns) > 1:
        first, second = list(columns)[:2]
        for a, b in product(columns[first], columns[second]):
            if (rows := columns[first][a] & columns[second][b]).any():
                yield {first: a, second: b}, rows
