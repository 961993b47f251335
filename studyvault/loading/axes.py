"""Inference of the m/z and retention time axes from a table's headers."""

import re
from collections.abc import Sequence

import numpy as np

from studyvault.tables.normalization import normalize_text
from studyvault.tables.spectra.axis import is_profile

MIN_SPECTRUM_POINTS = 100
_MZ_HEADER = re.compile(r"(?:m[/._]?z[ _=]?|x)?(-?\d+(?:[.,]\d+)?(?:e[-+]?\d+)?)", re.IGNORECASE)
_MZ_AND_TIME_HEADER = re.compile(r"(\d+\.\d+)@(\d+(?:\.\d+)?)|M(\d+(?:\.\d+)?)T(\d+(?:\.\d+)?)(?:_\d+)?")
_MZ_COLUMN = re.compile(r"(row |average )?(m[/.]?z|mzmed)")
_TIME_COLUMN = re.compile(r"(row |average )?(rt|rtmed|retention[ _.]time) ?([(\[]\w+[)\]])?")
_MAX_SEARCHED_COLUMNS = 50


def find_axis_columns(columns: Sequence[str]) -> tuple[str | None, str | None]:
    """Return a peak table's columns of m/z and of retention time, with None for one that it lacks."""
    mz_column, time_column = (
        next(
            (name for name in columns[:_MAX_SEARCHED_COLUMNS] if pattern.fullmatch(normalize_text(name))),
            None,
        )
        for pattern in (_MZ_COLUMN, _TIME_COLUMN)
    )
    return mz_column, time_column


def list_axis_names(names: Sequence[str]) -> list[str]:
    """Return the largest group of `names` that encodes an m/z axis, or none."""
    groups = (list(filter(pattern.fullmatch, names)) for pattern in (_MZ_AND_TIME_HEADER, _MZ_HEADER))
    group = max(groups, key=len)
    return group if group and parse_axes(group)[0] is not None else []


def parse_axes(names: list[str]) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Return the m/z and the retention time that `names` encode, with None for an axis that they do not."""
    if all(pairs := [_MZ_AND_TIME_HEADER.fullmatch(name) for name in names]):
        mz, times = np.array([[float(part) for part in pair.groups() if part] for pair in pairs if pair]).T
        return mz, times
    if not all(matches := [_MZ_HEADER.fullmatch(name) for name in names]):
        return None, None
    mz = np.array([float(match[1].replace(",", ".")) for match in matches if match])
    if not np.isfinite(mz).all():
        return None, None
    if names[0].lower().startswith("m") or (mz % 1).any():
        return mz, None
    # Integer headers are usually column numbers or gene IDs, unless they are spaced like a profile spectrum.
    is_counter = mz[0] <= 1 and (np.diff(mz) == 1).all()
    return (mz if (np.diff(mz) > 0).all() and is_profile(mz) and not is_counter else None), None


def is_spectrum_axis(mz: np.ndarray | None, times: np.ndarray | None) -> bool:
    """Whether the axes are those of raw profile spectra, as opposed to a list of peaks."""
    if mz is None or times is not None or len(mz) < MIN_SPECTRUM_POINTS:
        return False
    return bool((np.diff(mz) > 0).all()) and is_profile(mz)
