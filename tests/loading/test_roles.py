"""The role of each column of a table with one row a specimen."""

import numpy as np
import pytest

from studyvault.loading.measurements import load_measurements
from studyvault.loading.separation import describe_separating_features
from studyvault.loading.sheets import read_numbers
from studyvault.tables import read_table, write_csv
from tests.support.problems import raises_problems
from tests.support.refusals import raises_refusal
from tests.support.shared import get_shared_path

ROW_COUNT = 30
IDS = [f"S{row}" for row in range(ROW_COUNT)]
MARKER = np.random.default_rng(0).lognormal(size=ROW_COUNT).round(3).tolist()
SHUFFLED = (np.random.default_rng(1).permutation(ROW_COUNT) + 1).tolist()


def load_columns(columns, **arguments):
    columns = {"id": IDS, "marker": MARKER} | columns
    return load_measurements(
        write_csv(list(columns), zip(*columns.values(), strict=True)), id_column="id", **arguments
    )


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("...1", [7 * number for number in SHUFFLED]),
        ("Unnamed: 0", SHUFFLED),
        ("CA125", range(ROW_COUNT)),
        ("k", range(1030, 1000, -1)),
        ("k", [*range(1, 16), *range(1, 16)]),
        ("k", [number for number in range(1, 34) if number % 10]),
        ("PatientID", [11 * number for number in SHUFFLED]),
        ("plate", [1] * ROW_COUNT),
    ],
)
def test_a_bookkeeping_column_is_not_a_feature_unless_requested(name, values):
    loaded = load_columns({name: values})
    assert loaded.measurements.features == ["marker"]
    assert (loaded.reading.columns[-1].role, loaded.reading.columns[-1].names) == (
        "bookkeeping",
        [name],
    )
    assert len(load_columns({name: values}, features=[name]).measurements.features) == 2


@pytest.mark.parametrize(
    ("name", "values", "expected_option"),
    [
        ("Plate_No", [1, 2] * 15, "“Batch column”"),
        ("injectionOrder", SHUFFLED, "“Run order column”"),
        ("k", SHUFFLED, "“Columns to keep”"),
        ("k", range(0, 90, 3), "“Columns to keep”"),
    ],
)
def test_a_doubtful_column_is_asked_about_until_it_has_a_role(name, values, expected_option):
    with raises_problems((None, name, expected_option)):
        load_columns({name: values})
    for answer in ({"exclude": [name]}, {"roles": {name: "batch"}}, {"is_scoring": True}):
        assert load_columns({name: values}, **answer).measurements.features == ["marker"]


def test_markers_with_similar_names_and_counts_stay_features():
    names = ["Platelets", "ID1", "BID", "Copy number", "LOT1", "lactic acid", "NO"]
    assert load_columns(dict.fromkeys(names, MARKER)).measurements.features == ["marker", *names]
    rng = np.random.default_rng(0)
    counts = rng.negative_binomial(2, 2 / (2 + np.exp(rng.normal(2, 2.5, 2_000))), (ROW_COUNT, 2_000))
    loaded = load_columns({f"g{index}": column for index, column in enumerate(counts.T.tolist())})
    assert len(loaded.measurements.features) == 2_001


def test_a_text_column_of_plates_is_a_question_that_does_not_block():
    (question,) = load_columns({"Plate": ["a", "b"] * 15}).reading.questions
    assert "“Plate”" in question and "“Batch column”" in question
    assert not load_columns({"Plate": ["a", "b"] * 15}, run_column="Plate").reading.questions


def test_a_clinical_column_does_not_cost_the_mz_axis():
    peaks = dict.fromkeys(["100.5", "250.25", "900.0", "1200.5"], MARKER)
    assert load_columns(peaks).measurements.mz.tolist() == [100.5, 250.25, 900, 1200.5]
    mixed = load_columns(peaks, features=["marker"])
    assert mixed.measurements.mz is None and "no m/z axis" in mixed.notes[-1]
    with raises_problems((None, None, "“marker” and “glucose”")):
        load_columns(peaks | {"glucose": MARKER})


def test_control_rows_may_repeat_and_hold_anything():
    content = b"id,x\nQC,fail\nA,1.5\nQC,7\nB,2.5\n,0\n"
    loaded = load_measurements(content, ids=["A", "B"])
    assert (loaded.measurements.values.tolist(), loaded.unmatched) == ([[1.5], [2.5]], ["QC"])
    with raises_problems((6, "id", "blank")):
        load_measurements(content, ids=["A", "B", "C"])
    with raises_problems((6, "id", "rows 3 and 6")):
        load_measurements(content.replace(b"\n,0", b"\nA,0"), ids=["A", "B"])


def test_a_row_index_is_not_taken_for_numbered_specimens():
    content = b",patient,x\n1,3,0.5\n2,1,1.5\n3,2,2.5\n"
    with raises_refusal("ambiguous_id_column", columns=["patient", "Column A"]):
        load_measurements(content, id_column="tube", ids=["1", "2", "3"])
    assert load_measurements(content, id_column="patient", ids=["1", "2", "3"]).measurements.keys == [
        "3",
        "1",
        "2",
    ]
    with raises_refusal("ambiguous_id_column"):
        load_measurements(b",name,x\n1,A,0.5\n2,B,1.5\n", is_scoring=True)
    assert load_measurements(b",x\n1,0.5\n2,1.5\n").measurements.keys == ["1", "2"]


def test_times_of_day_order_a_run():
    table = read_table(b"id,at\nA,09:50\nB,9:20\nC,1:20 PM\nD,\n")
    assert read_numbers(table, "at", []) == [pytest.approx(0.5 / 24), 0, pytest.approx(4 / 24), None]


def test_a_feature_that_separates_the_classes_is_named():
    outcomes = dict(zip(IDS, [True, False] * 15, strict=True))
    columns = {"stage": [2.5, 0.0] * 15, "low": [0.0, 1.5] * 15, "sparse": [5.5, 1.5] + [None] * 28}
    (question,) = describe_separating_features(load_columns(columns).measurements, outcomes)
    assert question.startswith("Each of “stage” and “low” alone")


def test_a_biocrates_export_loads_beside_its_controls():
    path = get_shared_path("data/lab-exports/biocrates.xlsx")
    table = read_table(path)
    rows = zip(table.text("Sample Identification"), table.text("Sample Type"), strict=True)
    ids = [key for key, sample_type in rows if sample_type == "Sample"]
    loaded = load_measurements(
        path, id_column="Sample Identification", ids=ids, exclude=["Group", "Run Number"]
    )
    assert (loaded.measurements.keys, loaded.measurements.features) == (ids, table.columns[17:])
