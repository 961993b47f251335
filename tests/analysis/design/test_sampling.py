from collections import Counter

import numpy as np
import pytest
from pytest import approx

from analysis import ControlGroup, Match, NotEstimable, matched_sample
from analysis.design.simulation import simulate_cohort

NAN = np.nan
COHORT = simulate_cohort(rng=1)


def draw_zhu_sample(order=slice(None), age=None, **options):
    c = {name: values[order] for name, values in vars(COHORT).items()}
    return matched_sample(
        *(c[name] for name in ("subject", "drawn", "case", "diagnosed")),
        groups=[
            ControlGroup("general", 4),
            ControlGroup("family", 2, c["family_history"]),
            ControlGroup("raised", 2, c["raised_marker"]),
        ],
        match=[Match("age", c["age"], **(age or {"width": 5})), Match("year", c["year"])],
        eligibility={"Consent": c["consent"]},
        **{"rng": 7} | options,
    )


def sample_single_draws(case, **options):
    count, case = len(case), np.array(case, bool)
    options.setdefault("groups", [ControlGroup("all", 1)])
    return matched_sample(np.arange(count), np.zeros(count), case, np.where(case, 9, NAN), **options)


def test_flow_and_proximate_specimen():
    subject, drawn, diagnosed, consent, site = zip(
        ("007", 10, 300, 1, "a"),
        ("007", 300, 300, 1, "a"),  # On the day of diagnosis.
        ("007", 200, 300, 1, "a"),
        ("07", 50, 40, 1, "a"),  # Only after diagnosis.
        ("7", 10, 90, 0, "a"),
        ("k1", 10, NAN, 1, "a"),
        ("k2", NAN, NAN, 1, "a"),
        ("k3", 10, NAN, 1, None),
        ("k4", 10, NAN, 1, "b"),
        strict=True,
    )
    sample = matched_sample(
        subject,
        drawn,
        ~np.isnan(diagnosed),
        diagnosed,
        groups=[ControlGroup("healthy", 2)],
        match=[Match("site", site)],
        eligibility={"Consent": consent},
    )
    assert (sample.rows.tolist(), sample.group, sample.lead_time) == ([2, 5], (None, "healthy"), (100, None))
    assert [tuple(vars(step).values()) for step in sample.flow] == [
        ("In the cohort", 9, 3, 4),
        ("Consent", 8, 2, 4),
        ("Dates recorded", 7, 2, 3),
        ("Drawn before diagnosis", 5, 1, 3),
        ("Matching variables recorded", 4, 1, 2),
        ("Proximate specimen of each case", 3, 1, 2),
        ("Sampled", 2, 1, 1),
    ]
    assert [tuple(vars(item).values()) for item in sample.short] == [
        ("healthy", (("site", "a"),), (2,), 2, 1)
    ]
    assert tuple(vars(sample.groups[0]).values()) == ("healthy", 2, 2, 1)


