"""Concordance and the log-rank test, with sampling weights and delayed entry. A competing event censors."""

import numpy as np
from scipy.special import chdtrc

from analysis.accuracy.influence import Design, Statistic
from analysis.checks import Floats, Ints, NotEstimable
from analysis.survival.pairs import NO_PAIRS, TOO_FEW_EVENTS, sum_earlier_ranks
from analysis.survival.risk_sets import EVENT, RiskSets


def estimate_concordance(
    design: Design, risk_sets: RiskSets, risk: Floats, horizon: float | None = None
) -> tuple[Statistic, float]:
    """Return Harrell's C, or Uno's with `horizon`, and the share of pairs with tied risks.

    A pair is an event and a row that is then at risk and outlasts it. Its weight is the product of theirs.
    """
    is_event, weight = risk_sets.cause == EVENT, risk_sets.weight
    event_weight = weight * is_event
    if horizon is not None:
        unit_mass = RiskSets(risk_sets.time, is_event, risk_sets.entry, weight).unit_mass[risk_sets.exit]
        event_weight = event_weight * (risk_sets.exit < risk_sets.count_times(horizon)) * unit_mass**2
    rank = np.unique(risk, return_inverse=True)[1]
    # An event precedes the censorings at its time, and both precede the entries at that time.
    exit_key, entry_key = 2 * risk_sets.exit + ~is_event, 2 * risk_sets.first - 1
    as_first = _sum_earlier(-exit_key, -exit_key, rank, weight)
    as_second = _sum_earlier(exit_key, exit_key, rank, event_weight)
    if risk_sets.entry is not None:
        as_first -= _sum_earlier(-exit_key, -entry_key, rank, weight)
        as_second -= _sum_earlier(entry_key, exit_key, rank, event_weight)
    lower, tied, total = as_first * event_weight
    starts_pair = total > 1e-9 * weight.min() * event_weight
    if (event_count := np.count_nonzero(design.sum_by_subject(starts_pair * 1.0))) < 2:
        raise NotEstimable(TOO_FEW_EVENTS if event_count else NO_PAIRS)
    value = (lower + tied / 2).sum() / total.sum()
    second_lower, second_tied, second_total = as_second * weight
    influence = lower + tied / 2 - value * total + (1 - value) * second_total - second_lower - second_tied / 2
    return design.build_statistic(value, influence / total.sum(), "logit"), float(tied.sum() / total.sum())


def compute_log_rank(design: Design, risk_sets: RiskSets, group: Ints) -> tuple[float, int, float]:
    """Return the chi-square, degrees of freedom and p of the log-rank test, with a sandwich variance."""
    is_event, weight = risk_sets.cause == EVENT, risk_sets.weight
    hazard, residuals = risk_sets.sum_at_exit(weight * is_event) / risk_sets.at_risk, []
    for in_group in group == np.unique(group)[:, None]:
        share = risk_sets.sum_at_risk(weight * in_group) / risk_sets.at_risk
        expected = in_group * risk_sets.sum_over_follow_up(hazard) - risk_sets.sum_over_follow_up(
            hazard * share
        )
        residuals.append(
            design.sum_by_subject(weight * (is_event * (in_group - share[risk_sets.exit]) - expected))
        )
    matrix = np.array(residuals)
    variances, axes = np.linalg.eigh(matrix @ matrix.T)
    varies = variances > 1e-10 * max(np.square(weight).min(), variances.sum())
    if not varies.any():
        raise NotEstimable("there is no event at which two groups were at risk")
    chi_square = float(((axes.T @ matrix.sum(axis=1))[varies] ** 2 / variances[varies]).sum())
    return chi_square, int(varies.sum()), float(chdtrc(varies.sum(), chi_square))


def _sum_earlier(query_key: Ints, item_key: Ints, rank: Ints, weight: Floats) -> Floats:
    """For each row as a query, sum the weights of the items with a smaller key: of lower, equal and any rank."""
    key, is_query = np.r_[query_key, item_key], np.arange(2 * len(rank)) < len(rank)
    order = key.argsort()
    edges = np.flatnonzero(np.r_[True, np.diff(key[order]) > 0, True])
    weights = np.r_[np.zeros(len(rank)), weight][order]
    sums = np.empty((3, len(key)))
    sums[:2, order] = sum_earlier_ranks(
        edges, np.tile(rank, 2)[order].astype(np.int32), weights, is_query[order]
    )
    sums[2, order] = np.r_[0, weights.cumsum()][edges[:-1]].repeat(np.diff(edges))
    return sums[:, : len(rank)]
