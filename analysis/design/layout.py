"""Run order: the assignment of specimens to plates or batches, balanced without revealing an outcome."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from analysis.checks import Bools, Ints, Rng, as_booleans, as_seed, freeze_array
from analysis.design.matching import as_column, cross_levels, is_missing
from analysis.design.plates import count_required_plates, list_usable_wells, well_names
from analysis.design.random_stream import RandomStream
from analysis.design.rounding import round_dependently

# With fewer of a class on a plate, one known or guessed outcome is too informative about the others.
MIN_CLASS_COUNT = 5


@dataclass(frozen=True)
class Well:
    """One filled well.

    Attributes
    ----------
    plate : int
        Plate number, from 1.
    position : int
        Position on the plate in run order, from 1.
    name : str
        Name of the well, such as "A1".
    specimen : int or None
        Row index of the specimen. None for a pooled control.
    kind : {"primary", "duplicate", "pooled"}
        The kind of aliquot.
    """

    plate: int
    position: int
    name: str
    specimen: int | None
    kind: Literal["primary", "duplicate", "pooled"]


@dataclass(frozen=True, eq=False)
class Layout:
    """One team's run order.

    A team may see each well's plate, position and name beside its code, and nothing else: the seed and the
    layout together reveal outcomes, and `reason` reveals a bound on the hidden counts.

    Attributes
    ----------
    wells : tuple of Well
        The filled wells, in run order.
    plate : ndarray of int, shape (n,)
        Plate number of each specimen's primary aliquot.
    plates : int
        Number of plates.
    reserved : tuple of str
        Names of the wells that are empty on every plate.
    validation_balanced, training_balanced : bool
        Whether each part of the split is balanced on outcome. An unbalanced part is assigned at random.
    reason : str or None
        Why a part is not balanced, if one is not.
    seed : int
        Seed that reproduces the result when passed as `rng`.
    """

    wells: tuple[Well, ...]
    plate: Ints
    plates: int
    reserved: tuple[str, ...]
    validation_balanced: bool
    training_balanced: bool
    reason: str | None
    seed: int


def run_order(
    outcome: ArrayLike,
    training: ArrayLike | None,
    *,
    match: Sequence[ArrayLike] = (),
    size: int = 96,
    rows: int | None = None,
    reserved: Iterable[str] = (),
    duplicates: int | Sequence[int] = 0,
    pooled: int = 0,
    rng: Rng = None,
) -> Layout:
    """Assign specimens to plates and wells at random, balanced on outcome and matching variables.

    The training and validation parts are balanced separately, so that released training outcomes do not
    predict hidden ones. A part is not balanced if a plate would hold fewer than five of its cases or
    controls.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case, or for an event.
    training : array_like of bool, shape (n,), or None
        True for the specimens whose outcomes Step 2 releases. None in a study with no split.
    match : sequence of array_like of shape (n,), optional
        Matching variables, as levels or bands. A missing value is a level of its own.
    size : int, default 96
        Number of wells on a plate, or of positions in a batch.
    rows : int, optional
        Number of rows on a plate, as in `well_names`.
    reserved : iterable of str, optional
        Names of the wells to leave empty on every plate.
    duplicates : int or sequence of int, default 0
        Number of specimens that get a second aliquot or, if those aliquots already exist, the row index of
        each.
    pooled : int, default 0
        Number of pooled quality controls on each plate.
    rng : int or numpy.random.Generator, optional
        Seed or generator of the random draws.

    Returns
    -------
    Layout
        The `wells` in run order, and the `seed`.

    References
    ----------
    .. [1] Pepe, Feng, Janes, Bossuyt and Potter (2008). Pivotal evaluation of the accuracy of a biomarker
       used for classification or prediction: standards for study design. Journal of the National Cancer
       Institute.

    Examples
    --------
    >>> from analysis import run_order
    >>> layout = run_order([1] * 20 + [0] * 20, None, size=24, rng=1)
    >>> layout.plates, int((layout.plate[:20] == 1).sum())
    (2, 10)
    """
    outcome = as_booleans(outcome, "outcome")
    count, seed = len(outcome), as_seed(rng)
    training = np.zeros(count, bool) if training is None else as_booleans(training, "training", count)
    names = well_names(size, rows)
    usable = list_usable_wells(names, reserved)
    candidates, duplicate_count = (
        (list(duplicates), len(duplicates))
        if isinstance(duplicates, Sequence)
        else (list(range(count)), duplicates)
    )
    if training.all():
        raise ValueError("there are no validation specimens to lay out")
    if (
        not 0 <= duplicate_count <= len(candidates)
        or pooled < 0
        or not all(0 <= row < count for row in candidates)
    ):
        raise ValueError("duplicates must be between 0 and the number of specimens, and pooled 0 or more")
    stream = RandomStream(seed)
    # Round-robin assignment fills the plates evenly. A nearly empty last plate could not be balanced.
    plates = count_required_plates(count + duplicate_count, len(usable), pooled)
    slots = stream.draw_permutation(plates)[np.arange(count + duplicate_count) % plates]
    plate, validation_balanced, training_balanced = _assign_plates(
        outcome, training, _assign_strata(match, count), slots, stream
    )
    duplicated = _choose_duplicates(plate, candidates, slots[count:], stream)
    contents: list[list[tuple]] = [[(None, "pooled")] * pooled for _ in range(plates)]
    for aliquot, (specimen, plate_index) in enumerate(
        zip([*range(count), *duplicated], [*plate, *slots[count:]], strict=True)
    ):
        contents[plate_index].append((specimen, "primary" if aliquot < count else "duplicate"))
    wells = [
        Well(plate_index + 1, well + 1, names[well], *aliquots[index])
        for plate_index, aliquots in enumerate(contents)
        for well, index in zip(usable, stream.draw_permutation(len(aliquots)), strict=False)
    ]
    part = None
    if not validation_balanced:
        part = "validation"
    elif training.any() and not training_balanced:
        part = "training"
    return Layout(
        wells=tuple(wells),
        plate=freeze_array(plate + 1),
        plates=plates,
        reserved=tuple(names[well] for well in sorted(set(range(size)) - set(usable))),
        validation_balanced=validation_balanced,
        training_balanced=training_balanced,
        reason=f"a plate would hold fewer than {MIN_CLASS_COUNT} {part} cases or controls" if part else None,
        seed=seed,
    )


def _assign_strata(match: Sequence[ArrayLike], count: int) -> Ints:
    """Return each specimen's stratum. A missing value is a level of its own."""
    columns = [as_column(values, "a matching variable", count) for values in match]
    return cross_levels(
        [np.where(is_missing(column), -1, np.unique(column, return_inverse=True)[1]) for column in columns],
        count,
    )


