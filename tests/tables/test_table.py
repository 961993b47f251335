from datetime import date

import numpy as np
import pytest
from scipy.stats import rankdata

from analysis import auc
from studyvault.tables import ReadOptions, read_table
from tests.support.problems import assert_problems


def build_table(*cells, separator="\t", **options):
    """A table with `cells` in the column x, from row 2."""
    lines = [f"id{separator}x", *(f'S{index}{separator}"{cell}"' for index, cell in enumerate(cells))]
    return read_table("\n".join(lines).encode(), options=ReadOptions(**options))


def read_column(table, accessor, **arguments):
    problems = []
    result = getattr(table, accessor)(["x"] if accessor == "matrix" else "x", problems, **arguments)
    return result, problems


def test_blank_repeated_and_rounded_ids_are_named_with_their_rows():
    _, problems = read_column(build_table("A", "", "B", "A ", "1.23E+15"), "ids")
    assert_problems(problems, (3, "x", "blank"), (5, "x", "“A”"), (6, "x", "“1.23E+15”"))
    assert "rows 2 and 5" in problems[1].message


def test_levels_unify_spellings_and_keep_na():
    cells = ["new  york", "New York", "New York", "NA", ""]
    assert build_table(*cells).levels("x") == ["New York"] * 3 + ["NA", None]


@pytest.mark.parametrize("case", ["1", "1.0", "true"])
def test_outcomes_match_however_a_one_is_spelled(case):
    table = build_table("1", "1.0", "TRUE", "0", "0,0", "false")
    assert read_column(table, "outcomes", case=[case]) == (["case"] * 3 + ["control"] * 3, [])


def test_a_third_label_is_named_and_never_a_control():
    table = build_table("contrl", "case", "control", "Control", "", "NA")
    outcomes, problems = read_column(table, "outcomes", case=["Case"])
    assert outcomes == ["other", "case", "control", "control", "other", "other"]
    assert_problems(problems, (2, "x", "“contrl”"), (6, "x", "blank"), (7, "x", "“NA”"))


def test_outcomes_with_named_controls_and_other_classes():
    table = build_table("I", "II", "healthy", "benign")
    labels = {"case": ["I", "II"], "control": ["healthy"]}
    assert read_column(table, "outcomes", **labels, other=["benign"]) == (
        ["case", "case", "control", "other"],
        [],
    )
    assert_problems(read_column(table, "outcomes", **labels)[1], (5, "x", "“benign”"))
    assert_problems(read_column(table, "outcomes", **labels, other=["i", "benign"])[1], (None, "x", "“i”"))
    assert_problems(read_column(table, "outcomes", case=["III"])[1], (None, "x", "“III”"))
    _, problems = read_column(build_table("1", "NA"), "outcomes", case=["1"])
    assert_problems(problems, (None, "x", "control"), (3, "x", "“NA”"))


def test_limit_marks_and_missing_values_are_recognised():
    table = build_table("<5", "< LOD", "OOR >", "*1.4", "≥ 90", "**100", "NA", "", "***", "−2", "１２", "1e3")
    measured, problems = read_column(table, "numbers")
    assert measured.values == [5, None, None, 1.4, 90, 100, None, None, None, -2, 12, 1000]
    assert (measured.below, measured.above, problems) == ([0, 1, 3], [2, 4, 5], [])


def test_what_one_star_means_depends_on_the_export():
    assert read_column(build_table("*16.4", "20", "30"), "numbers")[0].below == [0]
    assert read_column(build_table("*40", "20", "30", "**90"), "numbers")[0].below == [0]
    assert_problems(read_column(build_table("*40", "20", "30"), "numbers")[1], (2, "x", "“*40”"))
    estimates = read_column(build_table("*40", "*0.5", "30", "OOR <"), "numbers")[0]
    assert (estimates.values, estimates.below, estimates.above) == ([40, 0.5, 30, None], [3], [])


