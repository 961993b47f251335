from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from studyvault.display import Chart, charts, text
from studyvault.evaluation import Results, blind_safe_summary, describe, describe_summary, differences
from tests.support.scoring import build_entrant, build_manifest, build_measured, score_study

RNG = np.random.default_rng(3)
RISK = RNG.normal(size=80)
TIME, ENDS = RNG.exponential(np.exp(-RISK)).round(2), np.where(RNG.random(80) < 0.7, "C", "K")
GROUPED = {"risk_bounds": [-0.5, 0.5]}


def score_survival(*entrants, time=TIME, ends=ENDS, subjects=None, columns=None, **plan):
    study = build_manifest(ends, subjects, **columns or {}).model_copy(
        update={"time": list(map(float, time))}
    )
    return score_study(study, *entrants, outcome="survival", **plan)


def compute_harrell_c(risk, missing=()):
    """By the definition, with each pair that holds a missing row counted as wrong."""
    pairs = [
        0 if i in missing or j in missing else (risk[i] > risk[j]) + (risk[i] == risk[j]) / 2
        for i in np.flatnonzero(ENDS == "C")
        for j in np.flatnonzero((TIME[i] < TIME) | ((TIME[i] == TIME) & (ENDS == "K")))
    ]
    return np.mean(pairs)


def test_a_model_in_which_lower_means_worse_gets_the_same_figures():
    turned = build_entrant("b", -RISK, model=GROUPED | {"direction": "lower"})
    a, b = (
        m.survival.primary for m in score_survival(build_entrant("a", RISK, model=GROUPED), turned).models
    )
    assert a.harrell_c.value == approx(compute_harrell_c(RISK))
    assert (a.harrell_c, a.hazard_ratio, a.log_rank) == (b.harrell_c, b.hazard_ratio, b.log_rank)
    assert [g.curve for g in a.groups] == [g.curve for g in b.groups]
    assert (a.groups[0].label, b.groups[0].label) == ("Low risk (below -0.5)", "Low risk (0.5 or more)")


def test_failed_assays_are_counted_and_too_many_must_pass_in_the_worst_case():
    failed_rows = set(np.flatnonzero(ENDS == "C")[:12].tolist())
    incomplete = build_entrant("a", [None if row in failed_rows else risk for row, risk in enumerate(RISK)])
    (model,) = score_survival(incomplete, minimum_c=0.55).models
    assert [(item.outcome, item.unscored) for item in model.unscored] == [("Events", 12), ("Censored", 0)]
    assert model.survival.worst_case.value == approx(compute_harrell_c(RISK, failed_rows))
    assert model.survival.success is False
    # Only events failed, so a wider limit does not lift the worst case.
    lenient = score_survival(incomplete, minimum_c=0.55, failure_limit=0.5).models[0].survival
    assert (lenient.over_failure_limit, lenient.imputation, lenient.success) == (False, "worst_case", False)


def test_a_gain_in_c_must_hold_in_the_worst_case():
    failed_rows = set(np.flatnonzero(ENDS == "C")[:12].tolist())
    incomplete = build_entrant("a", [None if row in failed_rows else risk for row, risk in enumerate(RISK)])
    noise = np.random.default_rng(5).normal(size=len(RISK))
    (comparison,) = score_survival(incomplete, build_entrant("b", noise), comparisons=["teams"]).comparisons
    assert [comparison.with_failures.a, comparison.with_failures.b] == approx(
        [compute_harrell_c(RISK, failed_rows), compute_harrell_c(noise)]
    )
    assert comparison.adjusted_p > comparison.contrasts[0].p


def test_a_second_copy_of_each_specimen_adds_no_precision():
    once = score_survival(build_entrant("a", RISK)).models[0].survival.primary
    doubled = {"time": np.tile(TIME, 2), "ends": np.tile(ENDS, 2), "subjects": [*range(80)] * 2}
    twice = score_survival(build_entrant("a", np.tile(RISK, 2)), **doubled).models[0].survival.primary
    assert (twice.subjects, twice.harrell_c.se) == (80, approx(once.harrell_c.se))


