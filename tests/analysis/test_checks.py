import numpy as np
import pytest

from analysis.checks import as_features, as_matrix, check_finite


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("infinity", [np.inf, -np.inf])
def test_check_finite_names_the_invalid_rows(dtype, infinity):
    values = np.array([[1, 2], [np.nan, 3], [4, infinity]], dtype)
    with pytest.raises(ValueError, match=r"x is missing or infinite in rows 2, 3$"):
        check_finite(values, "x")
    with pytest.raises(ValueError, match=r"x is infinite in row 3$"):
        check_finite(values, "x", missing=True)
    check_finite(values[:2], "x", missing=True)


@pytest.mark.parametrize("values", [np.empty((0, 2)), np.full((2, 2), np.nan)])
def test_check_finite_accepts_an_array_without_values(values):
    check_finite(values, "x", missing=True)


def test_only_as_features_keeps_single_precision():
    values = np.ones((3, 2), np.float32)
    assert as_features(values) is values
    assert as_matrix(values, "x").dtype == as_features([1, 2]).dtype == np.float64


@pytest.mark.parametrize(
    ("shape", "message"), [((3, 0), "no columns"), ((0, 3), "no rows"), ((2, 2, 2), "2 dimensions")]
)
def test_as_features_rejects_an_invalid_shape(shape, message):
    with pytest.raises(ValueError, match=message):
        as_features(np.ones(shape))