@pytest.mark.parametrize("accessor", ["numbers", "matrix"])
@pytest.mark.parametrize(
    "cell",
    [
        "inf",
        "-Inf",
        "nan(1)",
        "1e999",
        "1_0",
        "0x1A",
        "1.2.3",
        "1-2",
        "1 2",
        "10²",
        "12 mg",
        "45%",
        "ND",
        "#DIV/0!",
        "<",
        "e",
    ],
)
def test_what_is_no_finite_number_is_named_with_its_row(accessor, cell):
    assert_problems(read_column(build_table("1.5", cell, "2e0"), accessor)[1], (3, "x", f"“{cell}”"))


@pytest.mark.parametrize(
    ("separator", "cells", "options", "values"),
    [
        (",", ["1.234", "2"], {}, [1.234, 2]),
        (",", ["1,5", "1,234"], {}, [1.5, 1.234]),
        (",", ["1,234.5", "1,234"], {}, [1234.5, 1234]),
        (",", ["1,234", "2"], {}, None),
        (",", ["1,234", "2.5"], {}, None),
        (",", ["1.234", "2,5"], {}, None),
        (",", ["1,234", "2"], {"decimal": "."}, [1234, 2]),
        (";", ["1.234", "2"], {}, None),
        (";", ["1.234", "0.125"], {}, [1.234, 0.125]),
        (";", ["1.234,5", "1.234", "1 234,5"], {}, [1234.5, 1234, 1234.5]),
        (";", ["1.234", "1,234"], {"decimal": ","}, [1234, 1.234]),
        ("\t", ["1,234", "2"], {}, None),
    ],
)
def test_a_number_that_fits_both_decimal_marks_needs_evidence(separator, cells, options, values):
    measured, problems = read_column(build_table(*cells, separator=separator, **options), "numbers")
    if values is None:
        assert_problems(problems, (2, "x", "1.234 or 1234"))
        assert "“Decimal mark”" in problems[0].message
    else:
        assert (measured.values, problems) == (values, [])


@pytest.mark.parametrize("mark", ".,")
def test_a_matrix_gives_pythons_floats_to_the_last_bit(mark):
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=20_000) * 10.0 ** rng.integers(-9, 17, 20_000)
    cells = [f"{value:.{rng.integers(0, 19)}{'fge'[index % 3]}}" for index, value in enumerate(numbers)]
    cells += map(repr, rng.lognormal(size=20_000).tolist())
    # Each of these lies exactly between two floats, or one last digit away.
    cells += [f"{2**52 + index}.{half}" for index in range(4) for half in (499, 5, 501)]
    cells += ["9" * 19, "9" * 20, "." + "9" * 19, "-1." + "0" * 18]
    cells += ["-0", ".5", "5.", "+7", " 8 ", "9007199254740993", "0." + "0" * 40 + "1", "NaN"]
    text = "\n".join(["a;b;c;d", *(";".join(cells[index : index + 4]) for index in range(0, len(cells), 4))])
    problems = []
    matrix = read_table(text.replace(".", mark).encode()).matrix(list("abcd"), problems)
    assert problems == []
    assert list(map(repr, matrix.ravel().tolist())) == [repr(float(cell)) for cell in cells]


@pytest.mark.parametrize(
    ("cells", "fills"),
    [
        (["<4", "4", "6", ">10", "NA"], [2, 4, 6, 20, np.nan]),
        (["<1", "2", "<4", "5"], [0.5, 2, 0.5, 5]),
        (["<5", "6", "<100", "70", ">50", ">90"], [2.5, 6, 2.5, 70, 200, 200]),
        (["<0", "4"], [2, 4]),
        (["<-1", "-3", "-2.5", ">-2"], [-3.25, -3, -2.5, -0.5]),
        (["<1", "<4", "NA"], [0.5, 0.5, np.nan]),
        (["<4", "2", ">8", "9"], [1, 2, 18, 9]),
        (["< LOD", "3", "8", "> ULOQ"], [1.5, 3, 8, 16]),
        (["< LOD", "0", "1"], [-0.5, 0, 1]),
        (["< LOD", "> ULOQ"], [0.5, 2]),
    ],
)
def test_a_matrix_ties_what_lies_beyond_a_limit(cells, fills):
    np.testing.assert_array_equal(read_column(build_table(*cells), "matrix")[0][:, 0], fills)


