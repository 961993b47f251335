"""Declared missing-value codes, suspected ones, and the coding of events."""

import pytest

from studyvault.errors import BadInput
from studyvault.evaluation.survival.follow_up import read_follow_up
from studyvault.tables import ReadOptions, read_table, write_csv
from studyvault.tables.missing_outcomes import drop_missing_outcomes
from tests.support.problems import assert_problems

AGES = list(range(50, 70))


def build_table(columns, **options):
    return read_table(
        write_csv(list(columns), zip(*columns.values(), strict=True)), options=ReadOptions(**options)
    )


def test_a_code_matches_every_spelling_of_its_number_but_never_an_id():
    cells = ["-999", "-999.00", "-9.990e+02", "−999", "-9990", "999", "Refused"]
    table = build_table({"id": cells, "x": cells}, missing_values=["-999", "refused"])
    assert table.numbers("x", problems := []).values == [None] * 4 + [-9990, 999, None]
    assert (problems, table.text("id"), table.levels("x")[0]) == ([], cells, None)


def test_a_code_can_be_limited_to_one_column():
    table = build_table({"age": [99, 60], "smoker": [99, 1]}, missing_values=["Smoker=99"])
    assert [table.numbers(name, []).values for name in table.columns] == [[99, 60], [None, 1]]
    assert "1 of the cells, in “smoker”" in table.notes[-1]


@pytest.mark.parametrize(
    ("values", "expected_codes"),
    [
        ([*AGES, 9999, 9999], ["9999"]),
        ([*AGES, 998, 998, 999, 999], ["998", "999"]),
        ([0.5, 20, 4000, -999], ["-999"]),
        ([*AGES, -1, -1], ["-1"]),
        ([0, 1] * 10 + [9, 9], ["9"]),
        ([*AGES, 99, 99], []),
        ([*AGES, ">999", ">999"], []),
        ([-1, 0, 1] * 10, []),
        ([-1500, -999, -999, 300], []),
    ],
)
def test_a_repeated_far_value_is_asked_about_until_it_is_declared_or_confirmed(values, expected_codes):
    for read in (
        lambda table, found: table.numbers("x", found),
        lambda table, found: table.matrix(["x"], found),
    ):
        read(build_table({"x": values}), problems := [])
        assert_problems(problems, *((None, "x", f"{code} is in") for code in expected_codes))
        for option in ("missing_values", "measured_values"):
            read(build_table({"x": values}, **{option: expected_codes}), problems := [])
            assert not problems


def test_rows_without_an_outcome_are_left_out_only_on_request():
    columns = {"y": ["case", "", "unknown", "-9", "control", "case"], "t": [1, 2, 3, 4, 5, "NA"]}
    assert len(drop_missing_outcomes(build_table(columns), "y", "t", [])) == 6
    table = build_table(columns, drop_missing_outcome=True, missing_values=["-9"])
    assert drop_missing_outcomes(table, "y", None, ["unknown"]).row_numbers == [2, 4, 6, 7]
    assert drop_missing_outcomes(table, "y", "t", []).row_numbers == [2, 6]
    assert "4 of 6 (rows 3, 4, 5 and 7)" in table.notes[-1]


@pytest.mark.parametrize(
    ("name", "codes", "censored", "expected_text"),
    [
        ("CNSR", [0, 1], [], "1 means censored"),
        ("is_alive", [0, 1], [], "1 means censored"),
        ("status", [1, 2], [], "2 is the event"),
        ("status", [1, 2], ["2"], "2 is the event"),
        ("status", ["dead", "alive"], ["alive"], "“dead”"),
    ],
)
def test_an_unclear_event_coding_needs_the_value_of_the_event(name, codes, censored, expected_text):
    table = build_table({"t": [1, 2], name: codes})
    with pytest.raises(BadInput, match=expected_text) as caught:
        read_follow_up(table, "t", name, [], censored, [])
    assert "control" not in str(caught.value)
    assert read_follow_up(table, "t", name, [str(codes[0])], [], [])[1] == ["case", "control"]
