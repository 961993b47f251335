"""Runs every test on the columns of a release."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from studyvault.protocol.leaks.combinations import find_combination_leaks
from studyvault.protocol.leaks.follow_up import iter_follow_up_messages
from studyvault.protocol.leaks.histories import derive_history_columns, find_history_leaks
from studyvault.protocol.leaks.marks import (
    Mark,
    find_revealing_marks,
    iter_missingness_marks,
    iter_value_marks,
)
from studyvault.protocol.leaks.target import Target
from studyvault.protocol.leaks.variables import Variable
from studyvault.records.manifest import Column, Manifest, Outcome
from studyvault.records.plan import Plan
from studyvault.records.release import CORRECTION_TEST, PART, Leak, LeakCheck, Split

MISSING_COUNT = "the number of missing values"
# A comparator is a marker, so its order is a leak only if it is almost a copy of the outcome.
COMPARATOR_THRESHOLD = 0.99
# An assay with a greater AUC than this follows the outcome in one direction, as a marker does.
MAX_TWO_SIDED_AUC = 0.85


def check_release(
    manifest: Manifest,
    plan: Plan,
    columns: Sequence[Column],
    split: Split | None,
    held: Sequence[Variable] = (),
) -> LeakCheck:
    """Check the new or corrected `columns` of a release, alone and with the variables that teams hold.

    A `held` variable with the name of a column is its earlier version. Pass `split` if it is being released too:
    one that is not random can be associated with the outcome. Its cohort column is checked even if it is
    withheld, since specimens often show which cohort they came from.
    """
    columns = list(columns)
    if split and plan.split_by != "random":
        training = set(split.specimens)
        parts = ["training" if specimen in training else "validation" for specimen in manifest.specimens]
        cohorts = manifest.find_column_by_role(plan.split_by)
        columns += [cohorts] if cohorts and cohorts not in columns else []
        columns.append(Column(name=PART, role="cohort", release="step2", levels=list(parts)))
    times = next((column for column in columns if column.role == "draw_time"), None)
    if times is None:
        return check_columns(columns, manifest.outcomes, manifest.time, manifest.subjects, held)
    derived = derive_history_columns(manifest, times)
    released = [column for column in columns if column is not times] + derived
    leaks = check_columns(released, manifest.outcomes, manifest.time, manifest.subjects, held).leaks
    # A leak must name a column that the coordinator can withhold.
    derived_names = {column.name for column in derived}
    leaks = [
        Leak(column=times.name, test=leak.test, message=f"“{leak.column}”. {leak.message}")
        if leak.column in derived_names
        else leak
        for leak in leaks
    ]
    return LeakCheck(
        columns=[column.name for column in columns], leaks=find_history_leaks(manifest, times) + leaks
    )


def check_columns(
    columns: Sequence[Column],
    outcomes: Sequence[Outcome],
    time: Sequence[float] | None = None,
    subjects: Sequence[str] | None = None,
    held: Sequence[Variable] = (),
) -> LeakCheck:
    """With `time`, a case is an event, and follow-up is checked too."""
    target, variables = Target.build(outcomes, time, subjects), list(map(Variable.from_column, columns))
    marks = [mark for variable in variables for mark in iter_missingness_marks(variable)]
    marks += _iter_correction_marks(variables, held)
    leaks = [
        leak
        for variable in variables
        if variable.kind == "assay"
        for leak in _iter_order_leaks(variable, target, 1, COMPARATOR_THRESHOLD)
    ]
    leaks += find_leaks(variables, target, marks) + find_combination_leaks([*held, *variables], target)
    if len(variables) > 1 and not leaks:
        leaks += find_missing_count_leaks(
            np.isnan([variable.values for variable in variables]).sum(axis=0), target
        )
    return LeakCheck(columns=[column.name for column in columns], leaks=leaks)


def find_missing_count_leaks(missing_counts: np.ndarray, target: Target) -> list[Leak]:
    """Test each specimen's number of missing values, since gaps may be spread over many columns."""
    return find_leaks([Variable.from_values(MISSING_COUNT, "code", missing_counts.astype(float))], target, [])


def find_leaks(
    variables: Sequence[Variable], target: Target, marks: Iterable[Mark], trial_count: int = 1
) -> list[Leak]:
    """Test `marks`, and the values of each variable alone. The variables are the best of `trial_count`."""
    leaks: list[Leak] = []
    for variable in variables:
        order_leaks = (
            [] if variable.kind == "assay" else list(_iter_order_leaks(variable, target, trial_count))
        )
        leaks += order_leaks or _iter_pattern_leaks(variable, target, trial_count)
    value_marks = (
        mark._replace(trial_count=mark.trial_count * trial_count)
        for variable in variables
        for mark in iter_value_marks(variable, target)
    )
    leaks += find_revealing_marks([*marks, *value_marks], target)
    for variable in variables:
        if message := next(iter_follow_up_messages(variable, target), None):
            leaks.append(Leak(column=variable.name, test="follow-up", message=message))
    return leaks


def _iter_order_leaks(
    variable: Variable, target: Target, trial_count: int, min_auc: float = 0
) -> Iterator[Leak]:
    auc_value = target.compute_auc(variable.values)
    scores = variable.values if auc_value > 0.5 else -variable.values
    if max(auc_value, 1 - auc_value) >= min_auc and target.is_separated(scores, trial_count):
        message = f"It separates {target.contrast}, with an AUC of {auc_value:.3f}."
        yield Leak(column=variable.name, test="separation", message=message)


def _iter_pattern_leaks(variable: Variable, target: Target, trial_count: int) -> Iterator[Leak]:
    if variable.kind == "assay" and abs(target.compute_auc(variable.values) - 0.5) > MAX_TWO_SIDED_AUC - 0.5:
        return
    for label, values in variable.iter_encodings():
        scores = target.predict_from_neighbours(values)
        if target.is_separated(scores, trial_count):
            message = (
                f"Its {label} separate {target.contrast}, "
                f"with a cross-validated AUC of {target.compute_auc(scores):.3f}."
            )
            yield Leak(column=variable.name, test="separation", message=message)
            return


def _iter_correction_marks(variables: Sequence[Variable], held: Sequence[Variable]) -> Iterator[Mark]:
    """A team can compare a corrected column with the one that it holds."""
    for variable in variables:
        for earlier in (earlier for earlier in held if earlier.name == variable.name):
            is_changed = np.array([a != b for a, b in zip(earlier.cells, variable.cells, strict=True)])
            yield Mark(variable.name, CORRECTION_TEST, "It is corrected", np.flatnonzero(is_changed))
            yield Mark(variable.name, CORRECTION_TEST, "It is unchanged", np.flatnonzero(~is_changed))
