"""A random forest that resamples subjects, and can favour covariates over many features (Harbron 2006)."""

import numpy as np

from analysis.checks import Bools, Floats, Ints, Rng
from analysis.compilation import compile_kernel
from analysis.discovery.scorers import LEAF, MAX_DEPTH, Trees


def fit_random_forest(
    outcome: Bools,
    x: Floats,
    subject: Ints,
    *,
    trees: int = 500,
    covariates: int = 0,
    covariate_share: float | None = None,
    rng: Rng = None,
) -> Trees:
    """Fully grown trees, split by Gini impurity on the square root of the number of columns.

    The last `covariates` columns are offered at every split besides those drawn or, with `covariate_share`,
    take that share of the draws. `subject` numbers the rows' subjects from 0.
    """
    if trees < 1:
        raise ValueError(f"trees must be at least 1, got {trees}")
    if not 0 <= covariates <= x.shape[1]:
        raise ValueError(f"covariates must be in [0, {x.shape[1]}], got {covariates}")
    if covariate_share is not None and not 0 <= covariate_share <= 1:
        raise ValueError(f"covariate_share must be in [0, 1], got {covariate_share}")
    generator, subjects = np.random.default_rng(rng), int(subject.max()) + 1
    columns, case = np.ascontiguousarray(x.T, dtype=float), outcome.astype(float)
    forced_count = covariates if covariate_share is None else 0
    draw_count = int(np.sqrt(x.shape[1] - forced_count))
    forest = Trees([], [], [], [])
    column_pool, (feature, left) = np.arange(x.shape[1]), np.empty((2, 2 * len(x)), np.int64)
    value = np.empty(2 * len(x))
    for seed in generator.integers(2**32, size=trees):
        weight = np.bincount(generator.integers(subjects, size=subjects), minlength=subjects)[subject]
        root, sampling_options = (
            len(forest.feature),
            (covariates, forced_count, draw_count, float(covariate_share or 0)),
        )
        nodes = _grow_tree(
            columns, case, weight, column_pool, *sampling_options, seed, root, feature, value, left
        )
        forest.roots.append(root)
        forest.feature.extend(feature[:nodes].tolist())
        forest.value.extend(value[:nodes].tolist())
        forest.left.extend(left[:nodes].tolist())
    return forest


@compile_kernel()
def _grow_tree(
    columns: Floats,
    case: Floats,
    weight: Ints,
    column_pool: Ints,
    covariates: int,
    forced_count: int,
    draw_count: int,
    share: float,
    seed: int,
    root: int,
    feature: Ints,
    value: Floats,
    left: Ints,
) -> int:
    """Write one tree to `feature`, `value` and `left`, breadth first. Returns its number of nodes."""
    np.random.seed(seed)
    rows, keys = np.empty(len(case), np.int64), np.empty(len(case))
    spans = np.zeros((len(feature), 3), np.int64)
    for row in range(len(case)):
        if weight[row]:
            rows[spans[0, 1]] = row
            spans[0, 1] += 1
    node, nodes, first_covariate = 0, 1, len(column_pool) - covariates
    while node < nodes:
        start, stop, depth = spans[node, 0], spans[node, 1], spans[node, 2]
        total = cases = 0.0
        for position in range(start, stop):
            total += weight[rows[position]]
            cases += weight[rows[position]] * case[rows[position]]
        feature[node], value[node], left[node] = LEAF, cases / total, 0
        best_purity, next_feature, next_covariate = 0.0, 0, first_covariate
        for draw in range(forced_count + draw_count if 0 < cases < total and depth < MAX_DEPTH else 0):
            # A partial Fisher-Yates shuffle of each part of `column_pool` samples without replacement.
            draws_covariate = (
                draw < forced_count or next_feature == first_covariate or np.random.random() < share
            )
            if draws_covariate and next_covariate < len(column_pool):
                slot, end = next_covariate, len(column_pool)
                next_covariate += 1
            else:
                slot, end = next_feature, first_covariate
                next_feature += 1
            other = slot + int(np.random.random() * (end - slot))
            column_pool[slot], column_pool[other] = column_pool[other], column_pool[slot]
            _sort_rows(rows, keys, start, stop, columns[column_pool[slot]])
            below = cases_below = 0.0
            for position in range(start, stop - 1):
                below += weight[rows[position]]
                cases_below += weight[rows[position]] * case[rows[position]]
                if keys[position] < keys[position + 1]:
                    purity = cases_below**2 / below + (cases - cases_below) ** 2 / (total - below)
                    if purity > best_purity:
                        middle = keys[position] / 2 + keys[position + 1] / 2
                        best_purity, feature[node] = purity, column_pool[slot]
                        value[node] = (
                            middle if keys[position] <= middle < keys[position + 1] else keys[position]
                        )
        if feature[node] != LEAF:
            edge = start
            for position in range(start, stop):
                if columns[feature[node], rows[position]] <= value[node]:
                    rows[edge], rows[position] = rows[position], rows[edge]
                    edge += 1
            left[node] = root + nodes
            spans[nodes, 0], spans[nodes, 1], spans[nodes, 2] = start, edge, depth + 1
            spans[nodes + 1, 0], spans[nodes + 1, 1], spans[nodes + 1, 2] = edge, stop, depth + 1
            nodes += 2
        node += 1
    return nodes


@compile_kernel()
def _sort_rows(rows: Ints, keys: Floats, start: int, stop: int, column: Floats) -> None:
    """Shell-sort `rows[start:stop]` by `column`. Most nodes are small, and argsort would allocate for each."""
    for position in range(start, stop):
        keys[position] = column[rows[position]]
    gap = stop - start
    while gap > 1:
        gap = gap // 3 + 1 if gap > 8 else 1
        for position in range(start + gap, stop):
            key, row, target = keys[position], rows[position], position
            while target - gap >= start and keys[target - gap] > key:
                keys[target], rows[target] = keys[target - gap], rows[target - gap]
                target -= gap
            keys[target], rows[target] = key, row
