"""The analysis plan, and the checks of its settings against each other and against a manifest."""

import re
from bisect import bisect_left
from itertools import pairwise
from typing import Any, Self

from pydantic import model_validator

from studyvault.errors import Refusal
from studyvault.records.manifest import Outline, Role
from studyvault.records.plan_fields import (
    Concordance,
    Stratum,
    Subgroup,
    applies_to_outcome,
)
from studyvault.records.plan_settings import Settings
from studyvault.records.plan_tranches import get_tranche_violations

STRATUM_ROLES: dict[Stratum, Role] = {"time_window": "days", "control_group": "control_group", "site": "site"}

_SettingErrors = list[tuple[str, str]]
"""Pairs of a setting's name and a message for the user."""


class Plan(Settings):
    @model_validator(mode="after")
    def _validate_consistency(self) -> Self:
        bounds = [0, *self.time_windows]
        step1_deadline, step2_deadline = self.step1_deadline, self.step2_deadline
        violations: dict[str, object] = {
            "A plan needs Step 1, Step 2 or both": not (self.step1 or self.step2),
            "Model to data cannot be combined with tranches": self.model_to_data and self.tranche_fractions,
            "The Step 2 deadline is before the Step 1 deadline": step1_deadline
            and step2_deadline
            and step2_deadline < step1_deadline,
            "Time windows must be above 0 days and rise": any(a >= b for a, b in pairwise(bounds)),
            "The primary measure must be one of the measures": self.primary_measure not in self.measures,
            "The partial AUC's range must run from a lower to a higher specificity": (
                self.partial_auc_from >= self.partial_auc_to
            ),
            "The comparator's operator contradicts its direction": self.comparator_cutoff is not None
            and self.comparator_operator.startswith(">") != (self.comparator_direction == "higher"),
            "Calls must clear both a least sensitivity and a least specificity, so give both or neither": (
                (self.minimum_sensitivity is None) != (self.minimum_specificity is None)
            ),
            "Give both a hoped-for sensitivity and a hoped-for specificity, or neither": (
                (self.hoped_sensitivity is None) != (self.hoped_specificity is None)
            ),
            "Calibration needs the population prevalence, or sampling weights": self.calibration
            and self.prevalence is None
            and not self.weighted,
            "Risk by the horizon needs a horizon": self.absolute_risk and self.horizon is None,
            "The time-dependent AUC and risk thresholds need “Assess risk by the horizon” (absolute_risk)": (
                not self.absolute_risk and (self.primary_c == "horizon_auc" or self.risk_thresholds)
            ),
            "Each risk threshold must lie between 0 and 1": not all(
                0 < risk < 1 for risk in self.risk_thresholds
            ),
            "A comparator that is a risk has the direction “higher”": self.comparator_is_risk
            and self.comparator_direction == "lower",
            "The partial AUC and sensitivity by time cannot be weighted": self.weighted
            and ("partial_auc" in self.measures or self.sensitivity_by_time),
            "Give both the primary subtype and its column, or neither": (
                (self.primary_subtype_column is None) == bool(self.primary_subtype_levels)
            ),
            "Name a comparator in the manifest or among the shared measurements, not both": self.comparator
            and self.shared_comparator,
            "A package gives one score, so model to data cannot score classes of origin": self.model_to_data
            and self.origin_classes,
            "Classes of origin need their column": self.origin_classes and self.origin_column is None,
            "Uno's C needs a horizon": self.primary_c == "uno_c" and self.horizon is None,
            "The comparator's bounds must rise": any(a >= b for a, b in pairwise(self.comparator_bounds)),
            "A split by cohort or site needs its training cohorts, and a random split has none": (
                (self.split_by == "random") == bool(self.training_cohorts)
            ),
            "An implausible range must run from a lower to a higher m/z": any(
                mz_range.low >= mz_range.high for mz_range in self.implausible_mz
            ),
        }
        violations |= get_tranche_violations(self)
        for name, info in Plan.model_fields.items():
            # A setting that is silently ignored would mislead the signer, except for the number of resamples.
            if (
                name != "resamples"
                and not applies_to_outcome(info, self.outcome)
                and getattr(self, name) not in (info.default, [], False)
            ):
                violations[f"“{info.title}” does not apply to a {self.outcome} outcome"] = True
        if messages := [message for message, is_violated in violations.items() if is_violated]:
            raise ValueError(". ".join(messages) + ".")
        return self

    @property
    def comparator_name(self) -> str | None:
        return self.comparator or self.shared_comparator

    @property
    def tranche_count(self) -> int:
        return len(self.tranche_fractions) + 1

    @property
    def concordances(self) -> list[Concordance]:
        """The measures of discrimination that a survival plan reports, with the primary one first."""
        kinds: list[Concordance] = ["harrell_c", "uno_c"] if self.horizon else ["harrell_c"]
        kinds += ["horizon_auc"] if self.absolute_risk else []
        return sorted(kinds, key=lambda kind: kind != self.primary_c)

    @property
    def has_power_claim(self) -> bool:
        """Whether `size_basis` was written by release 0.1.0, and states a power that nothing keeps current."""
        return bool(
            re.match(r"[\d,]+ cases and [\d,]+ controls give a power of \d+% to show ", self.size_basis)
        )

    def get_alpha_share(self, step: int) -> float:
        """The step's share of `alpha`, and of the success criteria's error rate."""
        if not (self.step1 and self.step2) or step == 3:
            return 1.0
        return self.step1_alpha_share if step == 1 else 1 - self.step1_alpha_share

    def reset_deprecated_settings(self) -> Self:
        """A copy from which a new plan can start. Scoring ignores the settings that this resets."""
        return self.model_copy(update={"detection_limits": "keep_measured"})

    def get_split_settings(self) -> dict[str, Any]:
        """What the first signature fixes, since the split is made from it."""
        names = {
            "split_by",
            "training_cohorts",
            "training_fraction",
            "strata",
            "strata_columns",
            "tranche_fractions",
        }
        if self.tranche_fractions:
            names |= {"step1", "step2", "tranche_source", "futility_level", "efficacy_spending"}
        return self.model_dump(include=names)

    def find_time_window(self, days: float | None) -> int | None:
        """The index of the time window. A draw after diagnosis, or before the last window, is in none."""
        if days is None or days < 0:
            return None
        index = bisect_left(self.time_windows, days)
        return index if index < len(self.time_windows) else None