def test_frequency_matching_at_zhus_size():
    sample = draw_zhu_sample()
    rows, group = sample.rows, np.array(sample.group)
    assert len(set(COHORT.subject[rows])) == len(rows) and COHORT.consent[rows].all()
    assert COHORT.family_history[rows[group == "family"]].all()
    assert COHORT.raised_marker[rows[group == "raised"]].all()
    assert sample.matched_set is None and (sample.case == COHORT.case[rows]).all()

    def count_strata(rows):
        return Counter(zip(COHORT.age[rows] // 5, COHORT.year[rows], strict=True))

    for name, ratio in (("general", 4), ("family", 2), ("raised", 2)):
        expected = Counter({key: ratio * count for key, count in count_strata(rows[sample.case]).items()})
        for short in sample.short:
            expected.subtract(
                dict.fromkeys(
                    count_strata(list(short.cases)), (short.wanted - short.drawn) * (short.group == name)
                )
            )
        assert count_strata(rows[group == name]) == expected
    assert max(abs(item.difference) for item in sample.balance) < 0.1


def test_individual_matching_within_a_distance():
    sample = draw_zhu_sample(age={"within": 1}, individual=True)
    case_of = dict(zip(sample.matched_set[sample.case], sample.rows[sample.case], strict=True))
    partners = [case_of[number] for number in sample.matched_set]
    assert set(COHORT.age[sample.rows] - COHORT.age[partners]) == {-1, 0, 1}
    assert (COHORT.year[sample.rows] == COHORT.year[partners]).all()
    assert max(Counter(zip(sample.matched_set, sample.group, strict=True)).values()) == 4
    assert len(sample.rows) == 9 * len(case_of) - sum(item.wanted - item.drawn for item in sample.short)


def test_the_seed_repeats_the_draw_in_any_row_order():
    order = np.random.default_rng(0).permutation(len(COHORT.subject))
    first = draw_zhu_sample(rng=None)
    assert sorted(order[draw_zhu_sample(order, rng=first.seed).rows]) == first.rows.tolist()
    assert draw_zhu_sample(rng=first.seed + 1).rows.tolist() != first.rows.tolist()


def test_specimen_ids_order_draws_of_one_day():
    for ids in (["a", "b", "c"], ["b", "a", "c"]):
        cohort = [1, 1, 2], [0, 0, 0], [1, 1, 0], [5, 5, NAN]
        assert ids[matched_sample(*cohort, groups=[ControlGroup("all", 1)], specimen=ids).rows[0]] == "b"


@pytest.mark.parametrize("controls", [4, 60])
def test_extra_draws_do_not_raise_a_subjects_probability(controls):
    subject = np.r_[0, np.arange(1, controls + 1).repeat([1, 9] * (controls // 2))]
    cohort = subject, np.arange(len(subject)), subject == 0, np.where(subject == 0, 5, NAN)
    rows = [matched_sample(*cohort, groups=[ControlGroup("all", 1)], rng=seed).rows[1] for seed in range(300)]
    assert np.mean(subject[rows] % 2) == approx(0.5, abs=0.09)
    assert len({(row - 1) % 10 for row in rows}) == 10


def test_every_case_has_one_control_before_any_has_two():
    sample = sample_single_draws(
        [1, 1, 1, 0, 0, 0, 0],
        groups=[ControlGroup("all", 3)],
        match=[Match("age", [60, 61, 62, 61, 61, 61, 61], within=1)],
        individual=True,
    )
    assert sorted(np.bincount(sample.matched_set[~sample.case])) == [1, 1, 2]


def test_an_empty_control_group():
    groups = [ControlGroup("none", 1, [0, 0])]
    sample = sample_single_draws([1, 0], groups=groups, match=[Match("age", [57, 57], width=5)])
    assert (sample.short[0].stratum, sample.short[0].drawn) == ((("age", "55 to under 60"),), 0)
    assert (sample.balance[0].controls, sample.balance[0].difference) == (None, None)


def test_balance_table():
    covariates = {"bmi": [20, 22, 24, 24, 28, None], "smoker": ["y", "y", "n", "n", "n", "y"]}
    bmi, _, smokers = sample_single_draws([1, 1, 1, 0, 0, 0], covariates=covariates).balance
    assert (bmi.cases, bmi.controls, bmi.difference, bmi.missing) == approx((22, 26, -4 / 6**0.5, 1))
    assert (smokers.level, smokers.cases, smokers.controls) == ("y", approx(2 / 3), approx(1 / 3))


@pytest.mark.parametrize(
    ("case", "diagnosed", "message"),
    [
        ([1, 0, 0], [5, NAN, NAN], "differ in diagnosis: see rows 1, 2"),
        ([1, 1, 0], [5, 6, NAN], "differ in diagnosis"),
        ([1, 1, 0], [5, 5, 7], "not a case has a time of diagnosis: see row 3"),
        ([1, 1, 0], np.array(["2020-01-01"] * 2 + ["NaT"], "datetime64[D]"), "numbers of days"),
        ([1, 1, 0], [NAN] * 3, "no case at the step “Dates recorded”"),
    ],
)
def test_bad_cohorts(case, diagnosed, message):
    with pytest.raises(ValueError, match=message):
        matched_sample([1, 1, 2], [0, 1, 0], case, diagnosed, groups=[ControlGroup("all", 1)])


def test_bad_requests():
    with pytest.raises(NotEstimable, match="Consent"):
        sample_single_draws([1, 0], eligibility={"Consent": [0, 0]})
    with pytest.raises(ValueError, match="whole number"):
        sample_single_draws([1, 0], groups=[ControlGroup("all", 1.5)])
    with pytest.raises(ValueError, match="listed twice: see rows 1, 2"):
        sample_single_draws([1, 0], specimen=["a", "a"])
