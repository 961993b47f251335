from dataclasses import replace

import pytest

from studyvault.display import text
from studyvault.evaluation import Results, blind_safe_summary, describe, describe_summary
from studyvault.records.model import Model
from tests.support.refusals import raises_refusal
from tests.support.scoring import FULL_PLAN, build_entrant, build_manifest, score_study

P = "KKKKKCCCCC"
A, B = [1, 2, 3, 4, 7, 5, 6, 8, 9, 10], [2, 6, 3, 8, 5, 1, 7, 9, 4, 10]


def score_first_model(study, *entrants, **plan):
    return score_study(study, *entrants, **plan).models[0].binary


def test_rows_are_joined_by_specimen():
    results = score_study(
        build_manifest(P, CA125=B),
        build_entrant("a", A, rows=[3, 9, 0, 5, 1, 8, 2, 7, 4, 6]),
        comparator="CA125",
    )
    test = results.comparisons[0].contrasts[0]
    assert [test.a, test.b, test.z, test.p] == pytest.approx([0.92, 0.64, 1.3862066, 0.16568384])


def test_lower_means_case():
    results = score_study(
        build_manifest(P, CA125=[-b for b in B]),
        build_entrant("a", [-a for a in A], model={"direction": "lower"}),
        comparator="CA125",
        comparator_direction="lower",
        alternative="greater",
        target_specificity=0.8,
    )
    at = results.models[0].binary.primary.sensitivity_at_specificity
    assert results.comparisons[0].contrasts[0].p == pytest.approx(0.0828419, abs=1e-7)
    assert (at.operator, at.cut, at.value) == ("<", -4, 1)


def test_repeats_of_a_subject_add_no_precision():
    results = score_study(build_manifest(P * 3, subjects=[*range(10)] * 3), build_entrant("a", A * 3))
    assert results.repeated_subjects
    assert results.models[0].binary.primary.auc.se ** 2 == pytest.approx(0.0088)


def test_a_withdrawn_specimen_is_left_out_and_one_without_a_code_is_unscored():
    model = score_study(build_manifest(P), build_entrant("a", [*A, 0], rows=[*range(9), 10])).models[0]
    assert [(item.unscored, item.of) for item in model.unscored] == [(1, 5), (0, 5)]
    assert model.binary.primary.auc.value == 18 / 20


