from studyvault.records.drafts import DraftReport
from studyvault.web.common.presenters import describe_file_preview

COLUMNS = list("abcdefghij")
REPORT = DraftReport(columns=COLUMNS, rows=[list("0123456789")], row_count=1)


def test_file_preview_only_names_columns_beyond_the_first_table():
    (table,) = describe_file_preview("wide.csv", REPORT).blocks
    assert (table.columns, table.rows) == (COLUMNS[:8], [list("01234567")])
    assert "i, j" in table.note


def test_file_preview_of_all_columns_continues_in_further_tables():
    first, second = describe_file_preview("wide.csv", REPORT, all_columns=True).blocks
    assert first.columns + second.columns == COLUMNS
    assert first.rows[0] + second.rows[0] == REPORT.rows[0]
    assert first.note == second.note == ""