def _assign_plates(
    outcome: Bools, training: Bools, stratum: Ints, slots: Ints, stream: RandomStream
) -> tuple[Ints, bool, bool]:
    """Return each specimen's plate, and whether the validation and the training part are balanced."""
    plate, hidden, count = np.empty(len(outcome), np.int64), ~training, len(outcome)
    plates, boundary = int(slots.max()) + 1, int(hidden.sum())
    balanced = _assign_balanced_plates(outcome[hidden], stratum[hidden], slots[:boundary], plates, stream)
    if balanced is None:
        return slots[stream.draw_permutation(count)], False, False
    plate[hidden], training_slots = balanced, slots[boundary:count]
    # Until Step 2 the training outcomes are hidden too, so the same minimum count applies to them.
    balanced = _assign_balanced_plates(outcome[training], stratum[training], training_slots, plates, stream)
    plate[training] = (
        training_slots[stream.draw_permutation(len(training_slots))] if balanced is None else balanced
    )
    return plate, True, balanced is not None


def _assign_balanced_plates(
    outcome: Bools, stratum: Ints, slots: Ints, plates: int, stream: RandomStream
) -> Ints | None:
    """Return the plates of one part of the split, or None if a plate would hold too few of a class.

    Slots are first assigned to strata, independently of outcomes. Each slot then holds a case with
    probability equal to its stratum's proportion of cases. So no count that a team can make on a plate is
    informative.
    """
    if len(outcome) < 2 * MIN_CLASS_COUNT * plates:
        return None
    slot_stratum = np.roll(np.sort(stratum), int(stream.draw_uniform() * len(stratum)))
    probability = np.bincount(stratum, outcome)[slot_stratum] / np.bincount(stratum)[slot_stratum]
    if (
        min(np.bincount(slots, share).min() for share in (probability, 1 - probability))
        < MIN_CLASS_COUNT - 1e-9
    ):
        return None
    is_case_slot = round_dependently(slot_stratum, slots, probability, stream)
    plate = np.empty(len(outcome), np.int64)
    plate[np.lexsort((stream.draw_uniforms(len(outcome)), outcome, stratum))] = slots[
        np.lexsort((is_case_slot, slot_stratum))
    ]
    return plate


def _choose_duplicates(plate: Ints, candidates: list[int], slots: Ints, stream: RandomStream) -> list[int]:
    """Choose a specimen for each slot, from another plate where possible, so that precision spans plates.

    The choice ignores outcomes, because a team can identify duplicates by their values.
    """
    remaining, chosen = [candidates[index] for index in stream.draw_permutation(len(candidates))], []
    for slot in slots:
        on_other_plates = (i for i in range(len(remaining) - 1, -1, -1) if plate[remaining[i]] != slot)
        chosen.append(remaining.pop(next(on_other_plates, -1)))
    return chosen
