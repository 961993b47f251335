"""Adjusts a step's results for its interim looks."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from analysis.accuracy.auc import auc
from analysis.accuracy.sensitivity import sensitivity_at_specificity
from analysis.checks import Bools, Floats, NotEstimable
from analysis.sequential.conditional import estimate_conditional
from studyvault.evaluation.readings import Readings
from studyvault.evaluation.results import Comparison, Conditional, ModelResult, TrancheResult
from studyvault.evaluation.step import Step
from studyvault.evaluation.tranches.rule import StoppingRule, restrict_readings
from studyvault.records.plan_fields import Measure

MIN_REASSIGNMENT_COUNT, RESAMPLES_PER_REASSIGNMENT = 100, 4


@dataclass(frozen=True)
class TrancheAdjustment:
    """Each method returns its argument unchanged for a model that was not locked in tranches."""

    step_data: Step

    @cached_property
    def _tranche_counts(self) -> dict[str, int]:
        return {item.id: item.tranche_count for item in self.step_data.entrants if item.tranche_count}

    @cached_property
    def _rule(self) -> StoppingRule:
        entrants = [entrant for entrant in self.step_data.entrants if entrant.tranche_count]
        return StoppingRule.build(self.step_data.cohort, self.step_data.step, entrants)

    def restrict_step(self) -> Step:
        """A specimen of a tranche that a team never locked is not a failed assay."""
        restricted = {
            model_id: restrict_readings(self.step_data.readings[model_id], self._rule.get_rows(count))
            for model_id, count in self._tranche_counts.items()
        }
        return replace(self.step_data, readings=self.step_data.readings | restricted)

    def get_nominal_level(self, model_id: str, level: float) -> float | None:
        count = self._tranche_counts.get(model_id)
        return self._rule.get_nominal_level(count, level) if count else level

    def adjust_comparison(self, comparison: Comparison) -> Comparison:
        counts = [count for side in (comparison.a, comparison.b) if (count := self._tranche_counts.get(side))]
        if not counts:
            return comparison
        plan, family_size = self.step_data.cohort.plan, self._rule.family_size
        alpha = plan.alpha / (2 if comparison.get_alternative(plan) == "two-sided" else 1)
        if comparison.kind == "teams":
            family_size = max(1, family_size * (family_size - 1) // 2)
        # The ratio is monotonic in alpha, so the lesser of these holds at every step of Holm's procedure.
        factor = min(self._rule.get_nominal_alpha(min(counts), a) / a for a in (alpha, alpha / family_size))
        return comparison.model_copy(update={"alpha_factor": factor})

    def adjust_model(self, model: ModelResult) -> ModelResult:
        if not (count := self._tranche_counts.get(model.id)):
            return model
        result = TrancheResult(tranche_count=count, specimen_count=int(self._rule.get_rows(count).sum()))
        if count < self.step_data.cohort.plan.tranche_count:
            # The summary's disclosure rules assume that a model was scored on every specimen.
            flags = dict.fromkeys(("revealing_calls", "revealing_scores", "revealing_denominators"), True)
            return model.model_copy(update={"tranches": result, **flags})
        try:
            conditional = self._estimate_conditional(self.step_data.readings[model.id])
            result = result.model_copy(update={"conditional": conditional})
        except NotEstimable as error:
            result = result.model_copy(update={"reason": str(error)})
        return model.model_copy(update={"tranches": result})

    def _estimate_conditional(self, readings: Readings) -> list[Conditional]:
        rule, cohort, plan = self._rule, self.step_data.cohort, self.step_data.cohort.plan
        rows = np.flatnonzero(cohort.primary)
        if not (cohort.primary & (rule.numbers == plan.tranche_count)).any():
            raise NotEstimable("the last tranche has no primary specimen")
        statistics: dict[Measure, tuple[Floats | None, Callable[[Bools, Floats], float]]] = {
            "auc": (readings.scores, auc),
            "sensitivity_at_specificity": (
                readings.scores,
                lambda y, x: sensitivity_at_specificity(y, x, plan.target_specificity).sensitivity,
            ),
            "sensitivity": (readings.calls, lambda y, x: float(x[y].mean())),
            "specificity": (readings.calls, lambda y, x: float(1 - x[~y].mean())),
        }
        available = {
            measure: (values, statistic)
            for measure, (values, statistic) in statistics.items()
            if values is not None
        }

        def expand_mask(mask: Bools) -> Bools:
            return np.bincount(rows[mask], minlength=len(cohort.part)) > 0

        def compute_statistics(mask: Bools) -> list[float]:
            results = []
            for values, statistic in available.values():
                sample = cohort.select_sample(values, expand_mask(mask))
                results.append(
                    statistic(sample.outcome, sample.values) if sample.cases and sample.controls else np.nan
                )
            return results

        result = estimate_conditional(
            cohort.cases[rows],
            rule.numbers[rows],
            compute_statistics,
            lambda mask, look: rule.decide(readings, expand_mask(mask), look).continues,
            subject=cohort.clusters[rows],
            n_resamples=max(MIN_REASSIGNMENT_COUNT, plan.resamples // RESAMPLES_PER_REASSIGNMENT),
            rng=readings.derive_seed("reassignments"),
        )
        return [
            Conditional(measure=measure, adjusted=min(max(adjusted, 0.0), 1.0), unadjusted=unadjusted)
            for measure, adjusted, unadjusted in zip(
                available, result.estimate, result.unadjusted, strict=True
            )
        ]
