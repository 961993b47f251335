"""Everything that is reported of one model alone."""

from analysis.accuracy.rates import compare_rates, rate
from studyvault.evaluation.binary import optional_analyses
from studyvault.evaluation.binary.adjustment import estimate_adjusted
from studyvault.evaluation.binary.measures import build_missing_accuracy, compute_roc_curve, estimate_accuracy
from studyvault.evaluation.cohort import Cohort
from studyvault.evaluation.estimates import build_estimate, convert_rate
from studyvault.evaluation.readings import Readings
from studyvault.evaluation.results import Binary, GroupRate


def score_model(
    cohort: Cohort, readings: Readings, *, training: tuple[Cohort, Readings] | None = None
) -> Binary:
    missing = readings.due & ~readings.complete
    worst = cohort.impute(readings, "worst_case") if (missing & cohort.primary).any() else None
    risk_curve, calls_curve = optional_analyses.compute_decision_curves(cohort, readings)
    return Binary(
        windows=[
            estimate_accuracy(label, cohort, readings, cases | cohort.primary_controls)
            for label, cases in cohort.windows.items()
        ],
        roc=compute_roc_curve(cohort, readings),
        groups=_estimate_group_rates(cohort, readings),
        subgroups=[
            build_missing_accuracy(label, rows)
            if isinstance(rows, str)
            else estimate_accuracy(label, cohort, readings, rows)
            for label, rows in cohort.subgroups.items()
        ],
        cohorts=[estimate_accuracy(label, cohort, readings, rows) for label, rows in cohort.cohorts.items()],
        training=estimate_accuracy("Training", *training, training[0].primary) if training else None,
        worst_case=worst and estimate_accuracy(next(iter(cohort.windows)), cohort, worst, cohort.primary),
        adjusted=estimate_adjusted(cohort, readings),
        predictive=optional_analyses.estimate_predictive_values(cohort, readings),
        decision_curve=risk_curve or calls_curve,
        calls_decision_curve=risk_curve and calls_curve,
        calibration=optional_analyses.assess_calibration(cohort, readings),
        by_time=optional_analyses.estimate_by_time(cohort, readings),
    )


def _estimate_group_rates(cohort: Cohort, readings: Readings) -> list[GroupRate]:
    groups = [*cohort.control_groups.items(), *cohort.others.items()]
    if len(groups) == 1 or (rule_and_calls := optional_analyses.get_calls(cohort, readings)) is None:
        return []
    rule, calls = rule_and_calls
    samples = [cohort.select_sample(calls, rows) for _, rows in groups]
    rates = [rate(sample.values == 0, level=cohort.plan.level, **sample.design) for sample in samples]
    results = []
    for index in range(1, len(groups)):
        test = compare_rates(rates[index], rates[0]) if index < len(cohort.control_groups) else None
        results.append(
            GroupRate(
                group=groups[index][0],
                other_outcome=test is None,
                rule=rule,
                negative=convert_rate(rates[index]),
                difference=test and build_estimate(test.difference, test.ci, test.reason),
                p=test and test.p,
            )
        )
    return results
