import pytest

from studyvault.loading.axes import parse_axes


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["-7.8e-05", "2.79", "245"], [-7.8e-05, 2.79, 245]),
        (["mz_100", "mz_350"], [100, 350]),
        (["100", "110", "120"], [100, 110, 120]),
        (["X1", "X2", "X3"], None),
        (["2", "9", "10", "348", "7157"], None),
    ],
)
def test_mz_is_parsed_only_from_headers_that_encode_it(names, expected):
    actual = parse_axes(names)[0]
    assert (actual if actual is None else actual.tolist()) == expected