@pytest.mark.parametrize(
    ("cells", "rule", "area"),
    [
        (["<5", "<5", "<5", 6, "<5", 5.5, 7, 8], "tie_to_widest", 0.78125),
        (["<", "<", "<", 6, "<", 5.5, 7, 8], "tie_to_widest", 0.78125),
        (["<1", "<1", "<4", "<4"], "tie_to_widest", 0.5),
        (["<1", "<4", 2, 3], "tie_to_widest", 1),
        (["<1", "<4", 2, 3], "keep_measured", 1),
        ([8, 9, ">", ">"], "tie_to_widest", 1),
    ],
)
def test_detection_limits(cells, rule, area):
    study = build_manifest(sorted("KC" * (len(cells) // 2), reverse=True))
    assert (
        score_first_model(study, build_entrant("a", cells), detection_limits=rule).primary.auc.value == area
    )


def test_a_limit_that_straddles_the_cutoff_gives_no_call():
    study = build_manifest("CCCCCC", CA125=["<35", "<50", ">20", ">35", 35, "<"])
    result = score_first_model(study, comparator="CA125", comparator_cutoff=35).primary.sensitivity
    assert (result.k, result.n) == (2, 4)


def test_windows_control_groups_other_outcomes_and_subgroups():
    study = build_manifest(
        "CCCCCKKKKKB",
        days=[0, 365, 366, 900, *[None] * 7],
        group=[*[None] * 5, "general", "general", "general", "raised", "raised", None],
        age=[50, 65, 50, 50, 50, 50, 65, None, 50, 50, 50],
    )
    results = score_study(
        study,
        build_entrant("a", calls=[1, 0, 1, 1, 1, 0, 0, 1, 1, 1, 0]),
        primary_control_group="general",
        subgroups=[{"column": "age", "split_at": 65}],
    )
    result = results.models[0].binary
    assert [(w.sensitivity.k, w.cases, w.specificity.k, w.controls) for w in result.windows] == [
        (1, 2, 2, 3),
        (1, 1, 2, 3),
    ]
    assert [(g.group, g.negative.k, g.negative.n) for g in result.groups] == [
        ("raised", 0, 2),
        ("benign", 1, 1),
    ]
    assert [g.p for g in result.groups] == [pytest.approx(0.4), None]
    assert [(g.label, g.sensitivity.k, g.cases, g.controls) for g in result.subgroups] == [
        ("age: at least 65", 0, 1, 1),
        ("age: below 65", 1, 1, 1),
        ("age: not recorded", 0, 0, 1),
    ]
    assert "1 case with missing or negative days" in results.notes[0]


@pytest.mark.parametrize(("calls_step", "sign"), [(2, -1), (1, 1)])
def test_calls_are_compared_with_a_score_at_their_own_specificity_on_the_validation_part(calls_step, sign):
    calls = build_entrant("a", calls=[0, 0, 0, 0, 1, 0, 0, 1, 1, 1] * 2, step=calls_step)
    scores = build_entrant("a", A + B, step=3 - calls_step)
    results = score_study(
        build_manifest(P * 2), calls, scores, step=2, training=range(10, 20), alternative="greater"
    )
    (test,) = results.comparisons[0].contrasts
    assert (test.specificity, test.cases, [test.a, test.b][::sign]) == (0.8, 5, [1, 0.6])
    assert test.difference.value == pytest.approx(0.4 * sign)
    assert test.difference.low < test.difference.value < test.difference.high
    assert (test.p < 0.5) == (test.z > 0) == (sign > 0)


def test_holm_counts_each_teams_primary_model_once():
    entrants = [
        build_entrant("a", A),
        build_entrant("a", A, id="spare", primary=False),
        build_entrant("b", B),
    ]
    results = score_study(build_manifest(P, CA125=B), *entrants, comparator="CA125")
    contrast = results.comparisons[0].contrasts[0]
    assert contrast.p == pytest.approx(0.16568384)
    assert [c.adjusted_p for c in results.comparisons] == [pytest.approx(2 * contrast.interval_p), None, 1]


@pytest.mark.parametrize(
    ("lock", "planned", "step", "confirmatory"),
    [
        ({}, True, 1, True),
        ({}, False, 1, False),
        ({"blind": False}, True, 1, False),
        ({"primary": False}, True, 1, False),
        ({"step": 2}, True, 2, True),
        ({}, True, 2, False),
        ({"step": 3}, True, 3, False),
    ],
)
def test_what_is_confirmatory(lock, planned, step, confirmatory):
    results = score_study(
        build_manifest(P),
        build_entrant("a", A, **lock),
        step=step,
        planned=planned,
        training=[],
        minimum_auc=0.5,
    )
    assert results.models[0].confirmatory is confirmatory
    assert ("confirmatory" in text.render(describe(results)).lower()) is confirmatory


@pytest.mark.parametrize(("failed", "success"), [(2, True), (3, False)])
def test_past_the_failure_limit_success_must_hold_in_the_worst_case(failed, success):
    calls = [None] * failed + [1] * (40 - failed) + [0] * 310 + [None] * 10
    result = score_first_model(
        build_manifest("C" * 40 + "K" * 320),
        build_entrant("a", calls=calls),
        minimum_sensitivity=0.8,
        minimum_specificity=0.9,
        step2=False,
    )
    assert result.criteria[0].estimate.low == pytest.approx(0.025 ** (1 / (40 - failed)))
    assert result.success is success


def test_adjustment_and_predictive_values():
    study = build_manifest("KKCCKKCC", site="xxxxyyyy")
    entrants = build_entrant("a", [1, 2, 3, 4, 11, 12, 13, 14], [0, 0, 1, 1, 1, 1, 1, 1])
    result = score_first_model(study, entrants, adjust_for=["site"], prevalence=0.01)
    assert (result.primary.auc.value, result.adjusted.auc.value) == (0.75, 1)
    assert result.predictive[0].ppv.value == pytest.approx(0.01 / (0.01 + 0.99 / 2))


def test_departures_and_changed_markers():
    registered = Model(name="a panel", description="A  model.", markers=["y", "x"], cutoff=3)
    first = build_entrant(
        "a", A, markers={"x": A, "y": B}, registration=registered, model={"markers": ["x", "y"], "cutoff": 4}
    )
    second = build_entrant("a", A, step=2, rows=range(2, 10), markers={"x": [*A[:9], 11], "y": B})
    (departure,) = score_study(build_manifest(P), first).models[0].departures
    (change,) = (
        score_study(build_manifest(P), first, second, step=2, training=range(4)).models[0].changed_markers
    )
    assert (departure.field, departure.registered, departure.locked) == ("Cut-off", "3", "4")
    assert (change.marker, change.changed, change.of) == ("x", 1, 8)


def test_a_models_figures_are_independent_of_other_entrants_and_their_order(study, steps):
    shape, entrants, training = study
    alone = score_study(shape, entrants[4], training=training, **FULL_PLAN)
    assert alone.model("C1").update_figures(criteria=[]) == steps[0].model("C1").update_figures(criteria=[])
    assert alone.comparisons[0].contrasts == steps[0].comparisons[2].contrasts
    assert score_study(shape, *entrants[::-1], step=3, training=training, **FULL_PLAN) == steps[2]


def test_step_2_is_independent_of_training_outcomes(study, steps):
    shape, entrants, training = study
    outcomes = ["control" if row in training else item for row, item in enumerate(shape.outcomes)]
    changed = shape.model_copy(update={"outcomes": outcomes})
    assert score_study(changed, *entrants, step=2, training=training, **FULL_PLAN) == steps[1]


def test_the_pooled_model_takes_each_teams_fullest_markers():
    strong = [*range(1, 31), *range(26, 56)]
    first = build_entrant("a", strong, markers={"x": strong, "flat": [1] * 60})
    second = build_entrant(
        "a", strong, step=2, rows=range(0, 60, 2), markers={"x": strong[::-1], "late": strong}
    )
    results = score_study(
        build_manifest("K" * 30 + "C" * 30, CA125=strong), second, first, step=3, comparator="CA125"
    )
    held_out = results.pooled.fits[0].held_out[0]
    assert ([m.name for m in results.pooled.selected], results.pooled.too_sparse) == (["a:x"], ["a:late"])
    assert results.model("pooled").binary.primary.auc.value == pytest.approx(1 - 12.5 / 900)
    assert held_out.value == held_out.comparator > 0.9


def test_the_pooled_model_keeps_markers_that_were_locked_for_the_validation_part():
    strong = [*range(1, 31), *range(26, 56)]
    entrant = build_entrant("a", strong, step=2, rows=range(0, 60, 2), markers={"x": strong})
    results = score_study(build_manifest("K" * 30 + "C" * 30), entrant, step=3, training=range(1, 60, 2))
    assert [marker.name for marker in results.pooled.selected] == results.pooled.validation_only == ["a:x"]
    # Of the 15 by 15 pairs, the case 26 is below the controls 27 and 29, and the case 28 is below 29.
    figures = results.model("pooled").binary
    assert figures.primary.auc.value == pytest.approx(1 - 3 / 225) and figures.worst_case is None


def test_a_step_3_model_answers_only_for_the_specimens_that_it_has():
    results = score_study(build_manifest(P), build_entrant("a", A, step=3, rows=range(3, 8)), step=3)
    assert (results.pooled, results.models[0].binary.worst_case) == (None, None)
    assert results.models[0].binary.primary.auc.value == pytest.approx(4 / 6)


@pytest.mark.parametrize("step", [1, 2, 3])
@pytest.mark.parametrize(
    ("outcomes", "cells", "days"),
    [
        (P, [None] * 10, 1),
        ("K" * 10, A, 1),
        ("C" * 10, A, 1),
        ("B" * 10, A, 1),
        (P, A, 5000),
        (P, ["<9", ">1"] * 5, 1),
        ("", [], 1),
    ],
)
def test_data_that_allow_no_figure_give_a_reason(step, outcomes, cells, days):
    size = len(cells)
    study = build_manifest(
        outcomes, CA125=cells, days=[days] * size, group=["general"] * size, age=[60] * size
    )
    calls = [None if cell is None else True for cell in cells]
    entrants = [
        build_entrant(team, cells, calls, step=own, markers={"x": cells}, model={"scores_are_risks": True})
        for team, own in (("a", 1), ("a", 2), ("b", 1), ("c", 1))
    ]
    results = score_study(
        study, *entrants, build_entrant("d", calls=calls), step=step, training=[], resamples=200, **FULL_PLAN
    )
    for model in results.models:
        assert model.binary.primary.auc.value is None and model.binary.primary.auc.reason
        assert not model.binary.success
    assert Results.model_validate_json(results.model_dump_json()) == results
    shown = text.render(describe(results) + describe_summary(blind_safe_summary([results])))
    assert "nan" not in shown and "None" not in shown


def test_no_entrants():
    assert score_study(build_manifest(P)).notes == ["No model was locked in this step."]
    assert "no team gave" in text.render(describe(score_study(build_manifest(P), step=3)))


def test_calls_that_would_give_a_wrong_number_are_refused():
    with pytest.raises(ValueError, match="specimens has a duplicate"):
        score_study(build_manifest(P), replace(build_entrant("a", A), specimens=["s00000"] * 10))
    with pytest.raises(ValueError, match="distinct IDs"):
        score_study(build_manifest(P), build_entrant("a", A), build_entrant("a", B))
    with pytest.raises(ValueError, match="training"):
        score_study(build_manifest(P), step=2)
    with raises_refusal("outcome_type_mismatch"):
        score_study(build_manifest(P).model_copy(update={"time": A}))