@pytest.mark.parametrize("scale", [1e-12, 1, 1e18])
def test_a_matrix_keeps_measured_values_and_ranks_marks_outside_them(scale):
    rng = np.random.default_rng(0)
    for _ in range(50):
        numbers = rng.integers(rng.choice([-9, 0, 1]), rng.choice([2, 11]), 8) * float(scale)
        signs = rng.choice(["<", ">", "", ""], 8)
        fills = read_column(build_table(*map("{}{:e}".format, signs, numbers, strict=True)), "matrix")[0][
            :, 0
        ]
        np.testing.assert_allclose(fills[signs == ""], numbers[signs == ""], rtol=1e-15)
        expected = np.select([signs == "<", signs == ">"], [-np.inf, np.inf], numbers)
        np.testing.assert_array_equal(rankdata(fills), rankdata(expected))
        if (signs == "").any() and (numbers[signs == ""] > 0).all():
            assert (fills > 0).all()


@pytest.mark.parametrize(
    ("controls", "cases", "expected_auc"),
    [(["<5", "<5", "<5", "6"], ["<5", "5.5", "7", "8"], 0.78125), (["<1", "<1"], ["<4", "<4"], 0.5)],
)
def test_limits_in_a_matrix_give_the_right_auc(controls, cases, expected_auc):
    matrix, _ = read_column(build_table(*controls, *cases), "matrix")
    assert auc(np.arange(len(matrix)) >= len(controls), matrix[:, 0]) == expected_auc


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "2", "3o"], True),
        (["< LOD", "< LOD", "NA"], True),
        (["", "", "", "1,5"], True),
        (["<=20", "20-50", ">50"], False),
        (["2020-05-13", "2020-05-14"], False),
        (["NA", "NA"], False),
    ],
)
def test_a_column_is_numeric_if_half_its_cells_are_numbers(cells, expected):
    assert build_table(*cells).is_numeric("x") is expected


def test_one_order_of_day_and_month_holds_for_a_column():
    assert read_column(build_table("04/05/2020", "13/05/2020", "NA"), "dates") == (
        [date(2020, 5, 4), date(2020, 5, 13), None],
        [],
    )
    assert read_column(build_table("04/05/2020", "05/13/2020"), "dates")[0][0] == date(2020, 4, 5)
    assert_problems(
        read_column(build_table("04/05/2020", "2020-05-13"), "dates")[1], (2, "x", "“Date order”")
    )
    assert read_column(build_table("04/05/2020", date_order="month-first"), "dates") == (
        [date(2020, 4, 5)],
        [],
    )
    assert_problems(
        read_column(build_table("13/05/2020", "05/13/2020"), "dates")[1], (3, "x", "“05/13/2020”")
    )
    assert_problems(
        read_column(build_table("13/05/2020", date_order="month-first"), "dates")[1], (2, "x", "month-first")
    )


def test_spellings_of_a_date_give_the_same_date():
    cells = [
        "2020-05-04",
        "2020-05-04T10:00:00Z",
        "2020.05.04 16:21",
        "4-May-2020",
        "May 4, 2020",
        "20200504",
    ]
    assert read_column(build_table(*cells), "dates") == ([date(2020, 5, 4)] * 6, [])
    _, problems = read_column(build_table("31/02/2020", "13/05/20", "44033"), "dates")
    assert_problems(problems, (2, "x", "“31/02/2020”"), (3, "x", "“13/05/20”"), (4, "x", "“44033”"))
