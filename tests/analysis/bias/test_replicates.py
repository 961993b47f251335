import csv

import numpy as np
import pytest

from analysis import bias
from tests.analysis.bias.data import simulate_noise
from tests.support.shared import get_shared_path, load_reference_values


def test_reml_matches_lme4():
    rows = list(csv.DictReader(get_shared_path("reference/replicates.csv").read_text().splitlines()))
    result = bias.variance_components(
        [float(row["intensity"]) for row in rows],
        [row["patient"] for row in rows],
        [row["day"] for row in rows],
    )
    expected = load_reference_values()["replicates_reml_variances"]
    assert [result.subject, result.day, result.residual] == pytest.approx(list(expected.values()), rel=1e-5)


@pytest.mark.parametrize("spread", [2, 500])
def test_reml_equals_the_analysis_of_variance_when_balanced(spread):
    values = 5_000 + simulate_noise(3, rows=12) + spread * simulate_noise(1, 1, rows=12)
    residual = values.var(axis=1, ddof=1).mean()
    subject = values.mean(axis=1).var(ddof=1) - residual / 3
    result = bias.variance_components(values.ravel(), np.arange(36) // 3)
    assert (result.subject, result.residual) == pytest.approx((subject, residual), rel=1e-4)
    assert result.day is None
    assert (result.icc, result.cv) == pytest.approx(
        (subject / (subject + residual), residual**0.5 / values.mean()), rel=1e-4
    )


def test_a_variance_is_never_negative():
    result = bias.variance_components([1, 3, 3, 1, 2, 2.1], [0, 0, 1, 1, 2, 2])
    assert (result.subject, result.residual) == pytest.approx((0, np.var([1, 3, 3, 1, 2, 2.1], ddof=1)))
