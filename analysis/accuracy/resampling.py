"""Bootstrap resamples, held as the number of times that each row was drawn."""

from collections.abc import Iterator

import numpy as np

from analysis.checks import Bools, Ints

# Blocks hold about this many weights, to fit the processor's cache, but no fewer than 16 resamples.
_BLOCK_CELLS = 2**17


def check_resample_count(n_resamples: int) -> None:
    if n_resamples < 100:
        raise ValueError(f"n_resamples must be at least 100, got {n_resamples}")


def assign_resampling_units(
    outcome: Bools, subject: Ints | None, stratum: Ints | None = None
) -> tuple[Ints, Ints]:
    """Return each row's unit of resampling, and the sizes of the groups that units are drawn within.

    A unit is a subject. The groups are subjects with only case samples, with both kinds, and with only
    control samples (by `stratum`, if given). Units are numbered through one group after another.
    """
    subject = np.arange(len(outcome)) if subject is None else subject
    group = np.zeros(subject.max() + 1, np.int64)
    np.maximum.at(group, subject[~outcome], 2 if stratum is None else 2 + stratum[~outcome])
    group[subject[outcome]] = group[subject[outcome]] > 0
    unit_index = np.empty_like(group)
    unit_index[group.argsort(kind="stable")] = np.arange(len(group))
    sizes = np.bincount(group)
    return unit_index[subject], sizes[sizes > 0]


def draw_counts(generator: np.random.Generator, size: int, draws: Ints) -> Ints:
    """Return how often each of `size` units is drawn, in one row per resample of `draws[i]` draws."""
    indices = generator.integers(size, size=draws.sum())
    indices += np.repeat(np.arange(len(draws)) * size, draws)
    return np.bincount(indices, minlength=len(draws) * size).reshape(len(draws), size)


def get_block_sizes(n_resamples: int, rows: int) -> list[int]:
    check_resample_count(n_resamples)
    step = max(16, _BLOCK_CELLS // rows)
    return [min(step, n_resamples - start) for start in range(0, n_resamples, step)]


def draw_weights(generator: np.random.Generator, unit: Ints, sizes: Ints, n_resamples: int) -> Iterator[Ints]:
    """Yield blocks of weights, of shape (resamples, specimens). `unit` and `sizes` are from `assign_resampling_units`."""
    total = int(sizes.sum())
    blocks = get_block_sizes(n_resamples, len(unit))
    size = np.repeat(sizes, sizes).astype(float)
    first = np.repeat(sizes.cumsum() - sizes, sizes) + total * np.arange(blocks[0])[:, None]
    for block in blocks:
        uniforms = generator.random((block, total))
        uniforms *= size
        indices = uniforms.astype(np.int64)
        indices += first[:block]
        yield np.bincount(indices.ravel(), minlength=indices.size).reshape(block, total).take(unit, axis=1)
