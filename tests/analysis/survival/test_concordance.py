"""Expected values are R's, from survival 3.5-3: concordance(Surv(time, event) ~ a, reverse = TRUE, ...)."""

import numpy as np
import pytest
from pytest import approx

from analysis import compare_concordance, concordance
from tests.analysis.survival.data import EVENT, SUBJECT, TIME, A, B, read_table
from tests.support.shared import load_reference_values


def test_ties_in_time_and_in_risk():
    assert concordance([2, 4, 4, 4, 7], [1, 1, 1, 0, 0], [9, 5, 2, 5, 3]).c == 0.6875


@pytest.mark.parametrize(
    ("options", "c", "se"),
    [
        ({}, 0.8536585365854, 0.0729697427707),
        ({"subject": SUBJECT}, 0.8536585365854, 0.0764929223674),  # cluster = subject
        ({"horizon": 4}, 0.8972207656004, 0.0724464413445),  # timewt = "n/G2", ymax = 4
        ({"horizon": 6.5}, 0.9201222618441, 0.0661244462293),
        ({"horizon": 8}, 0.813197800367, 0.101116627978),
    ],
)
def test_as_r(options, c, se):
    result = concordance(TIME, EVENT, A, **options)
    assert (result.c, result.se) == approx((c, se), abs=1e-11)
    assert 0 < result.ci[0] < c < result.ci[1] < 1


@pytest.mark.parametrize(("subject", "se"), [(None, 0.164904161854), (SUBJECT, 0.107694543185)])
def test_paired_difference(subject, se):
    # The root sum of squares of the difference in $dfbeta, with influence = 1.
    result = compare_concordance(TIME, EVENT, A, B, subject=subject)
    assert (result.difference, result.se) == approx((0.8536585365854 - 0.634146341463, se))
    assert compare_concordance(TIME, EVENT, A, B, subject=subject, alternative="greater").p == approx(
        result.p / 2
    )


def test_scores_that_rank_alike_do_not_differ():
    result = compare_concordance(TIME, EVENT, A, np.exp(A), horizon=6)
    assert (result.difference, result.p, result.ci) == (0, 1, None)


def test_gbsg():
    data, expected = read_table("rotterdam-gbsg/gbsg.csv"), load_reference_values()["gbsg"]["nodes"]
    columns = data["rfstime"], data["status"], data["nodes"]
    result = concordance(*columns)
    assert (result.c, result.se) == approx((expected["c"], expected["se"]), abs=1e-9)
    counts = [expected["counts"][name] for name in ("concordant", "discordant", "tied.x")]
    assert [result.concordant, result.discordant, result.tied] == counts
    assert concordance(*columns, horizon=1825).c == approx(expected["uno_c_to_day_1825"], abs=1e-9)


@pytest.mark.parametrize("rows", [5, 15, 16, 17, 63, 64, 65, 256, 300])
@pytest.mark.parametrize("levels", [4, 10**9])
def test_against_every_pair(rows, levels):
    rng = np.random.default_rng(rows)
    time, risk = rng.integers(levels, size=(2, rows))
    time, event = time.argsort() if levels > 4 else time, rng.random(rows) < 0.8
    comparable = event[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~event))
    wins = comparable * (np.sign(risk[:, None] - risk) + 1) / 2
    c = wins.sum() / comparable.sum()
    excess = (wins - c * comparable) / comparable.sum()
    result = concordance(time, event, risk)
    assert (result.c, result.se or 0) == approx((c, np.linalg.norm(excess.sum(0) + excess.sum(1))))


def test_repeating_a_subjects_rows_changes_nothing():
    once = concordance(TIME, EVENT, A)
    thrice = concordance(*np.repeat([TIME, EVENT, A], 3, axis=1), subject=np.arange(36) // 3)
    assert (thrice.c, thrice.se, *thrice.ci, thrice.subjects) == approx((once.c, once.se, *once.ci, 12))


@pytest.mark.parametrize(
    ("time", "pairs"),
    [([1, 1 + 1e-8, 2], 2), ([1, 1 + 3e-8, 2], 3), ([1000, 1000 + 1e-5, 2000], 2), ([0.1 + 0.2, 0.3, 1], 2)],
)
def test_times_that_differ_by_rounding_are_tied(time, pairs):
    result = concordance(time, [1, 1, 1], [3, 2, 1])
    assert result.concordant + result.discordant == pairs


def test_direction_is_not_inferred():
    assert concordance(TIME, EVENT, -A).c == approx(6 / 41)


@pytest.mark.parametrize(
    ("time", "event", "risk", "c", "reason"),
    [
        ([], [], [], None, "compared"),
        ([1], [1], [1], None, "compared"),
        ([1, 2, 3], [0, 0, 0], [1, 2, 3], None, "compared"),
        ([2, 2, 2], [1, 1, 1], [1, 2, 3], None, "compared"),
        ([1, 2, 3], [1, 0, 0], [2, 1, 3], 0.5, "two subjects"),
        ([1, 2, 3], [1, 1, 1], [3e-12, 2e-12, 1e-12], 1, "zero"),
        ([1, 2, 3], [1, 1, 1], [7, 7, 7], 0.5, "zero"),
    ],
)
@pytest.mark.parametrize("horizon", [None, 5])
def test_what_cannot_be_computed(time, event, risk, c, reason, horizon):
    result = concordance(time, event, risk, horizon=horizon)
    assert (result.c, result.se, result.ci) == (c, None, None)
    assert reason in result.reason
    assert compare_concordance(time, event, risk, risk, horizon=horizon).se is None


@pytest.mark.parametrize(
    ("time", "event", "risk", "message"),
    [
        ([1, -2], [1, 1], [1, 2], "negative in row 2"),
        ([1, np.nan], [1, 1], [1, 2], "time is missing or infinite in row 2"),
        ([1, 2], [1, 2], [1, 2], "event must be true or false"),
        ([1, 2], [1, 1], [np.inf, 2], "risk is missing or infinite in row 1"),
        ([1, 2], [1, 1], [1], "1 rows where 2"),
    ],
)
def test_bad_input(time, event, risk, message):
    with pytest.raises(ValueError, match=message):
        concordance(time, event, risk)
