import numpy as np
import pytest

from studyvault.records.limit_marks import LimitMarks
from studyvault.records.measurements import Measurements
from tests.support.refusals import raises_refusal

VALUES = np.array([[1, 2], [3, np.nan], [5, 6], [0, 8]])


def build_measurements(order=(0, 1, 2, 3), values=VALUES):
    keys = ["cancer-1", "cancer-1", "normal-1", "normal-2"]
    return Measurements(
        [keys[row] for row in order],
        ["a", "µ"],
        values[list(order)],
        runs=[f"plate of {keys[row]}" for row in order],
        mz=np.array([0.1, 2.7921478]),
        retention_time=np.array([3.0, 1.0]),
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_measurements_survive_serialization(dtype):
    restored = Measurements.from_bytes(build_measurements(values=VALUES.astype(dtype)).to_bytes())
    assert (restored.keys[1], restored.runs[2], restored.replicates) == (
        "cancer-1",
        "plate of normal-1",
        [1, 2, 1, 1],
    )
    assert (restored.features, restored.mz.tolist(), restored.retention_time.tolist()) == (
        ["a", "µ"],
        [0.1, 2.7921478],
        [3, 1],
    )
    np.testing.assert_array_equal(restored.values, VALUES.astype(dtype), strict=True)


def test_bytes_do_not_show_how_zero_or_nan_was_written():
    other = np.asfortranarray(VALUES)
    other[1, 1], other[3, 0] = -np.nan, -0.0
    assert build_measurements(values=other).to_bytes() == build_measurements().to_bytes()


def test_taking_rows_leaves_no_name_or_order():
    taken = build_measurements().take([0, 1, 2], ["Z", "Z", "A"])
    assert (taken.keys, taken.replicates, taken.values[0].tolist()) == (["A", "Z", "Z"], [1, 1, 2], [5, 6])
    assert b"cancer" not in taken.to_bytes()
    assert build_measurements((3, 2, 1, 0)).take([1, 2, 3], ["A", "Z", "Z"]).to_bytes() == taken.to_bytes()


@pytest.mark.parametrize(
    ("damage", "code"),
    [
        (lambda data: data[:-8], "stored_measurements_damaged"),
        (lambda data: data[:30], "stored_measurements_damaged"),
        (lambda data: data[1:], "not_stored_measurements"),
        (lambda data: data.replace(b'"format":1', b'"format":2'), "stored_measurements_damaged"),
    ],
)
def test_damaged_bytes_are_refused(damage, code):
    with raises_refusal(code):
        Measurements.from_bytes(damage(build_measurements().to_bytes()))


def test_infinity_is_not_stored():
    with pytest.raises(ValueError, match="infinite"):
        Measurements(["a"], ["x"], np.array([[np.inf]]))


RELEASE_0_1_0_BYTES = (
    b'SVMATRIX\x90\0\0\0\0\0\0\0{"format":1,"keys":["a"],"runs":[""],"replicates":[1],"features":["x","y"],'
    b'"mz":null,"retention_time":null,"spectra":false,"dtype":"<f8"}       '
    b"\0\0\0\0\0\0\xf8?\0\0\0\0\0\0\xf8\x7f"
)


def build_marked_measurements(limits=(5, 6, np.nan)):
    """Rows 0 and 1 differ only in their limit."""
    values = np.array([[2.5, 1], [2.5, 1], [7, 2]])
    marks = LimitMarks([0, 1, 2], [0, 0, 1], [-1, -1, 1], limits)
    return Measurements(["a", "b", "c"], ["x", "y"], values, limits=marks)


def list_marks(matrix):
    marks = matrix.limits
    return list(zip(marks.rows, marks.columns, marks.sides, map(str, marks.values), strict=True))


def test_a_matrix_without_marks_has_the_bytes_of_release_0_1_0():
    empty = LimitMarks([], [], [], [])
    matrix = Measurements(["a"], ["x", "y"], np.array([[1.5, np.nan]]), limits=empty)
    assert matrix.to_bytes() == RELEASE_0_1_0_BYTES
    assert Measurements.from_bytes(RELEASE_0_1_0_BYTES).limits is None


def test_marks_are_stored_and_their_loss_is_refused():
    data = build_marked_measurements().to_bytes()
    expected = [(0, 0, -1, "5.0"), (1, 0, -1, "6.0"), (2, 1, 1, "nan")]
    assert list_marks(Measurements.from_bytes(data)) == expected
    assert build_marked_measurements((5, 6, -np.nan)).to_bytes() == data
    for damaged in (data[:-1], data[:-17], data[:-51], data + data[-17:], RELEASE_0_1_0_BYTES + data[-17:]):
        with raises_refusal("stored_measurements_damaged"):
            Measurements.from_bytes(damaged)


def test_marks_follow_their_rows_and_features():
    taken = build_marked_measurements().take([1, 2, 1], ["Z", "B", "A"])
    assert list_marks(taken) == [(0, 0, -1, "6.0"), (1, 1, 1, "nan"), (2, 0, -1, "6.0")]
    assert list_marks(build_marked_measurements().take_features([1])) == [(2, 0, 1, "nan")]
    assert build_marked_measurements().take([2], ["c"]).take_features([0]).limits is None


def test_replicates_that_differ_only_in_a_limit_lose_their_order():
    first, second = (build_marked_measurements().take(rows, ["Z", "Z"]) for rows in ([0, 1], [1, 0]))
    assert first.to_bytes() == second.to_bytes()


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        (([0], [1], [-1], [5]), "within the matrix"),
        (([-1], [0], [-1], [5]), "within the matrix"),
        (([0], [0], [0], [5]), "sides must hold"),
        (([0], [0], [1], [np.inf]), "infinite limit"),
        (([0, 0], [0, 0], [1, -1], [5, 5]), "a cell twice"),
        (([0], [0], [1], []), "one length"),
    ],
)
def test_invalid_marks_are_rejected(arrays, message):
    with pytest.raises(ValueError, match=message):
        Measurements(["a"], ["x"], np.ones((1, 1)), limits=LimitMarks(*arrays))
