"""The meaning of an asterisk before a number, which depends on the instrument that wrote the file."""

import numpy as np

from studyvault.tables.cells import CellStore


def detect_star_side(store: CellStore) -> str | None:
    """The limit side that one star denotes in this file: "<", "" for a plain estimate, or None if unknown.

    Bio-Plex stars an estimate beyond either end of its curve. Others use * for below and ** for above.
    """
    if not _has_starred_numbers(store):
        return None
    if store.has_match(r"\*\* ?\d"):
        return "<"
    return "" if store.has_match(r"OOR ?[<>]|Obs[ .]Conc") else None


def describe_stars(store: CellStore) -> list[str]:
    """A note on how starred numbers were read, if the file has any."""
    if not _has_starred_numbers(store):
        return []
    if detect_star_side(store) == "":
        return ["A starred number is the instrument's estimate beyond its curve, and is read as that number."]
    return ["One star before a number means below the limit, and two mean above it."]


def find_implausible_stars(values: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """The indices of the starred `values` that are too high to be a lower detection limit.

    A lower limit is at most the median of the measured values. One that is repeated may reach their maximum,
    since plates have different limits.
    """
    starred, measured = np.flatnonzero(sides == "*"), values[(sides == "") & ~np.isnan(values)]
    if not len(starred) or not len(measured):
        return starred[:0]
    _, inverse, counts = np.unique(values[starred], return_inverse=True, return_counts=True)
    return starred[values[starred] > np.where(counts[inverse] > 1, measured.max(), np.median(measured))]


def _has_starred_numbers(store: CellStore) -> bool:
    return store.has_character("*") and store.has_match(r"(^|[\s\v*])\* ?[-.,]?\d")
