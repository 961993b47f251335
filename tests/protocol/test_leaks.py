import numpy as np
import pytest
from scipy.stats import fisher_exact

from studyvault.protocol.leaks import check_columns
from studyvault.records.base import Measured
from studyvault.records.manifest import Column

OUTCOMES = ["case"] * 50 + ["control"] * 50
NOISE = np.random.default_rng(1).normal(size=100).tolist()


def get_leak_messages(cells, outcomes=OUTCOMES, **limits):
    numeric = not any(isinstance(cell, str) for cell in cells)
    values = {"numbers": Measured(values=cells, **limits)} if numeric else {"levels": cells}
    column = Column(name="x", role="covariate", release="step1", **values)
    return " ".join(leak.message for leak in check_columns([column], outcomes).leaks)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (list(range(100)), "AUC of 0.000"),
        (list(range(100, 0, -1)), "AUC of 1.000"),
        ([None] * 12 + NOISE[12:], "missing in 12 specimens, all of them cases"),
        (NOISE[:85] + [-1] * 15, "“-1.0” in 15 specimens, all of them controls"),
        (["North"] * 12 + ["South"] * 88, "“North” in 12 specimens, all of them cases"),
        ([f"grade {n}" for n in range(14)] + [None] * 86, "has a value in 14 specimens, all of them cases"),
        (["F"] * 49 + ["M"] * 50 + ["F"], "AUC of 0.020"),
        ([f"2020-{number:03}" for number in range(100)], "AUC of 0.000"),
        (
            ["a", "c"] * 24 + ["b", "d"] + ["a", "c"] + ["b", "d"] * 24,
            "“a” in 25 specimens, 24 of them cases",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_column_that_reveals_outcomes_is_flagged(cells, expected):
    assert expected in get_leak_messages(cells)


def test_values_beyond_a_limit_are_a_level():
    assert "“< LOD” in 12" in get_leak_messages([None] * 12 + NOISE[12:], below=list(range(12)))


def test_the_p_value_is_fishers_with_holms_correction():
    # The tested marks are "missing" and "has a value".
    expected = 2 * fisher_exact([[12, 0], [38, 50]]).pvalue
    assert f"Holm p {expected:.4f}" in get_leak_messages([None] * 12 + NOISE[12:])


def test_harmless_columns_pass():
    assert get_leak_messages([None] * 9 + NOISE[9:]) == ""
    assert get_leak_messages([value + (row < 50) for row, value in enumerate(NOISE)]) == ""
    assert get_leak_messages([None] * 100) == get_leak_messages(["same"] * 100) == ""
    # Where nine in ten are controls, twelve controls in a row are no surprise.
    assert get_leak_messages([*NOISE[:88], *[None] * 12], ["case"] * 10 + ["control"] * 90) == ""


def test_unrelated_columns_are_rarely_flagged():
    rng = np.random.default_rng(2)
    assert (
        sum(bool(get_leak_messages([str(level) for level in rng.integers(0, 9, 100)])) for _ in range(200))
        <= 4
    )
