"""Compiled loops. Import this module lazily: numba takes most of a second to load."""

from math import factorial, log

import numpy as np
from numba import njit, uint64

from analysis.checks import Bools, Floats, Ints
from analysis.compilation import compile_kernel

_LN2 = log(2)
_HIGHER_SIBLINGS = np.triu(np.ones((4, 4)), 1)
_PREFETCH_ROWS = np.uint64(64)
_TAYLOR_COEFFICIENTS = tuple(1 / factorial(power) for power in range(11, -1, -1))


@compile_kernel(fastmath={"contract"})
def sum_earlier_weights(
    edges: Ints, rank: Ints, weight: Floats, is_queried: Bools, levels: Ints, tree: Floats, out: Floats
) -> float:
    """For each queried row, sum the weight in earlier steps with a lower rank (out[0]) and an equal rank (out[1]).

    `tree` is a 4-ary Fenwick tree, with one of `levels` for each base-4 digit of a rank. An entry is the
    weight under its lower siblings. Every traversal has the same length, so no branch is mispredicted. The
    return value only keeps the compiler from removing the prefetching reads.
    """
    one, two, three = uint64(1), uint64(2), uint64(3)  # Unsigned indices spare the test for a negative one.
    prefetch_sum = 0.0
    for step in range(len(edges) - 1):
        start, stop = uint64(edges[step]), uint64(edges[step + 1])
        for row in range(start, stop):
            if row % _PREFETCH_ROWS == 0:
                for next_row in range(row, min(row + _PREFETCH_ROWS, uint64(len(rank)))):
                    prefetch_sum += tree[uint64(rank[next_row])]
            if is_queried[row]:
                node, following, lower, through = uint64(rank[row]), uint64(rank[row]) + one, 0.0, 0.0
                for level in range(len(levels)):
                    lower += tree[uint64(levels[level]) + node]
                    through += tree[uint64(levels[level]) + following]
                    node, following = node >> two, following >> two
                out[0, row], out[1, row] = lower, through - lower
        for row in range(start, stop):
            node, amount = uint64(rank[row]), weight[row]
            if amount > 0:
                for level in range(len(levels)):
                    digit = node & three
                    first = uint64(levels[level]) + node - digit
                    for sibling in range(1, 4):
                        tree[first + uint64(sibling)] += amount * _HIGHER_SIBLINGS[digit, sibling]
                    node >>= two
    return prefetch_sum


@njit(fastmath={"contract"})
def _compute_decay(x: float) -> float:
    """exp(-x) for x >= 0, to 1e-13. Unlike the library's, it compiles to vector instructions."""
    x = min(x, 700.0)
    halvings = np.int32(x * (1 / _LN2) + 0.5)
    rest, total = halvings * _LN2 - x, 0.0
    for coefficient in _TAYLOR_COEFFICIENTS:
        total = total * rest + coefficient
    return total * np.int64((1023 - halvings) << 52).view(np.float64)


@compile_kernel(fastmath={"contract"}, error_model="numpy")
def compute_efron_derivatives(
    edges: Ints, event: Bools, x: Floats, scale: Floats, beta: Floats, work: Floats
) -> None:
    """Each column's log partial likelihood and its derivatives, for x * scale, at its beta >= 0.

    The risk set grows from the last row. Its weights and moments are taken about its highest value so far,
    so nothing overflows or cancels, however wild an outlier. `work` has 12 rows of zeros. The first four
    become the events' distance below that top, its expectation, the information and the log likelihood.
    """
    observed, expected, information, likelihood = work[0], work[1], work[2], work[3]
    s0, s1, s2, later0, later1, later2 = work[4], work[5], work[6], work[7], work[8], work[9]
    top, product = work[10], work[11]
    width, factors = len(beta), 0
    for j in range(width):
        top[j], product[j] = x[len(x) - 1, j] * scale[j], 1.0
    for step in range(len(edges) - 2, -1, -1):
        start, stop = edges[step], edges[step + 1]
        deaths = (stop - start) * event[start]
        if deaths > 1:
            for j in range(width):
                later0[j], later1[j], later2[j] = s0[j], s1[j], s2[j]
        for row in range(stop - 1, start - 1, -1):
            values = x[row]
            if deaths > 1:
                for j in range(width):
                    rise = max(values[j] * scale[j] - top[j], 0.0)
                    rescale = _compute_decay(beta[j] * rise)
                    later2[j] = rescale * (later2[j] + rise * (2 * later1[j] + rise * later0[j]))
                    later1[j] = rescale * (later1[j] + rise * later0[j])
                    later0[j] *= rescale
            for j in range(width):
                value = values[j] * scale[j]
                rise, drop = max(value - top[j], 0.0), max(top[j] - value, 0.0)
                decay = _compute_decay(beta[j] * (rise + drop))
                rescale, weight = (decay, 1.0) if rise > 0 else (1.0, decay)
                s2[j] = rescale * (s2[j] + rise * (2 * s1[j] + rise * s0[j])) + weight * drop * drop
                s1[j] = rescale * (s1[j] + rise * s0[j]) + weight * drop
                s0[j] = rescale * s0[j] + weight
                top[j] = max(top[j], value)
        for death in range(deaths):
            values, tie_fraction = x[start + death], death / deaths
            for j in range(width):
                observed[j] += top[j] - values[j] * scale[j]
                product[j] *= s0[j] - tie_fraction * (s0[j] - later0[j])
            for j in range(width):
                inverse = 1 / (s0[j] - tie_fraction * (s0[j] - later0[j]))
                mean = (s1[j] - tie_fraction * (s1[j] - later1[j])) * inverse
                expected[j] += mean
                information[j] += (s2[j] - tie_fraction * (s2[j] - later2[j])) * inverse - mean * mean
            # Logarithms are slow, and 32 sums of weights cannot overflow their product.
            factors += 1
            if factors % 32 == 0:
                for j in range(width):
                    likelihood[j], product[j] = likelihood[j] - log(product[j]), 1.0
    for j in range(width):
        likelihood[j] -= log(product[j]) + beta[j] * observed[j]
