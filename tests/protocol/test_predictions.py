import pytest

from studyvault.errors import BadInput
from studyvault.protocol.codes import build_code_key
from studyvault.protocol.prediction_columns import describe_columns
from studyvault.protocol.predictions import read_predictions
from studyvault.records.drafts import PredictionColumns
from studyvault.records.model import Model
from studyvault.records.release import Sheet
from studyvault.tables import read_table

A, B, C, UNKNOWN = build_code_key(bytes(32), "AA", "abcd").codes
(FOREIGN,) = build_code_key(bytes(32), "AC", "a").codes
SHEET = Sheet(codes=[A, B, C], columns={"age": [50.0, 60.0, 70.0]}, to_predict=[A, B, C])


def parse_predictions(text, sheet=SHEET, **model):
    table = read_table(text.encode(), expect=["code"])
    return read_predictions(table, PredictionColumns(), Model(name="M", description="D", **model), sheet)


def get_problems(text, **model):
    with pytest.raises(BadInput) as caught:
        parse_predictions(text, **model)
    return caught.value.problems


def test_rows_are_matched_by_code_and_calls_follow_the_cutoff():
    predictions = parse_predictions(
        f"Code,Score,age,HE4,note\n{C},3,70,9,x\n{A.lower()},1,50,7,y\n{B},2,60,<5,z\n", cutoff=2
    )
    assert (predictions.codes, predictions.scores.values, predictions.calls) == (
        [A, B, C],
        [1, 2, 3],
        [False, True, True],
    )
    assert {name: values.to_cells() for name, values in predictions.markers.items()} == {
        "HE4": [7, "<5.0", 9]
    }


def test_lower_scores_can_mean_case():
    predictions = parse_predictions(
        f"code,score\n{A},1\n{B},2\n{C},3\n", direction="lower", operator="<", cutoff=2
    )
    assert predictions.calls == [True, False, False]


def test_the_template_may_keep_its_empty_score_column():
    predictions = parse_predictions(f"code,score,call,failed\n{A},,positive,\n{B},,0,\n{C},,,clotted\n")
    assert (predictions.scores, predictions.calls, predictions.failed) == (
        None,
        [True, False, None],
        [None, None, "clotted"],
    )


def test_every_problem_is_reported_at_once_with_its_row():
    mistyped = B[:-1] + ("2" if B[-1] != "2" else "3")
    rows = [f"{A},1,1", f"{mistyped},1,0", f"{A},3,1", f"{FOREIGN},1,0", f"{UNKNOWN},1,0", f"{C},high,maybe"]
    problems = get_problems("code,score,call\n" + "\n".join(rows), cutoff=2)
    expected = [
        (2, "call", "contradicts the score 1: positive means a score >= 2"),
        (3, "code", f"“{mistyped}” is mistyped"),
        (4, "code", f"{A} is repeated: it is also in row 2"),
        (5, "code", f"{FOREIGN} is another team's"),
        (6, "code", f"{UNKNOWN} is unknown"),
        (7, "score", "“high”"),
        (7, "call", "“maybe”"),
        (None, "code", B),
    ]
    for problem, (row, column, detail) in zip(problems, expected, strict=True):
        assert (problem.row, problem.column) == (row, column)
        assert detail in problem.message


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("inf,", "inf"),
        (",", "There is no value"),
        ("1,clotted", "marked as failed"),
        ("<5,", "either side"),
    ],
)
def test_a_row_that_cannot_be_scored_is_named(row, cause):
    (problem,) = get_problems(f"code,score,failed\n{A},1,\n{B},2,\n{C},{row}\n", cutoff=2)
    assert (problem.row, problem.column) == (4, "score") and cause in problem.message


def test_a_score_beyond_a_limit_is_called_where_the_side_is_certain():
    assert parse_predictions(f"code,score\n{A},<2\n{B},>2\n{C},< LOD\n", cutoff=2).calls == [
        False,
        True,
        False,
    ]


def test_training_rows_are_optional_and_never_scored():
    sheet = SHEET.model_copy(update={"to_predict": [B, C]})
    assert parse_predictions(f"code,score\n{B},2\n{C},3\n", sheet).scores.values == [2, 3]
    predictions = parse_predictions(f"code,score,m\n{A},1,5\n{B},2,6\n{C},3,7\n", sheet)
    assert (predictions.scores.values, predictions.markers["m"].values) == ([None, 2, 3], [5, 6, 7])


def test_a_named_marker_must_be_in_the_file():
    assert "“HE4”" in get_problems(f"code,score\n{A},1\n{B},2\n{C},3\n", markers=["HE4"])[0].message


@pytest.mark.parametrize(
    ("formula", "reproduced"),
    [("score = m / 3", True), ("score = m / 3.01", False), ("call = m > 1", False), ("", None)],
)
def test_the_formula_is_run_on_the_marker_values(formula, reproduced):
    text = f"code,score,m\n{A},0.33333,1\n{B},0.66667,2\n{C},1,3\n"
    assert parse_predictions(text, formula=formula, cutoff=0.5).reproduced is reproduced


@pytest.mark.parametrize(
    ("header", "model", "cause"),
    [
        ("risk,call,note", {}, "in “risk”, choose that as the score"),
        ("ROMA score,call,score", {}, "in “ROMA score”, choose"),
        ("ROMA,call,note", {}, "in “ROMA”, choose"),
        ("m,call,note", {"markers": ["m"], "scores_are_risks": True}, "declared as risks"),
        ("m,call,note", {"markers": ["m"], "cutoff": 1}, "has a cut-off"),
        ("m,call,note", {"formula": "score = m"}, "formula sets a score"),
        ("score,m,note", {"formula": "call = m > 0"}, "formula sets a call"),
        ("score,call,note", {"scores_are_risks": True}, "from 0 to 1, got 35"),
        ("score,call,note", {"direction": "lower"}, "positive calls have higher scores"),
    ],
)
def test_the_file_must_supply_what_the_model_declares(header, model, cause):
    (problem,) = get_problems(f"code,{header}\n{A},0,0,\n{B},1,1,\n{C},35,1,\n", **model)
    assert cause in problem.message


@pytest.mark.parametrize(
    ("header", "model"),
    [("m,call,score", {}), ("risk,call,note", {"markers": ["risk"]}), ("origin:lung,call,note", {})],
)
def test_calls_may_come_with_other_numbers(header, model):
    assert parse_predictions(f"code,{header}\n{A},0,0,\n{B},1,1,\n{C},1,1,\n", **model).scores is None


def test_the_check_names_the_score_and_the_columns_that_are_not_scored():
    text, sheet = (
        f"code,Score,risk,note\n{B},2,0.1,x\n{C},3,0.2,y\n",
        SHEET.model_copy(update={"to_predict": [B, C]}),
    )
    notes = describe_columns(
        read_table(text.encode()), PredictionColumns(), parse_predictions(text, sheet), sheet
    )
    assert [note.split(".")[0] for note in notes] == [
        "The score is the column “Score”, and higher scores mean case",
        "These columns will not be scored: “risk” and “note”",
        "The file has no training codes",
    ]
