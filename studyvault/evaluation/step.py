"""The figures and contrasts of one step, before any verdict."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Self

import numpy as np

from analysis.checks import Bools
from studyvault.display.numbers import format_count
from studyvault.errors import Refusal
from studyvault.evaluation import conduct
from studyvault.evaluation.binary.contrasts import compute_omnibus, iterate_contrasts
from studyvault.evaluation.binary.measures import compute_roc_curve, estimate_accuracy
from studyvault.evaluation.binary.model import score_model
from studyvault.evaluation.binary.pooling import fit_pooled_model
from studyvault.evaluation.cohort import Cohort
from studyvault.evaluation.disclosure import has_few_unscored, is_revealing
from studyvault.evaluation.entrant import Entrant
from studyvault.evaluation.estimators import Estimators
from studyvault.evaluation.readings import (
    Readings,
    align_comparator,
    align_further_comparator,
    align_predictions,
    align_training_scores,
)
from studyvault.evaluation.results import (
    COMPARATOR,
    POOLED,
    Binary,
    Comparison,
    GroupSize,
    ModelResult,
    Pooled,
    Results,
)
from studyvault.evaluation.survival import model as survival
from studyvault.evaluation.survival.curves import summarise_follow_up
from studyvault.records.manifest import Manifest
from studyvault.records.plan import Plan

NO_POOLED_MODEL_REASON = "none is fitted for a survival outcome. Teams can build their own from the full data"


@dataclass(frozen=True)
class Step:
    """`hidden` marks the specimens whose outcomes a team lacks when it reads the summary."""

    step: int
    planned: bool
    cohort: Cohort
    hidden: Bools
    entrants: list[Entrant]
    readings: dict[str, Readings]
    comparator: Readings | None
    further_comparators: dict[str, Readings]
    earlier_entrants: list[Entrant]
    seed: int

    @classmethod
    def build(
        cls,
        *,
        step: int,
        plan: Plan,
        manifest: Manifest,
        training: set[str] | None,
        entrants: Sequence[Entrant],
        seed: int,
        planned: bool,
        estimators: Estimators,
    ) -> Self:
        if step not in (1, 2, 3):
            raise ValueError(f"step must be 1, 2 or 3, got {step}")
        if step == 2 and training is None:
            raise ValueError("training is required when step is 2")
        if len({COMPARATOR, POOLED, *(entrant.id for entrant in entrants)}) < len(entrants) + 2:
            raise ValueError(f"entrants must have distinct IDs, other than {COMPARATOR!r} and {POOLED!r}")
        if (manifest.time is not None) != (plan.outcome == "survival"):
            raise Refusal(
                "The plan and the manifest are for different types of outcome.", code="outcome_type_mismatch"
            )
        hidden = np.array([specimen not in (training or ()) for specimen in manifest.specimens], dtype=bool)
        cohort = Cohort(manifest, plan, hidden if step == 2 else np.ones_like(hidden), estimators)
        scored = [entrant for entrant in entrants if entrant.step == step or (step, entrant.step) == (2, 1)]
        scored.sort(key=lambda e: (-e.step, e.team, not e.primary, e.predictions.model.name, e.id))
        column = cohort.get_column(plan.comparator_name)
        return cls(
            step=step,
            planned=planned,
            cohort=cohort,
            hidden=hidden,
            entrants=scored,
            readings={entrant.id: _align_entrant(cohort, entrant, seed) for entrant in scored},
            comparator=align_comparator(COMPARATOR, seed, plan, column.numbers, cohort.part)
            if column and column.numbers
            else None,
            further_comparators={
                item.column: align_further_comparator(
                    f"{COMPARATOR} {item.column}", seed, plan, further.numbers, item.direction, cohort.part
                )
                for item in plan.further_comparators
                if (further := cohort.get_column(item.column)) and further.numbers
            },
            earlier_entrants=[entrant for entrant in entrants if entrant.step < 3],
            seed=seed,
        )

    def compute_results(self) -> Results:
        """Results with no criteria, adjusted p or methods."""
        cohort, plan = self.cohort, self.cohort.plan
        models, comparisons, pooled = (
            list(map(self._score_entrant, self.entrants)),
            list(self._compare_models()),
            None,
        )
        if self.step == 3 and plan.pooled_model and (self.earlier_entrants or not self.entrants):
            pooled, apparent = (
                (Pooled(reason=NO_POOLED_MODEL_REASON), [])
                if cohort.survival
                else fit_pooled_model(cohort, self.earlier_entrants, self.comparator, self.hidden, self.seed)
            )
            if apparent:
                models.append(_score_pooled_model(cohort, apparent))
                comparisons += self._compare_pooled_model(apparent)
        if self.comparator:
            models.append(self._score_comparator(self.comparator))
        models += [
            ModelResult(
                role="further_comparator",
                name=name,
                **_compute_figures(cohort, readings),
                **_build_common_fields(cohort, readings),
            )
            for name, readings in self.further_comparators.items()
        ]
        return Results(
            step=self.step,
            planned=self.planned,
            part="validation" if self.step == 2 else "all",
            plan=plan,
            seed=self.seed,
            repeated_subjects=bool(cohort.count_subjects(cohort.part) < cohort.part.sum()),
            groups=list(_count_groups(cohort)),
            models=models,
            comparisons=comparisons,
            omnibus=None if cohort.survival else compute_omnibus(cohort, self.compared_readings),
            follow_up=summarise_follow_up(cohort) if cohort.survival else None,
            weighted_prevalence=None if plan.prevalence else cohort.prevalence,
            pooled=pooled,
            methods={},
            notes=list(self._list_notes()),
        )

    @property
    def all_readings(self) -> dict[str, Readings]:
        """The entrants' and the comparators', by ID."""
        comparators = filter(None, [self.comparator, *self.further_comparators.values()])
        return self.readings | {readings.id: readings for readings in comparators}

    @property
    def compared_readings(self) -> list[Readings]:
        """The models that are compared with each other."""
        is_planned = "teams" in self.cohort.plan.comparisons
        return [
            self.readings[readings.id]
            for readings in self.entrants
            if is_planned and self._is_primary(readings)
        ]

    @property
    def _comparator_is_released(self) -> bool:
        column = self.cohort.get_column(self.cohort.plan.comparator_name)
        return column is not None and column.release in ("step1", "step2")

    def _score_entrant(self, entrant: Entrant) -> ModelResult:
        cohort, readings, model = self.cohort, self.readings[entrant.id], entrant.predictions.model
        own, earlier = entrant.step == self.step, self._find_step1_entrant(entrant)
        known = [self.readings[earlier.id]] if earlier else []
        if self.comparator and self._comparator_is_released:
            known.append(self.comparator)
        return ModelResult(
            role="model",
            team=entrant.team,
            name=model.name,
            step=entrant.step,
            markers=model.markers,
            description=model.description,
            reproduced=entrant.predictions.reproduced,
            internal_estimate=model.internal_estimate,
            primary=entrant.primary,
            blind=entrant.blind,
            confirmatory=self._is_confirmatory(entrant),
            cutoff=model.cutoff,
            operator=model.operator,
            departures=conduct.list_departures(entrant) if own else [],
            changed_markers=conduct.list_changed_markers(cohort, earlier, entrant) if earlier else [],
            **_compute_figures(cohort, readings, training=self._align_training(entrant, readings.seed)),
            **_build_common_fields(cohort, readings),
            **(self._assess_disclosure(readings, known) if self._is_primary(entrant) else {}),
        )

    def _score_comparator(self, readings: Readings) -> ModelResult:
        plan = self.cohort.plan
        return ModelResult(
            role="comparator",
            name=plan.comparator_name or "",
            confirmatory=self.planned and self.step < 3,
            cutoff=plan.comparator_cutoff,
            operator=plan.comparator_operator,
            **_compute_figures(self.cohort, readings),
            **_build_common_fields(self.cohort, readings),
            **self._assess_disclosure(readings, []),
        )

    def _compare_models(self) -> Iterator[Comparison]:
        planned_kinds = self.cohort.plan.comparisons
        for entrant in self.entrants:
            readings = self.readings[entrant.id]
            if self.comparator and "comparator" in planned_kinds and entrant.step == self.step:
                hypothesis = entrant.primary and self.step < 3
                labels: dict[str, Any] = {
                    "hypothesis": hypothesis,
                    "confirmatory": self._is_confirmatory(entrant),
                }
                yield from self._compare_pair("comparator", readings, self.comparator, **labels)
            for further in self.further_comparators.values() if entrant.step == self.step else ():
                yield from self._compare_pair("further_comparator", readings, further)
            if "steps" in planned_kinds and (earlier := self._find_step1_entrant(entrant)):
                yield from self._compare_pair("steps", readings, self.readings[earlier.id])
        for a, b in combinations(self.compared_readings, 2):
            yield from self._compare_pair("teams", a, b)

    def _compare_pooled_model(self, apparent: list[Readings]) -> Iterator[Comparison]:
        if self.comparator and "comparator" in self.cohort.plan.comparisons:
            for window, readings in zip(self.cohort.windows, apparent, strict=True):
                yield from self._compare_pair("comparator", readings, self.comparator, window)

    def _list_notes(self) -> Iterator[str]:
        cohort, plan = self.cohort, self.cohort.plan
        if self.step < 3 and not any(map(self._is_primary, self.entrants)):
            yield "No model was locked in this step."
        if plan.comparator_name is not None and self.comparator is None:
            source = (
                "No shared set has the feature"
                if plan.shared_comparator
                else "The manifest has no numeric column"
            )
            yield f"{source} “{plan.comparator_name}”, so there is no comparator."
        names = {readings.id: readings.predictions.model.name for readings in self.entrants}
        for readings in (*self.readings.values(), self.comparator):
            if readings and readings.unranked:
                name = names.get(readings.id, plan.comparator_name)
                yield f"The scores of “{name}” cannot be ranked, as their detection limits cross."
        if cohort.survival and plan.horizon and not (cohort.time[cohort.part] >= plan.horizon).any():
            yield "Nobody was followed as far as the horizon, so Uno's C covers only the time that was observed."
        undated_count = 0 if cohort.days is None else int((cohort.cases & ~(cohort.days >= 0)).sum())
        if plan.time_windows and undated_count:
            yield f"No window holds the {format_count(undated_count, 'case')} with missing or negative days to diagnosis."

    def _align_training(self, entrant: Entrant, seed: int) -> tuple[Cohort, Readings] | None:
        """A Step 2 model on the specimens that it was fitted to."""
        if entrant.step != 2:
            return None
        part = replace(self.cohort, part=~self.hidden)
        readings = align_training_scores(
            entrant.id, seed, part.plan, entrant.predictions, part.get_positions(entrant.specimens), part.part
        )
        return (part, readings) if readings else None

    def _is_primary(self, entrant: Entrant) -> bool:
        return entrant.primary and entrant.step == self.step

    def _is_confirmatory(self, entrant: Entrant) -> bool:
        return self.planned and self.step < 3 and entrant.blind and self._is_primary(entrant)

    def _find_step1_entrant(self, entrant: Entrant) -> Entrant | None:
        """The Step 1 model that a Step 2 model set out to improve."""
        matches = (
            e for e in self.entrants if (e.team, e.step, entrant.step) == (entrant.team, 1, 2) and e.primary
        )
        return next(matches, None)

    def _compare_pair(
        self, kind: Any, a: Readings, b: Readings, window: str = "", **labels: Any
    ) -> Iterator[Comparison]:
        cohort = self.cohort
        window = window or next(iter(cohort.windows))
        comparison = Comparison(kind=kind, a=a.id, b=b.id, window=window, contrasts=[], **labels)
        run = survival.iterate_contrasts if cohort.survival else iterate_contrasts
        rows = cohort.windows[window] | cohort.primary_controls
        if tests := list(run(cohort, a, b, rows, comparison.get_alternative(cohort.plan))):
            yield comparison.model_copy(update={"contrasts": tests})

    def _assess_disclosure(self, readings: Readings, known: list[Readings]) -> dict[str, Any]:
        """A team can subtract the training part from a Step 1 figure, so the rest must pass on its own."""
        parts = [self.cohort.part, self.hidden]
        others = [
            values for readings in known for values in (readings.scores, readings.calls) if values is not None
        ]
        own_calls = [] if readings.calls is None else [readings.calls]
        series = None if self.cohort.draw_times is None else self.cohort.subjects
        return {
            "revealing_calls": is_revealing(readings.calls, others, parts, series),
            "revealing_scores": is_revealing(readings.scores, others + own_calls, parts, series),
            "revealing_denominators": has_few_unscored(readings.complete, parts, series)
            and (readings is not self.comparator or self._comparator_is_released),
        }


def _align_entrant(cohort: Cohort, entrant: Entrant, seed: int) -> Readings:
    positions = cohort.get_positions(entrant.specimens)
    due = positions >= 0 if entrant.step == 3 else cohort.part
    return align_predictions(entrant.id, seed, cohort.plan, entrant.predictions, positions, due)


def _compute_figures(cohort: Cohort, readings: Readings, **options: Any) -> dict[str, Any]:
    if cohort.survival:
        return {"survival": survival.score_model(cohort, readings, **options)}
    return {"binary": score_model(cohort, readings, **options)}


def _build_common_fields(cohort: Cohort, readings: Readings) -> dict[str, Any]:
    return {
        "id": readings.id,
        "has_scores": readings.scores is not None,
        "has_calls": readings.calls is not None,
        "direction": readings.direction,
        "unscored": conduct.count_unscored(cohort, readings),
    }


def _score_pooled_model(cohort: Cohort, apparent: list[Readings]) -> ModelResult:
    windows = [
        estimate_accuracy(label, cohort, readings, readings.due)
        for label, readings in zip(cohort.windows, apparent, strict=True)
    ]
    binary = Binary(windows=windows, roc=compute_roc_curve(cohort, apparent[0]))
    return ModelResult(
        role="pooled",
        name="Pooled model, apparent",
        step=3,
        binary=binary,
        **_build_common_fields(cohort, apparent[0]),
    )


def _count_groups(cohort: Cohort) -> Iterator[GroupSize]:
    outside = {"In no time window": cohort.cases & ~np.any(list(cohort.windows.values()), axis=0)}
    kinds: dict[Any, dict[str, Bools]] = {
        "window": cohort.windows,
        "no_window": outside if cohort.plan.time_windows and cohort.days is not None else {},
        "control_group": cohort.control_groups,
        "other": cohort.others,
    }
    for kind, groups in kinds.items():
        for label, rows in groups.items():
            yield GroupSize(
                kind=kind, label=label, specimens=int(rows.sum()), subjects=cohort.count_subjects(rows)
            )
