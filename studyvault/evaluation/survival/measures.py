"""The measures of one model on one set of followed specimens."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtr

from analysis.accuracy.influence import Design, Statistic
from analysis.checks import Bools, Floats, Ints, NotEstimable
from analysis.survival import weighted_pairs
from analysis.survival.absolute_risk import RiskSample
from analysis.survival.concordance import concordance
from analysis.survival.hazard import hazard_ratio
from analysis.survival.risk_sets import RiskSets
from analysis.survival.weighted_cox import fit_weighted_cox
from studyvault.evaluation.cohort import Cohort
from studyvault.evaluation.estimates import build_estimate, convert_figure
from studyvault.evaluation.readings import Readings
from studyvault.evaluation.results import Estimate, Prognosis
from studyvault.records.plan import Plan
from studyvault.records.plan_fields import Concordance

NO_EVENTS_REASON = "there is no event among the specimens with a score"


@dataclass(frozen=True)
class SurvivalSample:
    """The arguments of a statistic. `subject` is None unless one repeats, since it changes the variance used."""

    rows: Bools
    time: Floats
    event: Bools
    values: Floats
    subject: Ints | None
    cause: Ints
    entry: Floats | None
    weight: Floats | None

    @property
    def is_simple(self) -> bool:
        """Whether it has neither sampling weights nor delayed entry."""
        return self.entry is None and self.weight is None

    @cached_property
    def design(self) -> Design:
        return Design(len(self.time), self.weight, self.subject)

    @cached_property
    def risk_sets(self) -> RiskSets:
        return RiskSets(self.time, self.cause, self.entry, self.design.weight)

    def follow_to(self, horizon: float | None) -> RiskSample:
        assert horizon is not None
        return RiskSample(self.design, self.risk_sets, horizon)

    @property
    def data(self) -> tuple[Floats, Bools, Floats]:
        return self.time, self.event, self.values


def select_survival_sample(cohort: Cohort, values: Floats | None, rows: Bools) -> SurvivalSample:
    sample = cohort.select_sample(np.full(len(rows), np.nan) if values is None else values, rows)
    repeats = cohort.count_subjects(sample.rows) < len(sample.outcome)
    return SurvivalSample(
        sample.rows,
        cohort.time[sample.rows],
        sample.outcome,
        sample.values,
        sample.subject if repeats else None,
        cohort.causes[sample.rows],
        None if cohort.entry is None else cohort.entry[sample.rows],
        sample.weight,
    )


def get_horizon(plan: Plan, kind: Concordance) -> float | None:
    return plan.horizon if kind == "uno_c" else None


def needs_risk_sets(sample: SurvivalSample, kind: Concordance) -> bool:
    return kind == "horizon_auc" or not sample.is_simple


def compute_discrimination(
    sample: SurvivalSample, plan: Plan, kind: Concordance, scores: Floats
) -> tuple[Statistic, float]:
    """Return a measure that `needs_risk_sets`, and the share of its pairs that are tied. Raises NotEstimable."""
    if kind != "horizon_auc":
        return weighted_pairs.estimate_concordance(
            sample.design, sample.risk_sets, scores, get_horizon(plan, kind)
        )
    risk_sample = sample.follow_to(plan.horizon)
    return risk_sample.estimate_auc(scores), risk_sample.build_roc(scores).tied_share


def estimate_concordance(sample: SurvivalSample, plan: Plan, kind: Concordance, level: float) -> Estimate:
    if kind not in plan.concordances:
        return Estimate(reason="the plan has no horizon")
    if not sample.event.any():
        return Estimate(reason=NO_EVENTS_REASON)
    if needs_risk_sets(sample, kind):
        try:
            return convert_figure(
                compute_discrimination(sample, plan, kind, sample.values)[0].summarize(level)
            )
        except NotEstimable as error:
            return Estimate(reason=str(error))
    result = concordance(*sample.data, horizon=get_horizon(plan, kind), level=level, subject=sample.subject)
    return build_estimate(result.c, result.ci, result.reason, se=result.se)


def build_missing_prognosis(label: str, reason: str) -> Prognosis:
    missing = Estimate(reason=reason)
    return Prognosis(
        label=label,
        events=0,
        censored=0,
        subjects=0,
        harrell_c=missing,
        uno_c=missing,
        hazard_ratio=missing,
        hazard_ratio_per_sd=missing,
    )


def estimate_prognosis(label: str, cohort: Cohort, readings: Readings, rows: Bools) -> Prognosis:
    plan, sample = cohort.plan, select_survival_sample(cohort, readings.scores, rows)
    return Prognosis(
        label=label,
        events=int(sample.event.sum()),
        censored=int((~sample.event).sum()),
        subjects=cohort.count_subjects(sample.rows),
        harrell_c=estimate_concordance(sample, plan, "harrell_c", plan.level),
        uno_c=estimate_concordance(sample, plan, "uno_c", plan.level),
        horizon_auc=estimate_concordance(sample, plan, "horizon_auc", plan.level)
        if plan.absolute_risk
        else None,
        **_estimate_hazard_ratios(sample, readings, plan.level),
    )


def _estimate_hazard_ratios(sample: SurvivalSample, readings: Readings, level: float) -> dict[str, Any]:
    if not sample.event.any() or not readings.measured[sample.rows].all():
        reason = "a hazard ratio needs scores, and some here are only known to lie beyond a detection limit"
        missing = Estimate(reason=reason if sample.event.any() else NO_EVENTS_REASON)
        return {"hazard_ratio": missing, "hazard_ratio_per_sd": missing}
    if not sample.is_simple:
        return _estimate_weighted_hazard_ratios(sample, level)
    result = hazard_ratio(*sample.data, level=level, subject=sample.subject)
    return {
        "hazard_ratio": build_estimate(result.ratio, result.ci, result.reason),
        "hazard_ratio_per_sd": build_estimate(result.ratio_per_sd, result.ci_per_sd, result.reason),
        "hazard_p": result.p,
    }


def _estimate_weighted_hazard_ratios(sample: SurvivalSample, level: float) -> dict[str, Any]:
    try:
        beta, influence, _ = fit_weighted_cox(sample.risk_sets, sample.values)
    except NotEstimable as error:
        return dict.fromkeys(("hazard_ratio", "hazard_ratio_per_sd"), Estimate(reason=str(error)))
    figure = sample.design.build_statistic(beta, influence, "plain").summarize(level)

    def scale_ratio(units: float) -> Estimate:
        with np.errstate(over="ignore"):
            ratio, low, high = np.exp(units * np.array([beta, *(figure.ci or (beta, beta))])).tolist()
        if not 0 < low <= high < np.inf:
            return Estimate(
                reason="the hazard ratio on this scale is too large or too small to be held as a number"
            )
        return build_estimate(ratio, figure.ci and (low, high), figure.reason)

    sd = float(np.sqrt(np.cov(sample.values, aweights=sample.weight)))
    p = figure.se and 2 * float(ndtr(-abs(beta) / figure.se))
    return {"hazard_ratio": scale_ratio(1), "hazard_ratio_per_sd": scale_ratio(sd), "hazard_p": p}
