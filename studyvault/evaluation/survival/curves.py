"""Survival or cumulative incidence curves by frozen risk group, and the log-rank test."""

from math import floor, log10

import numpy as np

from analysis.checks import Bools, NotEstimable
from analysis.survival.curves import kaplan_meier
from analysis.survival.logrank import log_rank
from analysis.survival.risk_sets import COMPETING, EVENT
from analysis.survival.weighted_pairs import compute_log_rank
from studyvault.evaluation.cohort import Cohort
from studyvault.evaluation.estimates import build_estimate
from studyvault.evaluation.readings import Readings
from studyvault.evaluation.results import Curve, Estimate, FollowUp, LogRank, Prognosis, RiskGroup
from studyvault.evaluation.survival.measures import SurvivalSample, select_survival_sample
from studyvault.records.plan import Plan

MAX_CURVE_POINTS = 200
MAX_TICKS = 7


def summarise_follow_up(cohort: Cohort) -> FollowUp:
    return FollowUp(
        competing_events=int((cohort.causes[cohort.part] == COMPETING).sum()),
        unit=cohort.manifest.time_unit,
        ticks=_choose_ticks(cohort),
        everyone=_build_risk_group("All specimens", cohort, cohort.part),
    )


def add_risk_groups(result: Prognosis, cohort: Cohort, readings: Readings, rows: Bools) -> Prognosis:
    if readings.groups is None:
        return result
    sample, test = select_survival_sample(cohort, readings.groups, rows), LogRank(reason="there is no event")
    if sample.event.any() and not sample.is_simple:
        try:
            chi_square, df, p = compute_log_rank(
                sample.design, sample.risk_sets, sample.values.astype(np.int64)
            )
            test = LogRank(chi_square=chi_square, df=df, p=p)
        except NotEstimable as error:
            test = LogRank(reason=str(error))
    elif sample.event.any():
        group = log_rank(*sample.data, subject=sample.subject)
        test = LogRank(chi_square=group.chi2, df=group.df, p=group.p, reason=group.reason)
    groups = [
        _build_risk_group(name, cohort, rows & (readings.groups == index))
        for index, name in enumerate(readings.group_names)
    ]
    return result.model_copy(update={"groups": groups, "log_rank": test})


def _choose_ticks(cohort: Cohort) -> list[float]:
    """Round times, at which every plot of a step gives its numbers at risk."""
    last = float(cohort.time[cohort.part].max(initial=0)) or 1.0
    power = 10.0 ** floor(log10(last / MAX_TICKS))
    step = next(value * power for value in (1, 2, 5, 10, 20) if last / (value * power) < MAX_TICKS)
    return [float(f"{index * step:.12g}") for index in range(floor(last / step) + 1)]


def _build_risk_group(label: str, cohort: Cohort, rows: Bools) -> RiskGroup:
    plan, ticks, sample = (
        cohort.plan,
        _choose_ticks(cohort),
        select_survival_sample(cohort, cohort.time, rows),
    )
    if not rows.any():
        return RiskGroup(label=label, specimens=0, events=0, at_risk=[0] * len(ticks))
    has_competing = bool((cohort.causes[cohort.part] == COMPETING).any())
    if has_competing or not sample.is_simple:
        return _build_incidence_group(label, sample, plan, ticks, as_survival=not has_competing)
    curve = kaplan_meier(sample.time, sample.event, level=plan.level, subject=sample.subject)
    steps = np.flatnonzero(curve.events)
    if len(steps) > MAX_CURVE_POINTS:
        # One step for each stretch in which the curve falls by less than two pixels.
        steps = steps[np.diff(np.floor(curve.survival[steps] * MAX_CURVE_POINTS + 1e-6), prepend=np.inf) != 0]
    steps = np.unique([*steps, len(curve.time) - 1])
    at = curve.at(plan.horizon) if plan.horizon else None
    return RiskGroup(
        label=label,
        specimens=len(sample.time),
        events=int(sample.event.sum()),
        median=curve.median,
        at_horizon=build_estimate(at.survival, at.ci, at.reason) if at else None,
        at_risk=[curve.at(tick).at_risk for tick in ticks],
        curve=Curve(x=[0.0, *curve.time[steps].tolist()], y=[1.0, *curve.survival[steps].tolist()]),
        low=[None, *curve.lower[steps].tolist()],
        high=[None, *curve.upper[steps].tolist()],
    )


def _build_incidence_group(
    label: str, sample: SurvivalSample, plan: Plan, ticks: list[float], *, as_survival: bool
) -> RiskGroup:
    """The Aalen-Johansen curve, or with `as_survival` its complement."""

    def estimate_at(time: float) -> Estimate:
        try:
            # A horizon is positive, and an event can be at time 0.
            figure = sample.follow_to(max(time, 1e-300)).estimate_incidence().summarize(plan.level)
        except NotEstimable as error:
            return Estimate(reason=str(error))
        value, ci = figure.estimate or 0.0, figure.ci
        if as_survival:
            value, ci = 1 - value, ci and (1 - ci[1], 1 - ci[0])
        return build_estimate(value, ci, figure.reason)

    risk_sets = sample.risk_sets
    incidence = (
        risk_sets.sum_at_exit(risk_sets.weight * (sample.cause == EVENT)) * risk_sets.unit_mass
    ).cumsum()
    steps = np.flatnonzero(np.diff(np.floor(incidence * MAX_CURVE_POINTS + 1e-6), prepend=0))
    times = risk_sets.times[np.unique([*steps, len(incidence) - 1])].tolist()
    points = [
        (time, estimate.value, estimate)
        for time in times
        if (estimate := estimate_at(time)).value is not None
    ]
    past_half = risk_sets.times[incidence >= 0.5 - 1e-12]
    has_entered = [True if sample.entry is None else sample.entry <= tick for tick in ticks]
    return RiskGroup(
        label=label,
        specimens=len(sample.time),
        events=int(sample.event.sum()),
        median=float(past_half[0]) if len(past_half) else None,
        at_horizon=estimate_at(plan.horizon) if plan.horizon else None,
        at_risk=[
            int(((sample.time >= tick) & entered).sum())
            for tick, entered in zip(ticks, has_entered, strict=True)
        ],
        curve=Curve(
            x=[0.0, *(point[0] for point in points)], y=[float(as_survival), *(point[1] for point in points)]
        ),
        low=[None, *(point[2].low for point in points)],
        high=[None, *(point[2].high for point in points)],
    )
