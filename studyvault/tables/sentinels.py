"""Detects numbers that look like undeclared missing-value codes, such as -999 among positive values."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from studyvault.errors import Problem
from studyvault.records.option_names import format_option
from studyvault.tables.formatting import format_list
from studyvault.tables.numbers import parse_number

_MAGNITUDES = [
    *(int(digit * length) for digit in "789" for length in range(2, 10)),
    *(10**length - offset for length in range(2, 7) for offset in (2, 3)),
    *(9, 99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99),
]
_CODES = np.array([-1, -7, -8, *_MAGNITUDES, *(-magnitude for magnitude in _MAGNITUDES)], float)
# A code is far from a column's other values if the gap is more than this multiple of their range.
_MIN_GAP_RATIO = 3
# A code below `_MIN_LONG_CODE` in magnitude is common as a real value, so it needs this many other values.
_MIN_LONG_CODE, _MIN_OTHER_VALUES = 99, 10
# In a matrix of counts, a number such as 99 is an outlier in a few columns by chance, and ordinary in the rest.
_MIN_COLUMN_SHARE = 0.25
_MIN_BLOCK_WIDTH = 16


def list_sentinel_problems(
    values: np.ndarray, columns: Sequence[str], measured_values: Collection[str]
) -> list[Problem]:
    """One question for each suspected code in `values`, which has one column for each of `columns`.

    Missing and limit-marked cells must be NaN. `measured_values` are the numbers that the user has confirmed.
    """
    if not values.size:
        return []
    confirmed = [
        value
        for text in measured_values
        if (number := parse_number(text))
        for value in number.values.values()
    ]
    codes = np.setdiff1d(_CODES, confirmed)
    # NumPy is slow along a short last axis, so a narrow matrix is reduced one column at a time.
    blocks = values.T if len(columns) < _MIN_BLOCK_WIDTH else [values]
    lows, highs = (np.hstack([ufunc.reduce(block) for block in blocks]) for ufunc in (np.fmin, np.fmax))
    has_extreme_code = np.isin(lows, codes) | np.isin(highs, codes)
    counts: dict[float, dict[str, int]] = defaultdict(dict)
    for index in np.flatnonzero(has_extreme_code).tolist():
        for code, count in _count_outlying_codes(values[:, index], codes).items():
            counts[code][columns[index]] = count
    problems = []
    for code, column_counts in sorted(counts.items()):
        cell_count, names = sum(column_counts.values()), list(column_counts)
        is_repeated = cell_count > 1 or code <= -_MIN_LONG_CODE
        if is_repeated and len(names) >= _MIN_COLUMN_SHARE * (values == code).any(axis=0).sum():
            location = f", in {format_list(names, 5)}," if len(names) > 1 else ""
            message = (
                f"{code:.15g} is in {cell_count:,} of the cells{location} and lies far from all other values. "
                f"Is it a code for a missing value? If so, declare it with {format_option('missing_values')}. "
                f"If not, confirm it with {format_option('measured_values')}"
            )
            problems.append(Problem(message, column=names[0] if len(names) == 1 else None))
    return problems


def _count_outlying_codes(column: np.ndarray, codes: np.ndarray) -> dict[float, int]:
    is_code = np.isin(column, codes)
    others = column[~is_code & ~np.isnan(column)]
    if not len(others):
        return {}
    low, high = float(others.min()), float(others.max())
    outliers = {}
    for code, count in zip(
        *(part.tolist() for part in np.unique(column[is_code], return_counts=True)), strict=True
    ):
        is_far = max(low - code, code - high) > _MIN_GAP_RATIO * max(high - low, 1)
        # In a skewed marker, -999 may lie within a range of the other values, and still be impossible.
        has_wrong_sign = code < 0 <= low and (code < -1 or low > 0)
        is_short = abs(code) < _MIN_LONG_CODE
        if (is_far or has_wrong_sign) and (not is_short or (count > 1 and len(others) >= _MIN_OTHER_VALUES)):
            outliers[code] = count
    return outliers
