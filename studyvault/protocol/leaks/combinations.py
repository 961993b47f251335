"""Variables that give the outcome together: by a difference, by a cross-table, or by a linear model."""

from collections.abc import Iterator, Sequence
from itertools import combinations, permutations

import numpy as np

from analysis.checks import Floats
from studyvault.protocol.leaks.follow_up import iter_ordering_clauses
from studyvault.protocol.leaks.target import ASSOCIATION_THRESHOLD, MIN_MARKED_COUNT, Target
from studyvault.protocol.leaks.variables import Variable
from studyvault.records.release import Leak
from studyvault.tables.formatting import format_list

# Of the variables that are not assays, pairs and the linear model take this many. The cost is quadratic.
MAX_COMBINED_COUNT = 60
MAX_CROSSED_LEVELS = 30
# A variable with this AUC alone is left out, since any other would lift it over the threshold by chance.
MAX_SINGLE_AUC = 0.93
# A difference with an assay is tested if it cancels this share of the variance of both terms, as two ages do.
MIN_CANCELLED_VARIANCE = 0.5
RIDGE_PENALTY = 1e-4


def find_combination_leaks(variables: Sequence[Variable], target: Target) -> list[Leak]:
    """Return a leak for each combination with a variable that teams do not hold yet."""
    variables = [variable for variable in variables if _is_combinable(variable, target)]
    assays = [variable for variable in variables if variable.kind == "assay"]
    others = [variable for variable in variables if variable.kind != "assay"][:MAX_COMBINED_COUNT]
    leaks, paired = [], set[Variable]()
    for pair, message in (
        *_iter_difference_leaks(others + assays, target),
        *_iter_cross_leaks(others, target),
    ):
        if not paired.issuperset(pair):
            paired.update(pair)
            leaks.append(_build_leak(pair, message))
    return leaks + list(_iter_linear_leaks([other for other in others if other not in paired], target))


def _is_combinable(variable: Variable, target: Target) -> bool:
    has_value = ~np.isnan(variable.values)
    if has_value.sum() < MIN_MARKED_COUNT or (has_value.all() and not np.ptp(variable.values)):
        return False
    ranks = _rank_levels(variable)
    single_aucs = (
        0.5 + abs(target.compute_auc(ranks) - 0.5),
        target.compute_auc(target.predict_from_neighbours(ranks)),
    )
    return max(single_aucs) < MAX_SINGLE_AUC


def _rank_levels(variable: Variable) -> Floats:
    """Return each row's level in sorted order, with missing as a last level."""
    return np.unique(variable.values, return_inverse=True)[1].astype(float)


def _build_leak(variables: Sequence[Variable], message: str) -> Leak:
    """The leak is of the last variable that can still be withheld."""
    *others, last = sorted(variables, key=lambda variable: not variable.is_held)
    names = format_list([other.name for other in others], MAX_COMBINED_COUNT)
    held_clause = ", which teams already hold" * all(other.is_held for other in others)
    test = "combination:" + ",".join(sorted(variable.name for variable in variables))
    return Leak(column=last.name, test=test, message=f"Together with {names}{held_clause}, {message}.")


def _describe_separation(scores: Floats, target: Target) -> str:
    return f"separates {target.contrast}, with a cross-validated AUC of {target.compute_auc(scores):.3f}"


def _iter_difference_leaks(
    variables: Sequence[Variable], target: Target
) -> Iterator[tuple[Sequence[Variable], str]]:
    numeric = [variable for variable in variables if variable.is_numeric]
    if len(numeric) < 2:
        return
    residuals = np.column_stack([_center_within_classes(variable.values, target) for variable in numeric])
    covariance = residuals.T @ residuals
    pairs = []
    for (i, first), (j, second) in combinations(enumerate(numeric), 2):
        variances = covariance[i, i], covariance[j, j]
        is_cancelled = sum(variances) - 2 * covariance[i, j] < (1 - MIN_CANCELLED_VARIANCE) * min(variances)
        if not (first.is_held and second.is_held) and (
            is_cancelled or "assay" not in (first.kind, second.kind)
        ):
            pairs.append((first, second))
    follows_time = {variable for variable in numeric if any(iter_ordering_clauses(variable.values, target))}
    for first, second in pairs:
        difference = second.values - first.values
        scores = target.predict_from_neighbours(difference)
        if target.is_separated(scores, len(pairs)):
            yield (first, second), f"their difference {_describe_separation(scores, target)}"
        elif follows_time.isdisjoint((first, second)) and (
            clause := next(iter_ordering_clauses(difference, target), None)
        ):
            yield (first, second), f"their difference {clause}"


