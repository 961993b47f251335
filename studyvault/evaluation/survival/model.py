"""Everything that is reported of one model alone, and of two on the specimens that both scored."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from analysis.accuracy.inference import Alternative, compute_z_test
from analysis.accuracy.influence import Statistic
from analysis.checks import Bools, Floats, NotEstimable
from analysis.survival.concordance import compare_concordance, concordance
from studyvault.evaluation.cohort import Cohort
from studyvault.evaluation.estimates import build_estimate
from studyvault.evaluation.readings import Readings
from studyvault.evaluation.results import Contrast, Estimate, Survival
from studyvault.evaluation.survival.absolute_risk import (
    assess_absolute_risk,
    complete_contrast,
    iterate_risk_contrasts,
)
from studyvault.evaluation.survival.curves import add_risk_groups
from studyvault.evaluation.survival.measures import (
    NO_EVENTS_REASON,
    build_missing_prognosis,
    compute_discrimination,
    estimate_concordance,
    estimate_prognosis,
    get_horizon,
    needs_risk_sets,
    select_survival_sample,
)
from studyvault.records.plan_fields import Concordance


def score_model(
    cohort: Cohort, readings: Readings, *, training: tuple[Cohort, Readings] | None = None
) -> Survival:
    plan, has_failures = cohort.plan, (readings.due & cohort.primary & ~readings.complete).any()
    primary, *cohorts = (
        add_risk_groups(estimate_prognosis(label, cohort, readings, rows), cohort, readings, rows)
        for label, rows in [("All specimens", cohort.primary), *cohort.cohorts.items()]
    )
    return Survival(
        primary=primary,
        cohorts=cohorts,
        subgroups=[
            build_missing_prognosis(label, rows)
            if isinstance(rows, str)
            else estimate_prognosis(label, cohort, readings, rows)
            for label, rows in cohort.subgroups.items()
        ],
        training=estimate_prognosis("Training", *training, training[0].primary) if training else None,
        worst_case=scale_to_worst_case(cohort, readings, primary.measure(plan.primary_c))
        if has_failures
        else None,
        absolute_risk=assess_absolute_risk(cohort, readings),
    )


def iterate_contrasts(
    cohort: Cohort, a: Readings, b: Readings, rows: Bools, alternative: Alternative
) -> Iterator[Contrast]:
    """Each planned measure of discrimination, with the primary one first, and then those of risks."""
    if a.scores is None or b.scores is None:
        return
    plan, sample = cohort.plan, select_survival_sample(cohort, np.column_stack([a.scores, b.scores]), rows)
    events = int(sample.event.sum())

    def estimate_discrimination(kind: Concordance, scores: Floats) -> Statistic:
        return compute_discrimination(sample, plan, kind, scores)[0]

    for kind in plan.concordances:
        contrast = Contrast(
            measure=kind,
            method="none",
            cases=events,
            controls=len(sample.time) - events,
            difference=Estimate(reason=NO_EVENTS_REASON),
        )
        if events and needs_risk_sets(sample, kind):
            contrast = complete_contrast(
                contrast,
                sample,
                partial(estimate_discrimination, kind),
                alternative,
                plan.level,
            )
        elif events:
            test = compare_concordance(
                sample.time,
                sample.event,
                *sample.values.T,
                horizon=get_horizon(plan, kind),
                alternative=alternative,
                level=plan.level,
                subject=sample.subject,
            )
            difference = build_estimate(test.difference, test.ci, test.reason, se=test.se)
            fields = {"a": test.first.c, "b": test.second.c, "z": test.z, "p": test.p}
            contrast = contrast.model_copy(update=fields | {"method": test.method, "difference": difference})
        yield contrast
    if plan.absolute_risk and a.risks and b.risks:
        yield from iterate_risk_contrasts(sample, plan)


def contrast_worst_case(
    cohort: Cohort, a: Readings, b: Readings, favoured: Readings, alternative: Alternative
) -> Contrast:
    """The primary contrast with the `favoured` side's C in its worst case, on all that the other side scored.

    The standard error is that of the contrast with the failures at the median.
    """
    other = b if favoured is a else a
    imputed = cohort.impute(favoured, "median")
    pair = (imputed, b) if favoured is a else (a, imputed)
    contrast = next(iterate_contrasts(cohort, *pair, cohort.primary, alternative))
    shared = replace(favoured, due=favoured.due & other.scored)
    plan, sample = cohort.plan, select_survival_sample(cohort, favoured.scores, cohort.primary & shared.due)
    worst = scale_to_worst_case(
        cohort, shared, estimate_concordance(sample, plan, plan.primary_c, plan.level)
    ).value
    first, second = (worst, contrast.b) if favoured is a else (contrast.a, worst)
    if first is None or second is None or contrast.difference.se is None:
        return contrast.model_copy(update={"z": None, "p": None})
    test = compute_z_test(first - second, contrast.difference.se**2, alternative, plan.level, contrast.method)
    difference = build_estimate(test.difference, test.ci, test.reason, se=test.se)
    return contrast.model_copy(
        update={
            "a": first,
            "b": second,
            "difference": difference,
            "z": test.z,
            "p": test.p,
            "interval_p": None,
        }
    )


def scale_to_worst_case(cohort: Cohort, readings: Readings, scored_estimate: Estimate) -> Estimate:
    """`scored_estimate` if every comparable pair with an unscored specimen were in the wrong order."""
    due = readings.due & cohort.primary
    missing = due & ~readings.complete
    if scored_estimate.value is None:
        return scored_estimate
    # With one risk for all who have a score, and another for each of the rest, the tied pairs are those scored.
    sample = select_survival_sample(cohort, np.where(missing, missing.cumsum(), 0.0), due)
    plan = cohort.plan
    if needs_risk_sets(sample, plan.primary_c):
        try:
            share = compute_discrimination(sample, plan, plan.primary_c, sample.values)[1]
        except NotEstimable as error:
            return Estimate(reason=str(error))
    else:
        pairs = concordance(*sample.data, horizon=get_horizon(plan, plan.primary_c))
        share = pairs.tied / (pairs.concordant + pairs.discordant + pairs.tied)
    value, low, high = (
        None if item is None else share * item
        for item in (scored_estimate.value, scored_estimate.low, scored_estimate.high)
    )
    return Estimate(value=value, low=low, high=high, reason=scored_estimate.reason)
