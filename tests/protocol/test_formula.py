import numpy as np
import pytest

from studyvault.protocol.formula import Formula
from tests.support.refusals import raises_refusal


def evaluate_formula(text, **columns):
    return Formula(text).evaluate({name: np.array(values, float) for name, values in columns.items()}, 2)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("2 + 3 * x ^ 2", [5, 50]),
        ("-x ^ 2", [-1, -16]),
        ("max(x, 2, 3) - min(x, 2)", [2, 2]),
        ("ifelse(x > 1 and not x == 3, sqrt(x), log10(100))", [2, 2]),
        ("logistic(ln(x))", [0.5, 0.8]),
        ("7", [7, 7]),
    ],
)
def test_arithmetic(expression, expected):
    assert evaluate_formula(f"score = {expression}", x=[1, 4])["score"] == pytest.approx(expected)


def test_lines_build_on_each_other_and_names_can_be_quoted():
    formula = Formula("  half = `CA19-9` / 2\n\n  score = half + HE4  # a comment\ncall = score >= 3")
    assert formula.inputs == ["CA19-9", "HE4"]
    outputs = formula.evaluate({"CA19-9": np.array([2.0, 4.0]), "HE4": np.array([1.0, 1.0])}, 2)
    assert (outputs["score"].tolist(), outputs["call"].tolist()) == ([2, 3], [0, 1])


def test_a_missing_value_never_becomes_a_negative_call():
    assert np.isnan(evaluate_formula("call = x >= 1", x=[np.nan, 2])["call"]).tolist() == [True, False]
    assert np.isnan(evaluate_formula("score = ifelse(x > 1, 1, 0)", x=[np.nan, 2])["score"]).tolist() == [
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("score = __import__('os')", "formula_unsupported_syntax"),
        ("score = x.real", "formula_unsupported_syntax"),
        ("score = [x][0]", "formula_unsupported_syntax"),
        ("score = (lambda: 1)()", "formula_unsupported_syntax"),
        ("score = 'a'", "formula_unsupported_syntax"),
        ("score = ln(1, 2)", "formula_argument_count"),
        ("score = 1e999", "formula_unsupported_syntax"),
        ("score = 1" + "0" * 400, "formula_unsupported_syntax"),
        ("import os", "formula_not_assignment"),
        ("y = 1", "formula_output_missing"),
        ("score = (", "formula_syntax_error"),
        ("score = \0", "formula_syntax_error"),
        ("score = " + "-" * 400 + "1", "formula_too_deep"),
        ("score = " + "(" * 3000 + "1" + ")" * 3000, "formula_syntax_error"),
        ("score = 1" + "+1" * 4000, "formula_too_large"),
        ("score = 1 " + " " * 10_000, "formula_too_long"),
    ],
    ids=lambda text: text[:30],
)
def test_text_outside_the_language_is_refused(text, code):
    with raises_refusal(code):
        Formula(text)


def test_a_huge_power_is_infinite_rather_than_slow():
    assert evaluate_formula("score = 9 ^ 9 ^ 9 ^ 9")["score"].tolist() == [np.inf, np.inf]
