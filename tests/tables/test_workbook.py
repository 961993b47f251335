import io
import zipfile
from datetime import date
from pathlib import Path

import pytest
import xlsxwriter

from studyvault.errors import Refusal
from studyvault.tables import ReadOptions, SheetChoiceError, read_table, write_xlsx
from tests.support.archives import build_zip
from tests.support.problems import assert_problems, raises_problems
from tests.support.refusals import raises_refusal

TEST_DIRECTORY = Path(__file__).parent


def build_workbook(*rows, top=0, left=0):
    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"in_memory": True, "default_date_format": "d-mmm"}) as workbook:
        sheet = workbook.add_worksheet("Data")
        for row, cells in enumerate(rows, top):
            for column, cell in enumerate(cells, left):
                if isinstance(cell, tuple):
                    sheet.write_formula(row, column, cell[0], None, cell[1])
                else:
                    sheet.write(row, column, cell)
    return output.getvalue()


# The two files hold these same rows, as xlwt and odfpy write them.
SIMULATED = build_workbook(
    ["id", "drawn", "x"], ["007", date(2020, 5, 4), 1.234], [7, date(2020, 5, 13), "<5"], top=2, left=1
)


@pytest.mark.parametrize(
    "source",
    [SIMULATED, TEST_DIRECTORY / "simulated.xls", TEST_DIRECTORY / "simulated.ods"],
    ids=["xlsx", "xls", "ods"],
)
def test_each_format_gives_the_same_cells(source):
    table = read_table(source, options=ReadOptions(decimal=","))
    assert (table.sheets, table.columns, list(table.row_numbers)) == (["Data"], ["id", "drawn", "x"], [4, 5])
    assert table.get_first_rows(2) == [["007", "2020-05-04", "1.234"], ["7", "2020-05-13", "<5"]]
    assert table.numbers("x", []).values == [1.234, 5]


def test_a_header_that_became_a_date_is_refused_by_its_cell():
    with raises_problems((3, None, "“2020-09-09” in cell D3")):
        read_table(build_workbook(["id", "TP53", date(2020, 9, 9)], ["A", 1, 2], top=2, left=1))


def test_a_formula_gives_its_result_and_never_passes_for_missing():
    problems = []
    table = read_table(build_workbook(["id", "x"], ["A", ("=1+1", 2)], ["B", ("=1/0", "#DIV/0!")]))
    assert table.numbers("x", problems).values[0] == 2
    assert_problems(problems, (3, "x", "#DIV/0!"))
    with raises_refusal("formula_without_result", cell="B2", sheet="Data"):
        read_table(build_workbook(["id", "x"], ["A", ("=1+1", "")]))


def test_a_placeholder_result_is_refused_only_in_the_sheet_that_is_read():
    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"in_memory": True}) as workbook:
        for name, cell in [("Formulas", "=LN(2)"), ("Values", 0)]:
            sheet = workbook.add_worksheet(name)
            sheet.write_row("A1", ["id", name])
            sheet.write_row("A2", ["A", cell])
    assert read_table(output, expect=["Values"]).get_row(0) == ["A", "0"]
    with raises_refusal("formula_without_result", cell="B2", sheet="Formulas"):
        read_table(output, expect=["Formulas"])
    # A spreadsheet that has computed the workbook saves it without the flag, so its zeros are results.
    computed = replace_in_zip(output, b' fullCalcOnLoad="1"', b"")
    assert read_table(computed, expect=["Formulas"]).get_row(0) == ["A", "0"]


def replace_in_zip(source, old, new):
    with zipfile.ZipFile(source) as archive:
        return build_zip({name: archive.read(name).replace(old, new) for name in archive.namelist()})


def test_hidden_rows_and_merged_cells_are_read_and_noted():
    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"in_memory": True}) as workbook:
        sheet = workbook.add_worksheet()
        for row, cells in enumerate([["id", "x", "site"], ["A", 1], ["B", 2]]):
            sheet.write_row(row, 0, cells)
        sheet.merge_range("C2:C3", "Lyon")
        sheet.set_row(2, options={"hidden": True})
        sheet.set_row(8, options={"hidden": True})
        sheet.set_column("B:B", options={"hidden": True})
    # The XLS file has the same cells, as xlwt writes them.
    for table in map(read_table, [output, TEST_DIRECTORY / "hidden.xls"]):
        assert table.get_first_rows() == [["A", "1", "Lyon"], ["B", "2", ""]]
        for note, location in zip(table.notes[-3:], ["row 3.", "“B”.", "“C2”."], strict=True):
            assert location in note
    ods = replace_in_zip(
        TEST_DIRECTORY / "simulated.ods", b"<table:table-row", b'<table:table-row table:visibility="filter"'
    )
    assert "3, 4 and 5." in read_table(ods).notes[-1]


def test_the_sheet_is_chosen_only_where_one_fits():
    sheets = {"Read me": (["About"], [["Simulated"]]), "Scores": (["code", "score"], [["A", 1]])}
    assert read_table(write_xlsx(sheets)).columns == ["code", "score"]
    workbook = write_xlsx(sheets | {"Ages": (["code", "age"], [["A", 60]])})
    assert read_table(workbook, expect=["code", "age"]).columns == ["code", "age"]
    assert read_table(workbook, options=ReadOptions(sheet="scores ")).sheets == ["Read me", "Scores", "Ages"]
    with raises_refusal("ambiguous_sheet") as caught:
        read_table(workbook, expect=["code"])
    assert isinstance(caught.value, SheetChoiceError) and "“Sheet”" in str(caught.value)
    assert caught.value.sheets == ["Scores", "Ages"]
    with raises_refusal("sheet_not_found", sheet="Other", sheets=["Read me", "Scores", "Ages"]):
        read_table(workbook, options=ReadOptions(sheet="Other"))


@pytest.mark.parametrize(
    "content", [SIMULATED, (TEST_DIRECTORY / "simulated.xls").read_bytes()], ids=["xlsx", "xls"]
)
def test_a_workbook_that_is_truncated_is_refused(content):
    for length in range(100, len(content), 500):
        with pytest.raises(Refusal) as caught:
            read_table(content[:length])
        assert caught.value.code in ("archive_damaged", "workbook_damaged")
