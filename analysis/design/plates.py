"""Plate geometry: well names, reserved wells and the number of plates."""

from collections.abc import Iterable, Sequence

_PLATE_ROWS = {6: 2, 12: 3, 24: 4, 48: 6, 96: 8, 384: 16}


def well_names(size: int, rows: int | None = None) -> tuple[str, ...]:
    """List the names of a plate's wells in run order, down each column.

    Parameters
    ----------
    size : int
        Number of wells.
    rows : int, optional
        Number of rows, at most 52, which must divide `size`. By default that of a standard plate of 6, 12,
        24, 48, 96 or 384 wells. Any other size is a batch, whose positions are numbered.

    Returns
    -------
    tuple of str
        "A1", "B1", ... for a plate, or "1", "2", ... for a batch.

    Examples
    --------
    >>> from analysis import well_names
    >>> well_names(6)
    ('A1', 'B1', 'A2', 'B2', 'A3', 'B3')
    """
    rows = _PLATE_ROWS.get(size) if rows is None else rows
    if size < 1 or (rows is not None and (not 0 < rows <= 52 or size % rows)):
        raise ValueError("a plate needs at least one well, in up to 52 rows of equal length")
    if rows is None:
        return tuple(str(number + 1) for number in range(size))
    letters = ["A" * (row // 26) + chr(ord("A") + row % 26) for row in range(rows)]
    return tuple(f"{letters[well % rows]}{well // rows + 1}" for well in range(size))


def list_usable_wells(names: Sequence[str], reserved: Iterable[str]) -> list[int]:
    reserved_names = set(map(str, reserved))
    if unknown_names := reserved_names - set(names):
        raise ValueError(
            f"there is no well {min(unknown_names)} to reserve: they run from {names[0]} to {names[-1]}"
        )
    return [well for well, name in enumerate(names) if name not in reserved_names]


def count_required_plates(aliquots: int, usable: int, pooled: int) -> int:
    if usable <= pooled:
        raise ValueError("the reserved wells and pooled controls leave no room for specimens")
    return -(-aliquots // (usable - pooled))
