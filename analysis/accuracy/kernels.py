"""Compiled loops. Import this module lazily: numba takes most of a second to load."""

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from analysis.checks import Floats, Ints
from analysis.compilation import compile_kernel

Indices = NDArray[np.uint32]

# SplitMix64 (Steele, Lea and Flood 2014). Each output depends on its position alone, so the loop that
# makes them is vectorised, and no resample depends on which thread ran the others.
_INCREMENT, _FIRST_MULTIPLIER, _SECOND_MULTIPLIER = map(
    np.uint64, (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)
)
_BATCH_SIZE = 1024


@compile_kernel()
def merge_doubled_wins(values: Floats, others: Floats) -> Ints:
    """Compute `ranks.count_doubled_wins` in one merge pass."""
    counts = np.empty(len(values), np.int64)
    below = through = 0
    for i, value in enumerate(values):
        if i == 0 or value != values[i - 1]:
            below = through
            while below < len(others) and others[uint64(below)] < value:
                below += 1
            through = below
            while through < len(others) and others[uint64(through)] == value:
                through += 1
        counts[i] = below + through
    return counts


@compile_kernel()
def compute_resampled_aucs(
    seeds: NDArray[np.uint64],
    sizes: Ints,
    case_unit: Indices,
    control_unit: Indices,
    below: Indices,
    through: Indices,
) -> Floats:
    """For each seed, a resample's AUC.

    Units are drawn within groups of these `sizes`. Controls are in ascending order, and case i lies above
    the first `below[i]` of them and ties with the rest up to `through[i]`.
    """
    areas = np.empty(len(seeds))
    counts = np.empty(sizes.sum(), np.uint32)
    cumulative_controls = np.zeros(len(control_unit) + 1, np.uint32)
    random_bits = np.empty(_BATCH_SIZE // 2, np.uint64)
    indices = random_bits.view(np.uint32)
    for resample, state in enumerate(seeds):
        counts[:] = 0
        first = 0
        for size in sizes:
            group = counts[first : first + size]
            for offset in range(0, size, _BATCH_SIZE):
                batch = min(_BATCH_SIZE, size - offset)
                state = _fill_random_indices(random_bits, (batch + 1) // 2, state, uint64(size))
                for i in range(batch):
                    group[indices[i]] += 1
            first += size
        controls = uint64(0)
        for i in range(len(control_unit)):
            controls += counts[control_unit[i]]
            cumulative_controls[i + 1] = controls
        cases = wins = uint64(0)
        for i in range(len(case_unit)):
            weight = uint64(counts[case_unit[i]])
            cases += weight
            wins += weight * (uint64(cumulative_controls[below[i]]) + uint64(cumulative_controls[through[i]]))
        areas[resample] = wins / (2.0 * cases * controls)
    return areas


@compile_kernel()
def _fill_random_indices(
    random_bits: NDArray[np.uint64], count: int, state: np.uint64, size: np.uint64
) -> np.uint64:
    """Write two 32-bit integers below `size` to each of the first `count` items. Returns the next state."""
    half, low = uint64(32), uint64(0xFFFFFFFF)
    size &= low
    for i in range(count):
        state += _INCREMENT
        z = (state ^ (state >> uint64(30))) * _FIRST_MULTIPLIER
        z = (z ^ (z >> uint64(27))) * _SECOND_MULTIPLIER
        z ^= z >> uint64(31)
        random_bits[i] = ((z & low) * size >> half) | ((z >> half) * size & ~low)
    return state