def build_default_plan(outline: Outline) -> Plan:
    """The plan of Zhu et al. (2011), without the settings for which `outline` has no column."""
    defaults = Plan()
    names = {column.role: column.name for column in outline.columns}
    comparator = next(
        (column.name for column in outline.columns if column.role == "comparator" and column.numeric), None
    )
    groups = outline.control_groups
    return Plan(
        outcome="survival" if outline.survival else "binary",
        strata=[
            name for name in defaults.strata if name not in STRATUM_ROLES or STRATUM_ROLES[name] in names
        ],
        comparator=comparator,
        primary_auc="adjusted" if outline.matched and not outline.survival else None,
        primary_control_group=max(sorted(groups), key=groups.__getitem__, default=None),
        time_windows=defaults.time_windows if "days" in names else [],
        subtypes=[Subgroup(column=name) for name in outline.subtypes],
        weighted="weight" in names,
    )


def check_plan(plan: Plan, outline: Outline) -> None:
    """Refuse a new plan that does not fit the manifest or leaves a choice open, naming every cause."""
    errors = _list_manifest_errors(plan, outline)
    if plan.detection_limits == "tie_to_widest":
        message = (
            "Measured values are never tied to a detection limit, so detection_limits cannot be "
            "“tie_to_widest”. Leave the setting out."
        )
        errors.append(("detection_limits", message))
    if outline.matched and plan.outcome == "binary" and plan.primary_auc is None:
        message = (
            "The manifest has matched sets, so the plan must choose the AUC that decides (primary_auc): "
            "“adjusted” or “pooled”."
        )
        errors.append(("primary_auc", message))
    if plan.primary_auc == "adjusted" and plan.primary_measure != "auc":
        message = (
            "The adjusted AUC can decide only where the primary measure is the AUC. Change the primary "
            "measure, or set the AUC that decides (primary_auc) to “pooled”."
        )
        errors.append(("primary_measure", message))
    _raise_for_errors(errors)


def check_stored_plan(plan: Plan, outline: Outline) -> None:
    """Refuse a manifest that lacks what a signed plan uses. The rules for new plans do not apply."""
    _raise_for_errors(_list_manifest_errors(plan, outline))


def _raise_for_errors(errors: _SettingErrors) -> None:
    if errors:
        settings, messages = zip(*errors, strict=True)
        raise Refusal("\n".join(messages), code="plan_invalid", settings=list(settings))


