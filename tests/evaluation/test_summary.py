import re
from itertools import combinations

import numpy as np
import pytest

from studyvault.display import text
from studyvault.evaluation import blind_safe_summary, describe_summary
from studyvault.evaluation.disclosure import _count_discordant
from tests.support.scoring import build_entrant, build_manifest, score_study

OUTCOMES = "CKK" * 40
RANKS = np.random.default_rng(0).permutation(120).tolist()


def call_positive(rows):
    return [row in rows for row in range(120)]


def get_figure_states(*entrants, study=None, **plan):
    """Of sensitivity and of AUC, in the first row."""
    figures = (
        blind_safe_summary([score_study(study or build_manifest(OUTCOMES), *entrants, **plan)])
        .steps[0]
        .rows[0]
        .figures
    )
    return figures[0].state, figures[2].state


def test_it_holds_only_names_and_figures_to_two_decimals(steps):
    summary = blind_safe_summary(steps)
    stored = summary.model_dump_json()
    assert set(re.findall(r'"(\w+)":', stored)) == {
        *("format", "steps", "step", "level", "target_specificity", "measures", "rows", "name", "comparator"),
        *("confirmatory", "figures", "measure", "state", "value", "low", "high", "failures"),
    }
    assert not re.search(r"\.\d{3}|panel", stored + text.render(describe_summary(summary)))
    assert [[row.name for row in step.rows] for step in summary.steps] == [[*"ABCDE", "CA125"]] * 2
    assert summary.steps[1].rows[0].figures[2].value == round(
        steps[1].model("A2").binary.primary.auc.value, 2
    )


@pytest.mark.parametrize(
    ("count", "state"),
    [(1, "withheld"), (9, "withheld"), (10, "shown"), (110, "shown"), (111, "withheld")],
)
def test_rates_are_withheld_for_one_to_nine_calls_either_way(count, state):
    assert get_figure_states(build_entrant("a", RANKS, call_positive(range(count)))) == (state, "shown")


def test_a_score_that_singles_out_a_few_specimens_is_withheld():
    assert get_figure_states(build_entrant("a", [5, 6, -1] + [0] * 117)) == ("absent", "withheld")


def test_calls_on_the_training_part_do_not_count_towards_the_ten():
    assert (
        get_figure_states(build_entrant("a", calls=call_positive(range(61))), training=range(60))[0]
        == "withheld"
    )


def test_failing_nearly_everything_is_withheld():
    assert get_figure_states(build_entrant("a", RANKS[:19] + [None] * 101, [1] * 19 + [None] * 101)) == (
        "withheld",
        "withheld",
    )


@pytest.mark.parametrize(("moved", "state"), [(0, "shown"), (1, "withheld"), (9, "withheld"), (10, "shown")])
def test_a_step_2_model_that_nearly_copies_step_1_is_withheld(moved, state):
    first = build_entrant("a", [*range(120)], call_positive(range(50, 90)))
    scores = [1000 - row if 20 <= row < 20 + moved else row * 2 for row in range(120)]
    second = build_entrant("a", scores, call_positive(range(50, 90 + moved)), step=2)
    assert get_figure_states(first, second, step=2, training=range(20)) == (state, state)


@pytest.mark.parametrize(("release", "state"), [("step1", "withheld"), ("never", "shown")])
def test_a_near_copy_of_a_released_comparator_is_withheld(release, state):
    study = build_manifest(OUTCOMES, release=release, CA125=RANKS)
    assert (
        get_figure_states(build_entrant("a", [None, *RANKS[1:]]), study=study, comparator="CA125")[1] == state
    )


def test_the_rates_do_not_show_whether_one_failed_assay_was_a_case():
    def get_rates(failed):
        calls = [None if row == failed else row < 40 or row > 85 for row in range(100)]
        results = score_study(build_manifest("C" * 67 + "K" * 33), build_entrant("a", calls=calls))
        return [
            (figure.state, figure.value)
            for figure in blind_safe_summary([results]).steps[0].rows[0].figures[:2]
        ]

    # 40 of 67 cases, and 14 false positives in at least 32 controls.
    assert get_rates(66) == get_rates(67) == [("at_least", 0.59), ("at_least", 0.56)]


def test_secondary_models_and_second_versions_stay_out(steps):
    results = score_study(
        build_manifest(OUTCOMES),
        build_entrant("a", RANKS),
        build_entrant("a", RANKS, id="spare", primary=False),
    )
    assert len(blind_safe_summary([results]).steps[0].rows) == 1
    with pytest.raises(ValueError, match="at most one"):
        blind_safe_summary([steps[0], steps[0]])


def test_the_distance_between_rankings_equals_a_search_of_all_subsets():
    for a, b in np.random.default_rng(3).integers(0, 4, (40, 2, 7)).astype(float):
        alike = np.sign(a[:, None] - a) == np.sign(b[:, None] - b)
        kept = max(n for n in range(1, 8) for s in combinations(range(7), n) if alike[np.ix_(s, s)].all())
        assert _count_discordant(a, b) == 7 - kept
