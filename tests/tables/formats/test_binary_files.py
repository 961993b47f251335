"""The simulated files are written by R, from simulated.R. The SAS files in simulated.zip are written by ReadStat."""

import io
import subprocess
import sys
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from studyvault.tables import ReadOptions, read_table
from studyvault.tables.declarations import Declarations
from studyvault.tables.formats.conversion import select_value_labels
from tests.support.archives import build_zip
from tests.support.problems import raises_problems
from tests.support.refusals import raises_refusal

DIRECTORY = Path(__file__).parent
COLUMNS = {
    "id": [12345678901.0, 12345678902.0, 12345678903.0, 12345678904.0],
    "site": ["Zürich", "Lyon", None, "Lyon"],
    "drawn": [date(2020, 5, 4), date(2020, 5, 13), None, date(2021, 1, 2)],
    "x": [0.1, 2.5, float("nan"), 1e-7],
}


def build_parquet(columns):
    output = io.BytesIO()
    pq.write_table(pa.table(columns), output, row_group_size=3)
    return output.getvalue()


def load_content(suffix):
    return build_parquet(COLUMNS) if suffix == "parquet" else (DIRECTORY / f"simulated.{suffix}").read_bytes()


@pytest.mark.parametrize("suffix", ["sav", "dta", "xpt", "rds", "parquet"])
def test_each_format_gives_the_same_values_and_refuses_a_truncated_file(suffix):
    content, problems = load_content(suffix), []
    table = read_table(build_zip({f"export/data.{suffix}": content, "README.txt": "Simulated"}))
    assert table.ids("id", problems) == ["12345678901", "12345678902", "12345678903", "12345678904"]
    assert table.levels("site") == COLUMNS["site"]
    assert table.dates("drawn", problems) == COLUMNS["drawn"]
    assert table.numbers("x", problems).values == [0.1, 2.5, None, 1e-7]
    assert not problems
    with raises_refusal("archive_damaged" if suffix == "rds" else "format_damaged"):
        read_table(content[:-50])


@pytest.mark.parametrize("suffix", ["sav", "dta", "rds", "zip"])
def test_declared_missing_values_are_blank_and_an_outcome_is_named_by_code_or_label(suffix):
    table, problems = read_table(load_content(suffix)), []
    assert table.numbers("age", problems).values == [61, None, None, 70]
    assert any("2 declared missing values" in note for note in table.notes)
    assert table.levels("group") == ["Cancer", "Control", "Control", "Cancer"]
    for case in ("1", "cancer"):
        assert table.outcomes("group", problems, case=[case]) == ["case", "control", "control", "case"]
    assert not problems


def test_a_file_that_crashes_the_spss_parser_is_refused():
    content = bytearray(load_content("sav"))
    content[180] = (
        63  # The first variable becomes a string of 63 bytes, without the records that such a string needs.
    )
    with raises_refusal("format_damaged", file_format="SPSS file"):
        read_table(bytes(content))


def test_labels_never_merge_or_swap_codes():
    values, notes = {"g": ["1", "2", "3"], "age": ["61", "70", "999"]}, []
    labels = {"g": {"1": "Other", "2": "other", "3": "Cancer"}, "age": {"999": "Not asked"}}
    assert select_value_labels(labels, values.get, notes) == {
        "g": {"1": "Other (1)", "2": "other (2)", "3": "Cancer"}
    }
    assert "999 = Not asked" in notes[0]
    # R's factor with the levels 0 and 1 is exported with the codes 1 and 2.
    with raises_refusal("ambiguous_value_label", column="g", value="1"):
        Declarations(value_labels={"g": {"1": "0", "2": "1"}}).resolve_labels("g", ["1"])


def test_an_r_workspace_offers_its_tables_as_sheets():
    content = load_content("RData")
    with raises_refusal("ambiguous_sheet", sheets=["clinical", "expression", "repeated"]):
        read_table(content)
    table = read_table(content, options=ReadOptions(sheet="clinical"))
    assert table.get_first_rows() == [
        ["A", "1", "1", "TRUE", "2020-05-04 23:30:00", "Zürich"],
        ["B", "0", "2", "", "2020-05-04 23:30:00", "Zürich"],
        ["C", "", "3", "FALSE", "2020-05-04 23:30:00", "Zürich"],
    ]
    table = read_table(content, options=ReadOptions(sheet="expression", layout="transposed"))
    assert table.columns == ["ID", "p1", "p2", "p3"]
    assert table.get_first_rows() == [["A", "0.5", "1", "1.5"], ["B", "2", "2.5", "3"]]
    with raises_problems((1, None, "“x”")):
        read_table(content, options=ReadOptions(sheet="repeated"))


def test_parquet_keeps_single_precision_digits_and_puts_the_pandas_index_first():
    columns = {"x": pa.array([5.1], pa.float32()), "ok": [True], "__index_level_0__": ["S1"]}
    assert read_table(build_parquet(columns)).get_first_rows() == [["S1", "5.1", "TRUE"]]
    with raises_refusal("format_damaged", file_format="Parquet file"):
        read_table(build_parquet({"x": [[1, 2]]}))


@pytest.mark.parametrize(
    ("content", "file_format"),
    [
        (b'<?xml version="1.0"?>\n<indexedmzML>', "mass spectrometry data (mzML or mzXML)"),
        (b'\xef\xbb\xbf<?xml version="1.0"?>\n<ODM xmlns="">', "a CDISC ODM document"),
        (b'<?xml version="1.0"?>\n<peaks/>', "an XML document"),
        (b"\n<!DOCTYPE html><html>", "a web page"),
        (b"\x89HDF\r\n\x1a\n", "an HDF5 file"),
        (b"CDF\x01\0\0\0\0", "a netCDF file"),
        (b"\x03\x67\x06\x11\x64\0\0\0\0", "in an unknown binary format"),
        (build_zip({"word/document.xml": "", "a.txt": ""}), "a Word document"),
    ],
)
def test_a_format_that_is_not_read_is_named(content, file_format):
    with raises_refusal("not_a_table", file_format=file_format):
        read_table(content)


@pytest.mark.parametrize("text", ["A\n2\n3\n", "PAR1,PAR2\n1,2\n", "X\n1\n", "CDF,x\n1,2\n"])
def test_text_that_resembles_a_signature_is_text(text):
    assert read_table(text.encode()).columns == text.split("\n")[0].split(",")


def test_reading_text_imports_no_library_of_another_format():
    script = """
import sys
from studyvault.tables import read_table
table = read_table(b"id,x,y\\nA,1,\\nB,<2,NA\\n")
table.ids("id", []), table.matrix(["x", "y"], [])
print(sorted({"pandas", "pyreadstat", "rdata"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
