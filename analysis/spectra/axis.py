"""The m/z axis, and the checks on spectra that lie on it."""

import numpy as np
from numpy.typing import ArrayLike

from analysis.checks import Floats


def to_flight_time(mz: ArrayLike) -> Floats:
    """Return the square root of m/z. It keeps the sign, as an instrument's first m/z can be just below zero."""
    return np.sign(mz) * np.sqrt(np.abs(mz))


def to_mz(time: ArrayLike) -> Floats:
    """Invert `to_flight_time`."""
    return np.sign(time) * np.square(time)


def compute_spacing(mz: Floats) -> Floats:
    """Return the width in m/z of each point, so that a weighted sum is an area."""
    return np.gradient(mz) if len(mz) > 1 else np.ones(1)


def as_spectra(mz: ArrayLike, spectra: ArrayLike) -> tuple[Floats, Floats]:
    """Validate the axis and the spectra, one per row. Raises ValueError at the first problem."""
    axis, rows = np.asarray(mz, dtype=float), np.asarray(spectra)
    if rows.dtype != np.float32:  # Converting these would copy the whole matrix at twice its size.
        rows = rows.astype(float, copy=False)
    if axis.ndim != 1 or rows.ndim != 2 or rows.shape[1] != len(axis) or not rows.size:
        raise ValueError(f"spectra of shape {rows.shape} need one row each and a column for each m/z")
    if not np.isfinite(axis).all() or (np.diff(axis) <= 0).any():
        raise ValueError("m/z must be finite and rise from each point to the next")
    if not (finite := np.isfinite(rows)).all():
        row, point = np.argwhere(~finite)[0]
        raise ValueError(
            f"spectrum {row + 1} has {rows[row, point]} at point {point + 1} (m/z {axis[point]:.10g})"
        )
    return axis, rows
