"""Simulated studies in tranches at the size of Zhu et al. (2011), with binormal scores.

The AUC's bounds are a vectorised copy of the product's. The nominal levels and the conditional estimate are the product's.
"""

import numpy as np
from scipy.special import expit, logit, ndtri

from analysis import estimate_conditional
from studyvault.evaluation.cohort import Cohort
from studyvault.evaluation.readings import Readings
from studyvault.evaluation.tranches.rule import StoppingRule
from studyvault.records.manifest import Manifest
from studyvault.records.plan import Plan

CASE_COUNT, CONTROL_COUNT, MINIMUM_AUC, HOPED_AUC = 67, 476, 0.7, 0.8
OUTCOME = np.arange(CASE_COUNT + CONTROL_COUNT) < CASE_COUNT
BATCH_SIZE = 250


def build_rule(fractions, spending=None, team_count=1):
    plan = Plan(
        step2=False,
        tranche_fractions=fractions,
        efficacy_spending=spending,
        minimum_auc=MINIMUM_AUC,
        hoped_auc=HOPED_AUC,
        resamples=200,
    )
    names = list(map(str, range(len(OUTCOME))))
    outcomes = ["case" if is_case else "control" for is_case in OUTCOME]
    manifest = Manifest(specimens=names, subjects=names, outcomes=outcomes, labels=outcomes, columns=[])
    quantiles = np.concatenate([(np.arange(count) + 0.5) / count for count in (CASE_COUNT, CONTROL_COUNT)])
    cohort = Cohort(manifest, plan, np.ones_like(OUTCOME))
    return StoppingRule(cohort, 1, np.searchsorted(fractions, quantiles) + 1, team_count)


def simulate_scores(true_auc, study_count, rng):
    return rng.standard_normal((study_count, len(OUTCOME))) + np.sqrt(2) * ndtri(true_auc) * OUTCOME


def compute_bound(wins, z):
    """`wins[..., i, j]` says whether case i outranks control j. A negative `z` gives a lower bound."""
    cases, controls = wins.mean(axis=-1), wins.mean(axis=-2)
    area = cases.mean(axis=-1).clip(1e-6, 1 - 1e-6)
    variance = sum(values.var(axis=-1, ddof=1) / values.shape[-1] for values in (cases, controls))
    logit_bound = expit(logit(area) + z * np.sqrt(variance) / (area * (1 - area)))
    case_count, control_count, score_bound = *wins.shape[-2:], area
    # Newcombe's bound is the fixed point of this map.
    for _ in range(25):
        shape = (1 - score_bound) / (2 - score_bound) + score_bound / (1 + score_bound)
        inflation = 1 + ((case_count + control_count) / 2 - 1) * shape
        variance = score_bound * (1 - score_bound) * inflation / (case_count * control_count)
        score_bound = (score_bound + np.clip(area + z * np.sqrt(variance), 0, 1)) / 2
    return (np.maximum if z > 0 else np.minimum)(logit_bound, score_bound)


def compare_pairs(scores, rows):
    return scores[..., rows & OUTCOME][..., None] > scores[..., rows & ~OUTCOME][..., None, :]


def run_studies(rule, scores, obeys_futility=True):
    """Return each study's verdict, its verdict with no look, and the fraction of the specimens that it used."""
    plan, alpha, batches = rule.cohort.plan, 0.025 / rule.family_size, []
    for batch in np.array_split(scores, -(-len(scores) // BATCH_SIZE)):
        is_active, is_met, used = np.ones(len(batch), bool), np.zeros(len(batch), bool), np.zeros(len(batch))
        for look in range(1, plan.tranche_count + 1):
            wins = compare_pairs(batch, rule.get_rows(look))
            used[is_active] = rule.get_rows(look).mean()
            if nominal_alpha := rule.get_nominal_alpha(look, alpha):
                is_met |= is_active & (compute_bound(wins, ndtri(nominal_alpha)) > MINIMUM_AUC)
            is_active &= ~is_met
            if obeys_futility and look < plan.tranche_count:
                is_active &= compute_bound(wins, ndtri(plan.futility_level)) >= HOPED_AUC
        batches.append([is_met, compute_bound(wins, ndtri(alpha)) > MINIMUM_AUC, used])
    return np.concatenate(batches, axis=1)


def decide_first_look(rule, scores):
    """Return whether each study continues under the product's own rule."""
    due = np.ones_like(OUTCOME)
    readings = (Readings("model", index, due, row, None, due) for index, row in enumerate(scores))
    return np.array([rule.decide(item, rule.get_rows(1), 1).continues for item in readings])


def estimate_after_passing(rule, scores, rng, reassignment_count=40):
    """Return the conditional and the unadjusted AUC of each study that passes the one look of `rule`."""
    z = ndtri(rule.cohort.plan.futility_level)

    def estimate_auc(row):
        result = estimate_conditional(
            OUTCOME,
            rule.numbers,
            lambda rows: compare_pairs(row, rows).mean(),
            lambda rows, look: compute_bound(compare_pairs(row, rows), z) >= HOPED_AUC,
            n_resamples=reassignment_count,
            rng=rng,
        )
        return result.estimate[0], result.unadjusted[0]

    has_passed = compute_bound(compare_pairs(scores, rule.get_rows(1)), z) >= HOPED_AUC
    return np.array([estimate_auc(row) for row in scores[has_passed]]).T
