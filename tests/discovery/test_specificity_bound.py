"""The specificity that a cut-off can promise."""

import numpy as np
import pytest

from analysis.discovery.cutoff import get_specificity_bound
from analysis.discovery.panel import Method
from studyvault.discovery.fitting import fit
from studyvault.discovery.presenters.runs import describe_run
from studyvault.discovery.report import RunReport
from studyvault.display import text
from tests.discovery.simulated import OUTCOMES, build_quick_recipe, simulate_markers
from tests.support.specificity_bounds import simulate_bounds


def test_the_bound_is_the_binomial_one_for_the_largest_false_positive_share():
    # R: binom.test(97, 100, alternative = "greater", conf.level = 0.99)$conf.int[1]
    scores = np.arange(100.0)
    assert get_specificity_bound(96, [scores - 9, scores], 100, 0.02) == pytest.approx(0.9030289547)
    assert get_specificity_bound(99, [scores], 30) == pytest.approx(0.01 ** (1 / 30))
    assert get_specificity_bound(-1, [scores], 100) == 0


def test_the_report_states_the_bound_and_counts_subjects_not_specimens():
    """The classes are separated, so a forest scores every control 0 and the bound is that of no false positive."""
    recipe = build_quick_recipe(model="forest", most_features=1)
    _, report = fit(recipe, simulate_markers(), None, OUTCOMES)
    assert report.specificity_bound == pytest.approx(0.01 ** (1 / 16))
    assert "at least 74.9% on new controls" in " ".join(text.render(describe_run(report)).split())
    subjects = {key: f"{row // 4}-{row % 2}" for row, key in enumerate(OUTCOMES)}
    assert fit(recipe, simulate_markers(), None, OUTCOMES, subjects)[1].specificity_bound == pytest.approx(
        0.01 ** (1 / 8)
    )
    stored = RunReport.model_validate(report.model_dump(exclude={"specificity_bound", "matched_sets"}))
    assert "promise" not in text.render(describe_run(stored))


@pytest.mark.long
def test_the_bound_holds_on_new_controls_and_tightens_with_more_of_them():
    method = Method(most_features=5)
    results = np.array([simulate_bounds(method, 0.5, count, 40) for count in (30, 100, 500)])
    bounds, actual = results[..., 0], results[..., 1]
    assert np.mean(actual >= bounds) >= 0.95
    assert (bounds.mean(axis=1) > [0.75, 0.88, 0.94]).all()