def _center_within_classes(values: Floats, target: Target) -> Floats:
    residuals = np.zeros(len(values))
    for group in (target.cases, ~target.cases):
        if (rows := group & ~np.isnan(values)).any():
            residuals[rows] = values[rows] - values[rows].mean()
    return residuals


def _iter_cross_leaks(
    variables: Sequence[Variable], target: Target
) -> Iterator[tuple[Sequence[Variable], str]]:
    """Test each variable within the levels of each other."""
    ranks = {variable: _rank_levels(variable) for variable in variables}
    pairs = [
        (first, second)
        for first, second in permutations(variables, 2)
        if ranks[first].max() < MAX_CROSSED_LEVELS and not (first.is_held and second.is_held)
    ]
    for first, second in pairs:
        scores = target.predict_from_neighbours(ranks[first] * len(target.classes) + ranks[second])
        if target.is_separated(scores, len(pairs)):
            yield (first, second), f"it {_describe_separation(scores, target)}"


def _iter_linear_leaks(variables: Sequence[Variable], target: Target) -> Iterator[Leak]:
    """Fit all `variables`. If they give the outcome, yield a leak for a subset that needs each of its members."""
    if len(variables) < 2 or all(variable.is_held for variable in variables):
        return
    blocks = [_build_design_block(variable) for variable in variables]
    design = np.column_stack([np.ones(len(target.classes)), *blocks])
    owners = np.repeat(np.arange(-1, len(blocks)), [1, *(block.shape[1] for block in blocks)])
    folds = []
    for is_test in target.test_folds:
        rows = ~is_test & target.is_scored
        gram = design[rows].T @ design[rows] + RIDGE_PENALTY * len(design) * np.eye(len(owners))
        folds.append((is_test, gram, design[rows].T @ target.cases[rows]))

    def predict_out_of_fold(indices: set[int]) -> Floats:
        columns, scores = np.flatnonzero(np.isin(owners, [-1, *indices])), np.empty(len(design))
        for is_test, gram, moments in folds:
            weights = np.linalg.solve(gram[columns][:, columns], moments[columns])
            scores[is_test] = design[is_test][:, columns] @ weights
        return scores

    needed = set(range(len(variables)))
    if not target.is_separated(predict_out_of_fold(needed)):
        return
    # New variables go first, so that none is blamed for what the held ones give without it.
    for index in sorted(needed, key=lambda index: variables[index].is_held):
        if target.compute_auc(predict_out_of_fold(needed - {index})) >= ASSOCIATION_THRESHOLD:
            needed.remove(index)
    subset = [variables[index] for index in sorted(needed)]
    if len(subset) > 1 and not all(variable.is_held for variable in subset):
        yield _build_leak(subset, f"it {_describe_separation(predict_out_of_fold(needed), target)}")


def _build_design_block(variable: Variable) -> Floats:
    """Return standardised values if they are numbers, and indicators of being missing and of common levels."""
    is_missing = np.isnan(variable.values)
    present = variable.values[~is_missing]
    columns = [is_missing] if is_missing.any() else []
    if variable.is_numeric:
        columns.append(np.where(is_missing, 0, variable.values - present.mean()) / (present.std() or 1))
    levels, counts = np.unique_counts(present)
    if not variable.is_numeric:
        commonest = np.argsort(-counts, kind="stable")[:MAX_CROSSED_LEVELS]
        columns += [variable.values == levels[i] for i in commonest if counts[i] >= MIN_MARKED_COUNT]
    return np.array(columns, float).reshape(-1, len(is_missing)).T
