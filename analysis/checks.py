"""Array types and input validation. Messages number rows from 1 and never quote a data value."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Single or double precision.
AnyFloats = NDArray[np.floating]
Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Rng = int | np.random.Generator | None


class NotEstimable(ValueError):
    """The input is valid, but the statistic cannot be computed from it.

    The message is the reason, and may be stored in a result. This is a subclass of `ValueError`.
    """


def format_rows(is_invalid: Bools) -> str:
    """Format the numbers, from 1, of the first five true rows."""
    row_count = np.flatnonzero(is_invalid) + 1
    suffix = f" and {len(row_count) - 5} more" if len(row_count) > 5 else ""
    return f"row{'s' if len(row_count) > 1 else ''} {', '.join(map(str, row_count[:5]))}{suffix}"


def _check_shape(array: NDArray[Any], name: str, row_count: int | None, ndim: int = 1) -> None:
    if array.ndim != ndim:
        raise ValueError(f"{name} must have {ndim} dimension{'s' if ndim > 1 else ''}, not {array.ndim}")
    if row_count is not None and len(array) != row_count:
        raise ValueError(f"{name} has {len(array)} rows where {row_count} are expected")


def as_booleans(values: ArrayLike, name: str, row_count: int | None = None) -> Bools:
    """Convert to a boolean vector. 0 and 1 are accepted; any other coding is rejected as ambiguous."""
    array = np.asarray(values)
    _check_shape(array, name, row_count)
    if array.dtype != np.bool_ and (is_invalid := (array != 0) & (array != 1)).any():
        raise ValueError(f"{name} must be true or false: see {format_rows(is_invalid)}")
    return array.astype(np.bool_, copy=False)


def as_outcome(outcome: ArrayLike) -> Bools:
    """Convert to a boolean vector that is true for a case. Raises NotEstimable if a class is empty."""
    is_case = as_booleans(outcome, "outcome")
    if not is_case.any():
        raise NotEstimable("there are no cases")
    if is_case.all():
        raise NotEstimable("there are no controls")
    return is_case


def as_vector(values: ArrayLike, name: str, row_count: int | None = None, *, missing: bool = False) -> Floats:
    """Convert to a float64 vector of finite values, or with `missing` also NaN."""
    array = np.asarray(values, dtype=np.float64)
    _check_shape(array, name, row_count)
    check_finite(array, name, missing=missing)
    return array


def as_matrix(values: ArrayLike, name: str, row_count: int | None = None, *, missing: bool = False) -> Floats:
    """Convert to a float64 matrix of finite values, or with `missing` also NaN. A vector becomes one column."""
    matrix = _reshape_to_matrix(np.asarray(values, dtype=np.float64), name, row_count)
    check_finite(matrix, name, missing=missing)
    return matrix


def as_features(features: ArrayLike) -> AnyFloats:
    """Convert to a matrix without reading the values or copying a float32 array, which may be very large."""
    array = np.asarray(features)
    if array.dtype != np.float32:
        array = array.astype(np.float64, copy=False)
    matrix = _reshape_to_matrix(array, "features", None)
    if not len(matrix):
        raise ValueError("features has no rows")
    return matrix


def as_outcome_and_features(outcome: ArrayLike, features: ArrayLike) -> tuple[Bools, AnyFloats]:
    """Apply `as_outcome` and `as_features`, and check that their row counts match."""
    matrix = as_features(features)
    return as_outcome(as_booleans(outcome, "outcome", len(matrix))), matrix


def _reshape_to_matrix[T: np.floating](array: NDArray[T], name: str, row_count: int | None) -> NDArray[T]:
    if array.ndim == 1:
        array = array[:, None]
    _check_shape(array, name, row_count, ndim=2)
    if array.shape[1] == 0:
        raise ValueError(f"{name} has no columns")
    return array


def check_finite(array: AnyFloats, name: str, *, missing: bool = False) -> None:
    """Raise ValueError, naming the rows, if a value is infinite, or is NaN and `missing` is false."""
    # Testing the two extremes needs no temporary array. fmin and fmax skip NaN; the others propagate it.
    reductions = (np.fmin, np.fmax) if missing else (np.minimum, np.maximum)
    if all(np.isfinite(function.reduce(array, axis=None, initial=0)) for function in reductions):
        return
    is_invalid = np.isinf(array) if missing else ~np.isfinite(array)
    rows = format_rows(np.asarray(is_invalid.reshape(len(array), -1).any(axis=1)))
    raise ValueError(f"{name} is {'infinite' if missing else 'missing or infinite'} in {rows}")


def as_labels(values: ArrayLike, name: str, row_count: int) -> Ints:
    """Encode labels of any one type as integers from 0, in sorted order."""
    array = np.asarray(values)
    _check_shape(array, name, row_count)
    is_missing = array != array
    if array.dtype.kind in "OU":
        is_missing |= (array == "") | (array == np.array(None))
    if is_missing.any():
        raise ValueError(f"{name} is missing in {format_rows(is_missing)}")
    if array.dtype.kind in "iu" and row_count and array.min() >= 0 and array.max() < 4 * row_count:
        # Small integers need no sort.
        return (np.cumsum(np.bincount(array.astype(np.int64, copy=False)) > 0) - 1)[array]
    return np.unique(array, return_inverse=True)[1]


def as_subjects(subject: ArrayLike | None, row_count: int) -> Ints | None:
    """Encode subject labels as integers from 0. Returns None if no subject has more than one row."""
    if subject is None:
        return None
    subject_codes = as_labels(subject, "subject", row_count)
    return subject_codes if row_count and subject_codes.max() + 1 < row_count else None


def as_proportion(value: float, name: str, *, closed: bool = False) -> float:
    """Check that `value` is in (0, 1), or with `closed` in [0, 1]."""
    if not (0 <= value <= 1 if closed else 0 < value < 1):
        raise ValueError(f"{name} must be between 0 and 1{'' if closed else ', and neither of them'}")
    return float(value)


def as_seed(rng: Rng) -> int:
    """Return a seed that a result can record: `rng` if it is an integer, and otherwise one drawn from it."""
    if isinstance(rng, int | np.integer):
        return int(rng)
    return int(np.random.default_rng(rng).integers(2**53))


def freeze_array(array: NDArray[Any]) -> NDArray[Any]:
    """Make `array` read-only, in place, and return it."""
    array.flags.writeable = False
    return array