def test_the_primary_c_leads_every_comparison_and_holm_covers_the_teams():
    plan = {"comparator": "CA125", "comparisons": ["comparator", "teams"], "horizon": 1, "primary_c": "uno_c"}
    result = score_survival(
        build_entrant("a", RISK), build_entrant("b", RISK.round()), columns={"CA125": RISK[::-1]}, **plan
    )
    assert [[item.measure for item in c.contrasts] for c in result.comparisons] == [
        ["uno_c", "harrell_c"]
    ] * 3
    assert result.comparisons[2].contrasts[1].difference.value == approx(
        compute_harrell_c(RISK) - compute_harrell_c(RISK.round())
    )
    first = min((c for c in result.comparisons if c.hypothesis), key=lambda c: c.contrasts[0].p)
    assert first.adjusted_p == approx(2 * first.contrasts[0].p)


def test_the_summary_rests_on_ranks_alone_and_withholds_a_probe():
    stretched = np.where(RISK.max() == RISK, 1e6, RISK)
    plain, probed = (
        blind_safe_summary([score_survival(build_entrant("a", item), horizon=1)])
        for item in (RISK, stretched)
    )
    assert plain == probed and plain.steps[0].rows[0].figures[0].value == round(compute_harrell_c(RISK), 2)
    single = blind_safe_summary([score_survival(build_entrant("a", np.arange(80) == 3), horizon=1)])
    assert text.render(describe_summary(single)).count("withheld") == 3


def test_the_verifier_sees_one_changed_time_and_the_plot_can_be_drawn():
    model = build_entrant("a", RISK, model=GROUPED)
    stored = Results.model_validate_json(score_survival(model).model_dump_json())
    assert differences(stored, score_survival(model)) == []
    assert "harrell_c" in str(differences(stored, score_survival(model, time=[9, *TIME[1:]])))
    (chart,) = [block for part in describe(stored) for block in part.blocks if isinstance(block, Chart)]
    assert "Number at risk" in charts.render_svg(chart.spec)


@pytest.mark.parametrize("step", [1, 2, 3])
@pytest.mark.parametrize(
    ("time", "ends", "scores"),
    [
        ([1, 2, 3, 4], "KKKK", [1, 2, 3, 4]),
        ([0, 0, 0, 1], "KKKC", [1, 2, 3, 4]),
        ([1, 2, 3, 4], "CCCC", [None] * 4),
        ([1, 2, 3, 4], "CCCK", [1, 1, 1, None]),
        ([1, 2, 3, 4], "CCCC", [4, 3, 2, "<1"]),
    ],
)
def test_data_that_allow_no_figure_give_a_reason(step, time, ends, scores):
    plan = {"comparator": "CA125", "comparator_bounds": [2], "horizon": 9, "minimum_c": 0.6}
    model = build_entrant("a", scores, step=step, model={"risk_bounds": [2]})
    result = score_survival(
        model, time=time, ends=ends, columns={"CA125": scores}, step=step, training=[0], **plan
    )
    primary = result.models[0].survival.primary
    assert primary.hazard_ratio.value is None and primary.hazard_ratio.reason
    assert (
        primary.harrell_c.low is None and primary.harrell_c.reason and not result.models[0].survival.success
    )
    assert "Nobody was followed as far as the horizon" in text.render(describe(result))


def test_a_binary_study_reports_training_and_each_validation_cohort_apart():
    study = build_manifest("KC" * 6, site="AAAABBBBCCCC")
    study = study.model_copy(update={"columns": [study.columns[0].model_copy(update={"role": "site"})]})
    scores = [1, 2, 1, 2, 1, 2, 3, 4, 4, 3, 2, 1]
    model = build_entrant("a", [None] * 4 + scores[4:], step=2)
    model = replace(
        model, predictions=model.predictions.model_copy(update={"training_scores": build_measured(scores)})
    )
    result = score_study(study, model, step=2, training=range(4), split_by="site", training_cohorts=["A"])
    (table,) = describe(result)[1].blocks
    assert table.columns[-2:] == ["B alone (exploratory)", "C alone (exploratory)"]
    assert [cell.split()[0] for cell in table.rows[0][1:]] == [
        "1.000",
        "–",
        "0.500",
        "Confirmatory",
        "0.750",
        "0.250",
    ]


def test_results_say_what_was_reproduced_and_why_a_lock_is_exploratory():
    seen, other = build_entrant("a", RISK, blind=False), build_entrant("b", RISK)
    other = replace(other, predictions=other.predictions.model_copy(update={"reproduced": False}))
    (section,) = [
        part for part in describe(score_study(build_manifest(ENDS), seen, other)) if "locks" in part.title
    ]
    warning, table = section.blocks
    assert warning.text.startswith("a: a panel is exploratory because it was not locked blind")
    assert "unchecked" in table.rows[0][1] and "Did NOT reproduce" in table.rows[1][1]
