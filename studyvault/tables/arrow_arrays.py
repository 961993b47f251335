"""Converts between NumPy and Arrow through buffers.

`pyarrow.array`, `to_numpy` and any Python scalar given to a compute function import pandas if it is installed,
which would add a quarter of a second to every command.
"""

from collections.abc import Sequence

import numpy as np
lazy import pyarrow as pa


def build_string_array(texts: Sequence[str]) -> pa.StringArray:
    joined = "".join(texts)
    sizes = map(len, texts if joined.isascii() else map(str.encode, texts))
    offsets = np.zeros(len(texts) + 1, np.int32)
    np.cumsum(np.fromiter(sizes, np.int32, len(texts)), out=offsets[1:])
    return pa.StringArray.from_buffers(len(texts), pa.py_buffer(offsets), pa.py_buffer(joined.encode()))


def to_arrow(values: np.ndarray) -> pa.Array:
    """`values` is a vector of numbers."""
    buffer = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, buffer])


def to_numpy(values: pa.Array) -> np.ndarray:
    """`values` are numbers or Booleans, without nulls."""
    if pa.types.is_boolean(values.type):
        return to_numpy(values.cast(pa.uint8())).view(bool)
    return np.from_dlpack(values)
