"""The text of a file's cells as one Arrow array, since a Python string for each cell takes five times the memory."""

from array import array
from collections.abc import Sequence
from functools import cached_property

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from studyvault.tables import limits
from studyvault.tables.arrow_arrays import build_string_array, to_arrow, to_numpy
from studyvault.tables.normalization import BLANK_CHARACTERS, clean_text

CELL_SEPARATOR = "\0"
"""Joins the cells of a row. The readers refuse or remove it in a cell's text."""
BLANK_CELL = 0
"""The index of the empty cell that is used wherever a file has no cell."""
_ASCII_BLANKS = "".join(filter(str.isascii, BLANK_CHARACTERS))


class CellStore:
    """The cells of a sheet or text file, indexed from 1 in reading order.

    Appending to one buffer avoids `pyarrow.concat_arrays`, which would hold the text twice.
    """

    def __init__(self) -> None:
        self._data = bytearray()
        self._offsets = array("i", [0, 0])

    def append(self, cells: pa.StringArray) -> None:
        """Append `cells`, which must have no nulls and must not be a slice of another array."""
        # The cached array is a view of the buffers, which cannot grow while it exists.
        for name in ("_cells", "_is_ascii"):
            self.__dict__.pop(name, None)
        _, offset_buffer, data = cells.buffers()
        ends = np.frombuffer(offset_buffer, np.int32, len(cells) + 1)[1:]
        size = int(ends[-1])
        # Counting one separator for each cell also keeps the offsets within 32 bits.
        limits.check_file_size(len(self._data) + size + len(self._offsets) + len(cells) - 1, "unpacks to")
        self._offsets.frombytes((ends + len(self._data)).tobytes())
        self._data += memoryview(data)[:size]

    def add_text(self, texts: Sequence[str]) -> np.ndarray:
        """Append `texts`, and return their indices."""
        self.append(build_string_array(texts))
        return np.arange(len(self) - len(texts), len(self), dtype=np.int32)

    @cached_property
    def _cells(self) -> pa.StringArray:
        return pa.StringArray.from_buffers(
            len(self._offsets) - 1, pa.py_buffer(self._offsets), pa.py_buffer(self._data)
        )

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def take(self, indices: np.ndarray) -> pa.StringArray:
        """The cells at `indices`, exactly as the file has them."""
        return self._cells.take(to_arrow(indices))

    def get_text(self, indices: np.ndarray) -> list[str]:
        """The cells at `indices`, each passed through `clean_text`."""
        cells = self.take(indices)
        if self._is_ascii:
            return pc.ascii_trim(cells, _ASCII_BLANKS).to_pylist()
        return list(map(clean_text, cells.to_pylist()))

    def equals(self, indices: np.ndarray, text: str) -> np.ndarray:
        """A mask of the cells at `indices` that hold `text`, apart from surrounding blanks."""
        cells = pc.utf8_trim(self.take(indices), BLANK_CHARACTERS)
        return to_numpy(pc.equal(cells, build_string_array([text])[0]))

    def has_character(self, character: str) -> bool:
        return character.encode() in self._data

    def match(self, pattern: str) -> np.ndarray:
        """A mask of all cells, true where the RE2 expression `pattern` matches within the cell."""
        return to_numpy(pc.match_substring_regex(self._cells, pattern))

    def has_match(self, pattern: str) -> bool:
        """Whether the RE2 expression `pattern` matches within any cell."""
        return pc.any(pc.match_substring_regex(self._cells, pattern)).as_py()

    @cached_property
    def _is_ascii(self) -> bool:
        return self._data.isascii()
