"""Matching variables, their strata, and the resulting balance between cases and controls."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from math import sqrt

import numpy as np
from numpy.typing import ArrayLike

from analysis.checks import Bools, Floats, Ints, as_labels, as_vector


@dataclass(frozen=True, eq=False)
class Match:
    """A matching variable for `matched_sample`. By default it is matched exactly.

    Parameters
    ----------
    name : str
        Unique name of the variable.
    values : array_like of shape (n,)
        One value per specimen: numbers or text. NaN, None and "" are missing.
    width : float, optional
        Match in bands of this width. Bands start at its multiples: ages 55 to 59 are one band of 5.
    within : float, optional
        Match within this distance, inclusive. It cannot be combined with `width`.
    marks : ndarray of str, shape (n,), optional
        For a value that is known only by a limit, such as ">89", that text, and otherwise "". Such a specimen
        has NaN in `values`, and matches only those with the same mark.
    is_date : bool, default False
        Whether `values` are ordinals of dates, which strata are then described by.
    """

    name: str
    values: ArrayLike
    width: float | None = None
    within: float | None = None
    marks: np.ndarray | None = None
    is_date: bool = False

    def __post_init__(self) -> None:
        if self.width is not None and self.within is not None:
            raise ValueError(f"match {self.name} in bands or within a distance, not both")
        if self.width is not None and not 0 < self.width < np.inf:
            raise ValueError(f"the band width of {self.name} must be above 0")
        if self.within is not None and not 0 <= self.within < np.inf:
            raise ValueError(f"the distance for {self.name} must be 0 or more")

    def get_column(self, rows: int) -> np.ndarray:
        """Validate the values, and return them as an array.

        Parameters
        ----------
        rows : int
            Number of specimens in the cohort.

        Returns
        -------
        ndarray of shape (rows,)
            Numbers with NaN for a missing value, or text with "".
        """
        if self.width is None and self.within is None:
            return as_column(self.values, self.name, rows)
        return as_vector(self.values, self.name, rows, missing=True)

    def get_levels(self, values: np.ndarray) -> np.ndarray:
        """Convert values to the levels that are matched exactly.

        Parameters
        ----------
        values : ndarray
            Values from `get_column`.

        Returns
        -------
        ndarray
            Band numbers if `width` is set, and otherwise `values`.
        """
        # The tolerance keeps 0.3 in the band that starts at 3 * 0.1.
        return values if self.width is None else np.floor(values / self.width + 1e-9)

    def fill_marks(self, values: np.ndarray) -> np.ndarray:
        """Give the marked specimens one common value, so that only their marks tell them apart.

        Parameters
        ----------
        values : ndarray
            Values from `get_column`.

        Returns
        -------
        ndarray
            `values`, with 0 for each marked specimen.
        """
        return values if self.marks is None else np.where(self.marks == "", values, 0.0)

    def describe(self, value: np.generic) -> str:
        """Describe the values that match a case's value.

        Parameters
        ----------
        value : scalar
            The case's value.

        Returns
        -------
        str
            Text such as "55 to under 60".
        """
        if self.width is not None:
            low = self.get_levels(np.asarray(value)) * self.width
            return f"{self._format_number(low)} to under {self._format_number(low + self.width)}"
        text = self._format_number(value) if isinstance(value, float) else str(value)
        return text if self.within is None else f"within {self.within:g}{' days' * self.is_date} of {text}"

    def _format_number(self, value: float | np.ndarray) -> str:
        if self.is_date:
            return str(date.fromordinal(int(np.clip(np.ceil(value), 1, date.max.toordinal()))))
        return f"{value:.10g}"


@dataclass(frozen=True)
class Balance:
    """A variable's mean, or one `level`'s share, in the cases and in one control `group`.

    `difference` is cases less controls, over the root of the mean of their variances.
    """

    #: Name of the variable.
    variable: str
    #: The level, or None for a numeric variable.
    level: str | None
    #: Name of the control group.
    group: str
    #: Mean or proportion in the cases.
    cases: float | None
    #: Mean or proportion in the controls.
    controls: float | None
    #: Standard deviation in the cases.
    cases_sd: float | None
    #: Standard deviation in the controls.
    controls_sd: float | None
    #: Standardised difference.
    difference: float | None
    #: Number of cases and controls without a value.
    missing: int
    #: Why `difference` is None, if it is.
    reason: str | None


def as_column(values: ArrayLike, name: str, rows: int) -> np.ndarray:
    """Return numbers with NaN for a missing value, or text with "" for one. None is missing in both."""
    column = np.asarray(values)
    if column.shape != (rows,):
        raise ValueError(f"{name} must have one value for each of the {rows} specimens")
    if column.dtype.kind == "O":
        is_absent = np.equal(column, np.array(None)) | (column != column)
        if any(isinstance(value, str) for value in column):
            return np.where(is_absent, "", column).astype(str)
    return as_vector(column, name, missing=True) if column.dtype.kind in "Obiuf" else column.astype(str)


def is_missing(column: np.ndarray) -> Bools:
    return np.isnan(column) if column.dtype.kind == "f" else column == ""


def cross_levels(levels: Sequence[np.ndarray], rows: int) -> Ints:
    """Return each row's combination of levels, numbered in sorted order."""
    strata = np.zeros(rows, np.int64)
    for column in levels if rows else ():
        codes = encode_sorted(column)
        strata = encode_sorted(strata * (codes.max() + 1) + codes)
    return strata


def encode_sorted(column: np.ndarray) -> Ints:
    """Encode values as integers from 0, in sorted order. Whole numbers, such as days, need no sort."""
    if column.dtype.kind == "f" and np.abs(column).max() < 2**31:
        whole = column.astype(np.int64)
        column = whole - whole.min() if np.array_equal(whole, column) else column
    return as_labels(column, "a level", len(column))


def build_balance_table(
    columns: Mapping[str, np.ndarray], cases: Ints, controls: Mapping[str, Ints]
) -> tuple[Balance, ...]:
    """Return each of `columns`, as made by `as_column`, in the rows of the cases and of each group."""
    table = []
    for group, rows in controls.items():
        for name, column in columns.items():
            a, b = (values[~is_missing(values)] for values in (column[cases], column[rows]))
            missing = len(cases) + len(rows) - len(a) - len(b)
            if column.dtype.kind == "f":
                table.append(_compare_groups(name, None, group, a, b, missing))
            else:
                levels = np.unique(np.r_[a, b]).tolist()
                table += [
                    _compare_groups(name, item, group, a == item, b == item, missing) for item in levels
                ]
    return tuple(table)


def _compare_groups(
    name: str, level: str | None, group: str, a: Floats | Bools, b: Floats | Bools, missing: int
) -> Balance:
    mean_a, mean_b = (float(item.mean()) if len(item) else None for item in (a, b))
    # Subtracting the first value gives a constant variable an SD of exactly 0.
    sd_a, sd_b = (float((item - float(item[0])).std(ddof=1)) if len(item) > 1 else None for item in (a, b))
    difference, reason = None, None
    if sd_a is None or sd_b is None:
        reason = "there are fewer than two cases or controls with a value"
    elif sd_a or sd_b:
        difference = float(a.mean() - b.mean()) / sqrt((sd_a**2 + sd_b**2) / 2)
    elif a[0] == b[0]:
        difference = 0.0
    else:
        reason = "all cases have one value and all controls another"
    return Balance(name, level, group, mean_a, mean_b, sd_a, sd_b, difference, missing, reason)
