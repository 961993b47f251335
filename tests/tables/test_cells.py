"""The cell store, alone and under a table that spans many batches."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from studyvault.tables import ReadOptions, read_table, write_csv
from studyvault.tables.cells import BLANK_CELL, CellStore

VALUES = np.random.default_rng(0).lognormal(size=(300, 200))
NAMES = [f"f{index}" for index in range(200)]
IDS = [f"Zoë {index}" for index in range(300)]


def build_rows(format_value=repr):
    return [[name, *map(format_value, row)] for name, row in zip(IDS, VALUES.tolist(), strict=True)]


def read_and_measure(content):
    """The table, and the bytes that it retains in Python's and Arrow's allocators."""
    read_table(b"id,x\nA,1\n")  # Resolves the lazy imports.
    arrow_bytes = pa.total_allocated_bytes()
    tracemalloc.start()
    table = read_table(content)
    size = tracemalloc.get_traced_memory()[0] + pa.total_allocated_bytes() - arrow_bytes
    tracemalloc.stop()
    return table, size


@settings(derandomize=True, max_examples=200)
@given(st.lists(st.lists(st.text("0123456789.-eé日NA<", max_size=20), min_size=1), max_size=6), st.data())
def test_the_store_returns_the_cells_that_were_appended(batches, data):
    store, cells = CellStore(), ["", *(cell for batch in batches for cell in batch)]
    for batch in batches:
        store.append(pa.array(batch))
    indices = [BLANK_CELL, *data.draw(st.lists(st.integers(0, len(cells) - 1), max_size=5))]
    assert store.get_text(np.array(indices)) == [cells[index] for index in indices]


@pytest.mark.parametrize(
    "format_value", [repr, "{:.18e}".format, lambda value: repr(value).replace(".", ",")]
)
def test_long_numbers_stay_exact_and_take_little_more_memory_than_their_text(format_value):
    content, problems = write_csv(["id", *NAMES], build_rows(format_value)), []
    table, size = read_and_measure(content)
    assert size < 1.4 * len(content) and size + VALUES.nbytes < 6 * VALUES.nbytes
    assert np.array_equal(table.matrix(NAMES, problems), VALUES) and not problems
    assert table.text("id") == IDS and table.text("f7") == list(map(format_value, VALUES[:, 7].tolist()))
    assert table.get_first_rows(300) == build_rows(format_value)


def test_limit_marks_missing_values_and_errors_are_detected_in_a_late_batch():
    rows, problems = build_rows(), []
    rows[250][1:5] = "*0.001", "NA", "high", "**99"
    table = read_table(write_csv(["id", *NAMES], rows))
    assert (table.numbers("f0", problems).below, table.numbers("f3", problems).above) == ([250], [250])
    assert np.isnan(table.matrix(NAMES, problems)[250, 1])
    assert [(problem.row, problem.column) for problem in problems] == [(252, "f2")]


def test_a_large_table_can_be_transposed():
    content = write_csv(["id", *NAMES], build_rows())
    table = read_table(content, options=ReadOptions(layout="transposed"))
    assert np.array_equal(table.matrix(IDS, []), VALUES.T)
    assert np.array_equal(read_table(content).transpose(NAMES[::-1], IDS).matrix(IDS, []), VALUES.T[::-1])


def test_text_cells_take_little_more_memory_than_their_text():
    rows = build_rows()[:60] + [[name, *["Quality checked by JW"] * 200] for name in IDS[60:]]
    content = write_csv(["id", *NAMES], rows)
    table, size = read_and_measure(content)
    assert size < 1.5 * len(content) and table.get_first_rows(300) == rows


def test_importing_the_package_does_not_load_pyarrow():
    script = "import sys, studyvault.tables; sys.exit('pyarrow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