def _list_manifest_errors(plan: Plan, outline: Outline) -> _SettingErrors:
    if outline.survival != (plan.outcome == "survival"):
        raise Refusal(
            f"The plan is for a {plan.outcome} outcome, and the manifest has the other type.",
            code="plan_outcome_mismatch",
            outcome=plan.outcome,
        )
    roles = {column.role for column in outline.columns}
    errors = _list_column_errors(plan, outline)
    if plan.comparator_name is None and plan.comparator_cutoff is not None:
        errors.append(("comparator_cutoff", "The plan has a comparator's cut-off, but no comparator."))
    if plan.comparator_name is None and plan.comparator_bounds:
        errors.append(("comparator_bounds", "The plan has a comparator's bounds, but no comparator."))
    if plan.primary_auc == "adjusted" and not (outline.matched or plan.adjust_for):
        message = "The adjusted AUC needs a matched set column in the manifest, or columns to adjust for (adjust_for)."
        errors.append(("primary_auc", message))
    if plan.primary_control_group not in (None, *outline.control_groups):
        message = f"The manifest has no control group “{plan.primary_control_group}”."
        errors.append(("primary_control_group", message))
    if not outline.survival and "days" not in roles and (plan.time_windows or plan.sensitivity_by_time):
        message = "The manifest has no days to diagnosis, so the plan can have no analysis by time."
        errors.append(("time_windows" if plan.time_windows else "sensitivity_by_time", message))
    for stratum in plan.strata if plan.step2 and plan.split_by == "random" else []:
        if stratum in STRATUM_ROLES and STRATUM_ROLES[stratum] not in roles:
            message = f"The manifest has no column for the split's stratum “{stratum.replace('_', ' ')}”."
            errors.append(("strata", message))
    if any(column.name == plan.shared_comparator for column in outline.columns):
        errors.append(
            (
                "shared_comparator",
                f"“{plan.shared_comparator}” is a column of the manifest. Choose it as the comparator.",
            )
        )
    if plan.weighted and "draw_time" in roles:
        errors.append(("weighted", "A study of serial draws cannot use sampling weights."))
    if plan.weighted and "weight" not in roles:
        errors.append(("weighted", "The manifest has no column of sampling weights."))
    return errors + _list_cohort_errors(plan, outline) + _list_subtype_errors(plan, outline)


def _list_subtype_errors(plan: Plan, outline: Outline) -> _SettingErrors:
    errors = [
        (setting, f"“{name}” is not a subtype column of the manifest.")
        for setting in ("primary_subtype_column", "origin_column")
        if (name := getattr(plan, setting)) is not None and name not in outline.subtypes
    ]
    if errors:
        return errors
    levels = outline.subtypes.get(plan.primary_subtype_column or "", {})
    errors += [
        ("primary_subtype_levels", f"No case has “{level}” in “{plan.primary_subtype_column}”.")
        for level in plan.primary_subtype_levels
        if level not in levels
    ]
    classes = outline.subtypes.get(plan.origin_column or "", {})
    if missing_classes := [level for level in classes if level not in plan.origin_classes]:
        errors.append(
            ("origin_classes", f"The classes of origin must include: {'; '.join(missing_classes)}.")
        )
    if len({name.casefold() for name in plan.origin_classes}) < len(plan.origin_classes):
        errors.append(("origin_classes", "Two classes of origin have the same name, apart from capitals."))
    return errors


def _list_column_errors(plan: Plan, outline: Outline) -> _SettingErrors:
    """Errors for the columns that `plan` names, if they are absent, or hold text where numbers are needed."""
    columns = {column.name: column for column in outline.columns}
    references = (
        [("comparator", "The comparator", plan.comparator, True)] if plan.comparator is not None else []
    )
    references += [
        ("subgroups", "The subgroup column", group.column, group.split_at is not None)
        for group in plan.subgroups
    ]
    references += [
        ("subtypes", "The subtype column", item.column, item.split_at is not None) for item in plan.subtypes
    ]
    references += [
        ("further_comparators", "The comparator", item.column, True) for item in plan.further_comparators
    ]
    references += [("strata_columns", "The stratum column", name, False) for name in plan.strata_columns]
    references += [
        ("adjust_for", "The adjustment column", name, plan.adjustment == "linear") for name in plan.adjust_for
    ]
    errors = []
    for setting, label, name, needs_numbers in references:
        if name not in columns:
            errors.append((setting, f"{label} “{name}” is not in the manifest."))
        elif needs_numbers and not columns[name].numeric:
            errors.append((setting, f"{label} “{name}” must hold numbers for this plan, and holds text."))
    return errors


def _list_cohort_errors(plan: Plan, outline: Outline) -> _SettingErrors:
    role = plan.split_by
    if role == "random":
        return []
    if all(column.role != role for column in outline.columns):
        return [("split_by", f"The manifest has no {role} column to split by.")]
    if role not in outline.cohorts:
        message = f"The {role} cannot give the split: it is blank somewhere, or differs within a subject or matched set."
        return [("split_by", message)]
    levels = outline.cohorts[role]
    if levels.keys() <= set(plan.training_cohorts):
        return [("training_cohorts", f"At least one {role} must be left for validation.")]
    return [
        ("training_cohorts", f"The manifest has no {role} “{name}”.")
        for name in plan.training_cohorts
        if name not in levels
    ]
