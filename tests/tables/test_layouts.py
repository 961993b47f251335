import pytest

from studyvault.tables import ReadOptions, read_table
from tests.support.problems import assert_problems, raises_problems
from tests.support.refusals import raises_refusal

LONG = ReadOptions(layout="long", long_id="id", long_name="marker", long_value="value")
TRANSPOSED = ReadOptions(layout="transposed")
LONG_CSV = "id,group,well,marker,value\n007,case,A1,CA125,1.5\n7,control,A2,CA125,<5\n007,case,A3,HE4,3\n"
TRANSPOSED_CSV = "id,007,7\ngroup,case,control\nCA125,1.5,<5\nHE4,3,\n"


def list_problems(text, options, column):
    problems = []
    read_table(text.encode(), options=options).numbers(column, problems)
    return problems


@pytest.mark.parametrize(("text", "options"), [(LONG_CSV, LONG), (TRANSPOSED_CSV, TRANSPOSED)])
def test_each_layout_gives_one_row_a_specimen(text, options):
    table = read_table(f"A title\n{text}".encode(), options=options, expect=["id", "group"])
    assert table.columns == ["id", "group", "CA125", "HE4"]
    assert table.get_first_rows(5) == [["007", "case", "1.5", "3"], ["7", "control", "<5", ""]]


def test_problems_point_at_the_files_own_cell():
    assert_problems(list_problems(LONG_CSV.replace("HE4,3", "HE4,x"), LONG, "HE4"), (4, "value", "“x”"))
    assert_problems(list_problems(TRANSPOSED_CSV.replace("<5", "x"), TRANSPOSED, "CA125"), (3, "7", "“x”"))


def test_problems_of_a_table_transposed_after_reading_point_at_the_files_own_cell():
    table, problems = read_table(b"peak,A,B\np1,1,2\np2,3,x\n"), []
    table.transpose(["B"], ["p1", "p2"]).matrix(["p1", "p2"], problems)
    assert_problems(problems, (3, "B", "“x”"))


def test_a_transposed_matrix_from_r_gets_an_id_column():
    table = read_table(b"S1\tS2\nTP53\t1\t2\nKRAS\t3\t4\n", options=TRANSPOSED)
    assert (table.columns, table.get_first_rows(2)) == (
        ["ID", "TP53", "KRAS"],
        [["S1", "1", "3"], ["S2", "2", "4"]],
    )


def test_a_repeated_measurement_counts_once():
    table = read_table((LONG_CSV + "007,case,A3,he4,3\n").encode(), options=LONG)
    assert table.text("HE4") == ["3", ""]
    assert any(note.startswith("Skipped row 5") for note in table.notes)


@pytest.mark.parametrize(
    ("text", "options", "problem"),
    [
        (LONG_CSV + "007,case,A4,HE4,4\n", LONG, (5, None, "“007” has another value of “HE4” in row 4")),
        (LONG_CSV + ",case,A4,HE4,4\n", LONG, (5, "id", "blank")),
        (LONG_CSV.replace("HE4", "1-Mar"), LONG, (4, None, "“1-Mar” in cell D4")),
        (TRANSPOSED_CSV.replace("HE4", "Sep-09"), TRANSPOSED, (4, None, "“Sep-09” in cell A4")),
        (TRANSPOSED_CSV.replace("HE4", ""), TRANSPOSED, (4, None, "no name")),
    ],
)
def test_an_invalid_row_is_refused(text, options, problem):
    with raises_problems(problem):
        read_table(text.encode(), options=options)


def test_a_long_table_needs_its_three_columns():
    with raises_refusal("long_options_missing", options=["long_name", "long_value"]):
        read_table(LONG_CSV.encode(), options=ReadOptions(layout="long", long_id="id"))
