"""The benchmark rule and the implausible-range rule: fitted on a training part, then applied to the rest."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from analysis import auc
from analysis.arrays import compute_group_means
from analysis.bias import fit_benchmark_rule, wilcoxon_scan
from studyvault.errors import Refusal
from studyvault.records.base import Measured
from studyvault.records.measurements import Measurements
from studyvault.records.model import Model, Predictions
from studyvault.scans.cohort import Cohort
from studyvault.scans.regions import get_feature_indices, list_implausible_regions, select_region
from studyvault.scans.report import Calls, Rule, RuleResult, Training
from studyvault.scans.samples import Samples
from studyvault.scans.settings import RuleRecipe, ScanSettings

IMPLAUSIBLE_RULE_NAME = "Implausible-range rule"


def fit_rules(
    measurements: Measurements, samples: Samples, settings: ScanSettings | None = None
) -> list[Rule]:
    """Fit `settings.rules`, and one rule on the implausible regions alone. The quality mask is ignored.

    Only the training part is read: `samples.training` if it is set, and otherwise every specimen with an outcome.
    """
    settings = settings or ScanSettings()
    cohort = Cohort.from_samples(_restrict_to_training(samples), measurements.keys)
    values, names = cohort.average_rows(measurements.values), measurements.features
    recipes = [(recipe, select_region(measurements, recipe.within)) for recipe in settings.rules]
    if regions := list_implausible_regions(measurements, settings):
        is_implausible = np.logical_or.reduce([select_region(measurements, region) for region in regions])
        recipes.append((RuleRecipe(name=IMPLAUSIBLE_RULE_NAME), is_implausible))
    rules = []
    for recipe, allowed in recipes:
        fit = fit_benchmark_rule(
            cohort.outcome,
            values,
            allowed=allowed,
            top=recipe.top,
            p_at_most=recipe.p_at_most,
            also=get_feature_indices(recipe.also, names),
            binned=measurements.spectra,
        )
        rules.append(
            Rule(
                name=recipe.name,
                passed=fit.passed,
                bins=[
                    (names[feature_bin.first], names[feature_bin.last], names[feature_bin.best])
                    for feature_bin in fit.bins
                ],
                features=[names[index] for index in fit.discriminant.selected],
                weights=fit.discriminant.weights.tolist(),
                intercept=fit.discriminant.intercept,
                medians=fit.medians.tolist(),
            )
        )
    return rules


def apply_rule(rule: Rule, measurements: Measurements, keys: Collection[str]) -> Predictions:
    """Return predictions for `keys`, which can be scored like a team's. Replicates are averaged."""
    if not rule.features:
        raise Refusal(
            f"{rule.name}: there is no model, since no feature met the level for entry.",
            code="rule_has_no_model",
            rule=rule.name,
        )
    codes = sorted(set(keys))
    measured = sorted(set(codes) & set(measurements.keys))
    group_indices = {key: index for index, key in enumerate(measured)}
    scores_by_key: dict[str, float] = {}
    if measured:
        scores = _compute_scores(
            rule, measurements, np.array([group_indices.get(key, -1) for key in measurements.keys])
        )
        scores_by_key = {
            key: score for key, score in zip(measured, scores.tolist(), strict=True) if not np.isnan(score)
        }
    description = "Wilcoxon scan, bins and stepwise discriminant analysis, fitted on the training part."
    return Predictions(
        model=Model(name=rule.name, description=description, markers=rule.features, cutoff=0),
        codes=codes,
        scores=Measured(values=[scores_by_key.get(code) for code in codes]),
        calls=[scores_by_key[code] >= 0 if code in scores_by_key else None for code in codes],
        failed=[None if code in scores_by_key else "not measured" for code in codes],
        markers={},
    )


def evaluate_rules(measurements: Measurements, samples: Samples, settings: ScanSettings) -> Training:
    """Fit the rules on the training part, and count their calls inside and outside it."""
    cohort = Cohort.from_samples(samples, measurements.keys)
    is_training = cohort.average_specimens([] if samples.training is None else samples.training) == 1
    results = []
    for rule in fit_rules(measurements, samples, settings):
        parts: list[Calls | None] = [None, None]
        if rule.features:
            scores = _compute_scores(rule, measurements, cohort.subject)
            parts = [_count_calls(cohort.outcome[part], scores[part]) for part in (is_training, ~is_training)]
        results.append(RuleResult(rule=rule, training=parts[0], rest=parts[1]))
    training_cohort = Cohort.from_samples(_restrict_to_training(samples), measurements.keys)
    p = wilcoxon_scan(training_cohort.outcome, training_cohort.average_rows(measurements.values)).p
    cases, significant = int(training_cohort.outcome.sum()), int((p <= settings.threshold).sum())
    return Training(
        cases=cases, controls=len(training_cohort.outcome) - cases, significant=significant, rules=results
    )


def _restrict_to_training(samples: Samples) -> Samples:
    if samples.training is None:
        return samples
    subjects = samples.ids if samples.subjects is None else samples.subjects
    parts = set(zip(subjects, map(bool, samples.training), strict=True))
    if len(parts) > len({subject for subject, _ in parts}):
        raise Refusal(
            "A subject has specimens both inside and outside the training part.", code="subject_in_both_parts"
        )
    outcomes = [
        outcome if is_training else None
        for outcome, is_training in zip(samples.outcomes, samples.training, strict=True)
    ]
    return replace(samples, outcomes=outcomes)


def _compute_scores(rule: Rule, measurements: Measurements, groups: np.ndarray) -> np.ndarray:
    """Return one score a group, or NaN for a group that has none of the rule's features."""
    values = compute_group_means(
        measurements.values, groups, np.array(get_feature_indices(rule.features, measurements.features))
    )
    is_missing = np.isnan(values)
    return np.where(
        is_missing.all(axis=1),
        np.nan,
        np.where(is_missing, rule.medians, values) @ rule.weights + rule.intercept,
    )


def _count_calls(outcome: np.ndarray, scores: np.ndarray) -> Calls:
    is_scored = ~np.isnan(scores)
    cases, controls = scores[is_scored & outcome], scores[is_scored & ~outcome]
    return Calls(
        cases=len(cases),
        cases_called=int((cases >= 0).sum()),
        controls=len(controls),
        controls_cleared=int((controls < 0).sum()),
        failed=int((~is_scored).sum()),
        auc=auc(outcome[is_scored], scores[is_scored]) if len(cases) and len(controls) else None,
    )
