"""Two or more models on the specimens that all of them scored."""

from collections.abc import Callable, Container, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from analysis.accuracy.adjusted_comparison import compare_adjusted_aucs
from analysis.accuracy.delong import delong
from analysis.accuracy.inference import Alternative
from analysis.accuracy.mcnemar import mcnemar
from analysis.checks import Bools, Floats, NotEstimable
from studyvault.evaluation.binary.adjustment import get_adjusted_sample
from studyvault.evaluation.binary.weighted import compare_weighted
from studyvault.evaluation.cohort import Cohort, Sample
from studyvault.evaluation.estimates import build_contrast_fields
from studyvault.evaluation.readings import Readings
from studyvault.evaluation.results import Contrast, Contrasted, Estimate, Omnibus


def iterate_contrasts(
    cohort: Cohort,
    a: Readings,
    b: Readings,
    rows: Bools,
    alternative: Alternative,
    measures: Container[str] | None = None,
) -> Iterator[Contrast]:
    """Every test that the two allow, with the plan's primary measure, or what stands in for it, first.

    `measures` restricts the tests.
    """
    plan = cohort.plan
    resampling: dict[str, Any] = {
        "level": plan.level,
        "n_resamples": plan.resamples,
        "rng": a.derive_seed(b.id),
    }

    def compare_aucs(sample: Sample) -> dict[str, Any]:
        fit = delong(sample.outcome, sample.values, subject=sample.subject)
        return build_contrast_fields(
            fit.compare(0, 1, alternative=alternative, level=plan.level), *fit.auc
        ) | {"interval_p": fit.invert_interval(0, 1, alternative=alternative)}

    def compare_adjusted(sample: Sample) -> dict[str, Any]:
        scores = np.full((len(rows), 2), np.nan)
        scores[sample.rows] = sample.values
        sample, adjustment = get_adjusted_sample(cohort, scores, sample.rows)
        test = compare_adjusted_aucs(
            sample.outcome,
            sample.values[:, 0],
            sample.values[:, 1],
            **adjustment,
            alternative=alternative,
            subject=sample.subject,
            **resampling,
        )
        return build_contrast_fields(test, test.first, test.second, resampled=True) | {
            "cases": test.cases,
            "controls": test.controls,
        }

    def compare_at_target(sample: Sample) -> dict[str, Any]:
        test = cohort.estimators.compare_sensitivities(
            sample.outcome,
            sample.values[:, 0],
            sample.values[:, 1],
            plan.target_specificity,
            alternative=alternative,
            subject=sample.subject,
            **resampling,
        )
        return build_contrast_fields(test, test.first, test.second, resampled=True) | {
            "specificity": test.specificity
        }

    def compare_at_call_specificity(sample: Sample) -> dict[str, Any]:
        # The statistic takes the calls first.
        direction = -1 if a.scores is not None else 1
        side: Alternative = "less" if direction < 0 and alternative == "greater" else alternative
        test = cohort.estimators.compare_calls_with_score(
            sample.outcome,
            *sample.values.T[::direction],
            alternative=side,
            subject=sample.subject,
            **resampling,
        )
        first, second = (test.first, test.second)[::direction]
        return build_contrast_fields(test, first, second, resampled=True, sign=direction) | {
            "specificity": test.specificity
        }

    def make_rate_comparison(is_sensitivity: bool) -> Callable[[Sample], dict[str, Any]]:
        def test(sample: Sample) -> dict[str, Any]:
            result = mcnemar(
                sample.outcome,
                *sample.values.T,
                alternative=alternative,
                level=plan.level,
                subject=sample.subject,
            )
            correct = sample.values[sample.outcome == is_sensitivity] == is_sensitivity
            if not len(correct):
                raise NotEstimable(f"there are no {'cases' if is_sensitivity else 'controls'}")
            return build_contrast_fields(
                result.sensitivity if is_sensitivity else result.specificity, *correct.mean(axis=0)
            )

        return test

    tests: list[tuple[Contrasted, Floats | None, Floats | None, Callable[[Sample], dict[str, Any]]]] = [
        ("auc", a.scores, b.scores, compare_aucs),
        ("adjusted_auc", a.scores if cohort.adjustment_columns else None, b.scores, compare_adjusted),
        ("sensitivity_at_specificity", a.scores, b.scores, compare_at_target),
        ("matched_sensitivity", a.calls if a.scores is None else None, b.scores, compare_at_call_specificity),
        ("matched_sensitivity", a.scores, b.calls if b.scores is None else None, compare_at_call_specificity),
        ("sensitivity", a.calls, b.calls, make_rate_comparison(True)),
        ("specificity", a.calls, b.calls, make_rate_comparison(False)),
    ]
    primary = "adjusted_auc" if plan.primary_auc == "adjusted" else plan.primary_measure
    for measure, first, second, run in sorted(tests, key=lambda test: test[0] != primary):
        if first is not None and second is not None and (measures is None or measure in measures):
            if plan.weighted and measure != "adjusted_auc":
                run = partial(compare_weighted, plan, measure, a, b, alternative)
            sample = cohort.select_sample(np.column_stack([first, second]), rows)
            try:
                fields = run(sample)
            except NotEstimable as error:
                fields = {"method": "none", "difference": Estimate(reason=str(error))}
            yield Contrast(measure=measure, **{"cases": sample.cases, "controls": sample.controls} | fields)


def compute_omnibus(cohort: Cohort, models: Sequence[Readings]) -> Omnibus | None:
    scores = {readings.id: readings.scores for readings in models if readings.scores is not None}
    if len(scores) < 3 or cohort.plan.weighted:
        return None
    sample = cohort.select_sample(np.column_stack(list(scores.values())), cohort.primary)
    omnibus = Omnibus(models=list(scores), cases=sample.cases, controls=sample.controls)
    try:
        test = delong(sample.outcome, sample.values, subject=sample.subject).all_equal()
    except NotEstimable as error:
        return omnibus.model_copy(update={"reason": str(error)})
    return omnibus.model_copy(
        update={
            "chi_square": test.chi2,
            "df": test.df,
            "p": test.p,
            "large_sample_p": test.chi2_p,
            "reason": test.reason,
        }
    )
