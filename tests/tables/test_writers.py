import csv
import io
import re
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from studyvault.tables import read_table, write_csv, write_xlsx
from tests.support.refusals import raises_refusal

WRITERS = [write_csv, lambda columns, rows: write_xlsx({"Data": (columns, rows)})]
TEXTS = ["=1+1", "<b>", "#x", "<5", "-3", "007", "@SUM(A1)", "+A1", "-1+1", "'=1", "'a", '="1"', "a;=1+1"]
TEXTS += ['a,"b"', "two\n=lines", "Zürich", "<r><t>x</t></r>", "{=A1}", "_x0041_", "http://a.example", "NA"]


@pytest.mark.parametrize("write", WRITERS)
def test_text_reads_back_as_header_and_as_cell(write):
    table = read_table(write(TEXTS, [TEXTS[::-1]]))
    assert (table.columns, table.get_first_rows(1)) == (TEXTS, [TEXTS[::-1]])


@pytest.mark.parametrize("write", WRITERS)
@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(
            st.text("a1=+-@'\",;|\t\n #<é").map(str.strip),
            st.none() | st.floats(allow_nan=False, allow_infinity=False) | st.integers(-(2**53), 2**53),
        ),
        min_size=1,
    )
)
def test_any_table_reads_back(write, cells):
    rows, problems = [(f"S{index}", *row) for index, row in enumerate(cells)], []
    table = read_table(write(["id", "text", "number"], rows))
    assert list(zip(table.text("text"), table.numbers("number", problems).values, strict=True)) == cells
    assert problems == []


@pytest.mark.parametrize("separator", ",;\t")
def test_no_csv_cell_starts_a_formula_under_any_separator(separator):
    text = write_csv(TEXTS, [TEXTS]).decode("utf-8-sig")
    cells = [cell for row in csv.reader(io.StringIO(text), delimiter=separator) for cell in row]
    assert {cell for cell in cells if cell.startswith(("=", "+", "-", "@"))} <= {"-3"}


def test_csv_quotes_only_where_needed_and_leaves_missing_values_empty():
    rows = [["007", np.float64(0.1), np.int64(3), None], ["a,b", -3.5, 10**20, float("nan")]]
    assert write_csv(list("abcd"), rows) == b'a,b,c,d\n007,0.1,3,\n"a,b",-3.5,100000000000000000000,\n'


def test_a_workbook_holds_no_formula_link_or_time_of_writing():
    archive = zipfile.ZipFile(io.BytesIO(write_xlsx({"Data": (TEXTS, [TEXTS])})))
    assert not re.search(rb"<f[ >]|<hyperlink", archive.read("xl/worksheets/sheet1.xml"))
    assert {member.date_time[0] for member in archive.infolist()} == {1980}
    assert set(re.findall(rb">(\d{4})-", archive.read("docProps/core.xml"))) == {b"2000"}


def test_any_name_can_name_a_sheet():
    workbook = write_xlsx(
        {name: (["a", "b"], [[1, 2]] * (name == "=1+1")) for name in ("=1+1", "a/b", "A:B", "x" * 40)}
    )
    assert read_table(workbook).sheets == ["=1+1", "a_b", "A_B (2)", "x" * 31]


@pytest.mark.parametrize(
    ("row", "code"),
    [([1] * 16_385, "table_too_large_for_xlsx"), (["x" * 32_768], "text_too_long_for_xlsx")],
    ids=["wide", "long text"],
)
def test_a_table_that_a_workbook_would_truncate_is_refused(row, code):
    with raises_refusal(code):
        write_xlsx({"Data": (["a"], [row])})
