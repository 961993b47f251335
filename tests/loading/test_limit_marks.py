"""Limit marks in every table layout."""

import numpy as np
import pytest

from studyvault.loading.measurements import load_measurements
from studyvault.tables import ReadOptions, write_csv, write_xlsx

CELLS = {
    "A": ["<5", "7.5", "< LOD"],
    "B": ["<100", ">90", "0"],
    "C": ["6", "", "-2"],
    "D": ["80", "> ULOQ", "<-1"],
}
FEATURES = ["x", "y", "z"]
WIDE_ROWS = [["stray", "<1", "0.1", "-50"], *([key, *row] for key, row in CELLS.items())]
LONG_ROWS = [[key, name, cell] for key, *row in WIDE_ROWS for name, cell in zip(FEATURES, row, strict=True)]
TRANSPOSED = write_csv(["id", "stray", *CELLS], zip(FEATURES, *(row[1:] for row in WIDE_ROWS), strict=True))
LAYOUTS = {
    "wide": (write_csv(["id", *FEATURES], WIDE_ROWS), {}),
    "workbook": (write_xlsx({"Data": (["id", *FEATURES], WIDE_ROWS)}), {}),
    "transposed": (TRANSPOSED, {"layout": "transposed"}),
    "feature_rows": (TRANSPOSED.replace(b"id,", b"feature,", 1), {}),
    "long": (
        write_csv(["id", "marker", "value"], LONG_ROWS),
        {"layout": "long", "long_id": "id", "long_name": "marker", "long_value": "value"},
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_keeps_measured_values_and_marks(layout):
    content, options = LAYOUTS[layout]
    loaded = load_measurements(content, id_column="id", ids=CELLS, options=ReadOptions(**options))
    result, marks = loaded.measurements, loaded.measurements.limits
    assert (result.keys, result.features) == (list(CELLS), FEATURES)
    expected = [[2.5, 7.5, -2.5], [2.5, 180, 0], [6, np.nan, -2], [80, 180, -2.5]]
    np.testing.assert_array_equal(result.values, expected)
    np.testing.assert_array_equal(
        [marks.rows, marks.columns, marks.sides, marks.values],
        [[0, 0, 1, 1, 3, 3], [0, 2, 0, 1, 1, 2], [-1, -1, -1, 1, 1, -1], [5, np.nan, 100, 90, np.nan, -1]],
    )
