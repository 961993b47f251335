"""No summary fixes a specimen's outcome, for a team that knows its predictions and the number of cases."""

from itertools import combinations

import numpy as np
import pytest

from studyvault.display import text
from studyvault.evaluation import blind_safe_summary, describe_summary
from studyvault.verify.method1 import summary as method1
from tests.support.scoring import build_entrant, build_manifest, score_study
from tests.support.summary_audit import Submission, list_determined_rows, simulate_submission


def test_every_outcome_of_twenty_specimens_leaves_each_specimen_open():
    """Enumerates all 184,756 ways to place ten cases, and scores one of each kind that the figures can tell apart."""
    positions = np.array(list(combinations(range(20), 10)))
    outcomes = np.zeros((len(positions), 20), bool)
    np.put_along_axis(outcomes, positions, True, axis=1)
    # The rates and the AUC are functions of the true positives and the rank sum.
    kinds = outcomes[:, 10:].sum(axis=1) * 1000 + positions.sum(axis=1)
    _, examples, kind_indices = np.unique(kinds, return_index=True, return_inverse=True)
    entrant = build_entrant("a", range(20), np.arange(20) >= 10)
    all_results = [
        score_study(build_manifest(np.where(outcomes[index], "C", "K")), entrant, resamples=200)
        for index in examples
    ]

    def count_revealing_summaries(summarise):
        summaries = [summarise([results]).model_dump_json() for results in all_results]
        labels = np.unique(summaries, return_inverse=True)[1][kind_indices]
        case_counts = np.array([np.bincount(labels, column) for column in outcomes.T])
        return ((case_counts == 0) | (case_counts == np.bincount(labels))).any(axis=0).sum()

    # Those figures are all that is shown, so one example stands for its kind.
    for results in all_results:
        *_, area, at_specificity = blind_safe_summary([results]).steps[0].rows[0].figures
        assert (area.low, at_specificity.state) == (None, "withheld")
    assert count_revealing_summaries(blind_safe_summary) == 0
    assert count_revealing_summaries(method1.blind_safe_summary) > 0


@pytest.mark.long
@pytest.mark.parametrize("design", [{}, {"training_share": 0.5}, {"failure_count": 2}])
def test_a_search_finds_other_outcomes_for_every_specimen_of_an_honest_study(design):
    rng = np.random.default_rng(1)
    assert list_determined_rows(*simulate_submission(rng, 25, 50, shift=2, **design), rng) == []


def build_submission(positive_count, training_rows=()):
    rows = np.arange(75)
    return Submission(rows.astype(float), rows >= 75 - positive_count, np.isin(rows, training_rows))


def test_calls_without_a_false_positive_read_like_those_with_two():
    def render_rates(control_rows):
        cases = np.isin(range(75), [*range(20, 50, 3), *range(60, 75)])
        cases[control_rows], cases[: len(control_rows)] = False, True
        step = build_submission(15).build_summary(cases).steps[0]
        return [(figure.state, figure.value) for figure in step.rows[0].figures[:2]]

    # 13 of 25 cases, and 48 of 50 controls.
    expected = [("at_least", 0.52), ("at_least", 0.96)]
    assert render_rates([]) == render_rates([74]) == render_rates([60, 70]) == expected
    assert render_rates([60, 65, 70]) == [("shown", 0.48), ("shown", 0.94)]


def test_false_positives_in_the_training_part_do_not_count():
    cases = np.isin(range(75), [*range(20, 50, 3), *range(60, 75)])
    summary = build_submission(20, training_rows=range(55, 60)).build_summary(cases)
    assert summary.steps[0].rows[0].figures[1].state == "at_least"
    assert "at least 0.86" in text.render(describe_summary(summary))


def test_a_lock_that_fails_all_but_twenty_specimens_gets_no_figure():
    entrant = build_entrant("a", [*range(20), *[None] * 55], [0] * 10 + [1] * 10 + [None] * 55)
    (row,) = blind_safe_summary([score_study(build_manifest("CKK" * 25), entrant)]).steps[0].rows
    assert row.failures == "over_limit" and {figure.state for figure in row.figures} == {"withheld"}


@pytest.mark.parametrize(
    ("scores", "state"), [([0] * 63 + [*range(1, 13)], "at_least"), ([0] * 63 + [1] * 12, "withheld")]
)
def test_an_auc_does_not_say_that_every_detected_value_is_a_case(scores, state):
    results = score_study(build_manifest("K" * 50 + "C" * 25), build_entrant("a", scores))
    assert results.models[0].binary.primary.auc.value == pytest.approx((12 + 13 / 2) / 25)
    assert blind_safe_summary([results]).steps[0].rows[0].figures[2].state == state
