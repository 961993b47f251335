"""The types and field definitions of a plan's settings."""

from typing import Any, Literal

from pydantic import Field
from pydantic.fields import FieldInfo

from studyvault.records.base import Record
from studyvault.records.manifest import OutcomeType
from studyvault.records.model import Direction

Measure = Literal["sensitivity", "specificity", "auc", "sensitivity_at_specificity", "partial_auc"]
Concordance = Literal["harrell_c", "uno_c", "horizon_auc"]
AssayType = Literal["protein_spectra", "metabolomics", "other"]
Stratum = Literal["outcome", "time_window", "control_group", "site"]
Choices = Literal["columns", "numeric_columns", "control_groups", "cohorts", "subtypes", "subtype_levels"]

STEPS, SPLIT, MEASURES, COMPARATOR = "Steps", "Split", "Measures", "Comparator"
GROUPS, COMPARISONS, SUCCESS = "Groups", "Comparisons", "Success criteria"
ASSAYS, FURTHER, POOLED = "Failed assays", "Further analyses", "Step 3 pooled model"
SCANS, SIZE, SUBTYPES = "Bias scans", "Study size", "Case subtypes"
TRANCHES = "Tranches"


def applies_to_outcome(info: FieldInfo, outcome: str) -> bool:
    """Whether a field of a plan or a model has a meaning for this type of outcome."""
    extra = info.json_schema_extra
    return not isinstance(extra, dict) or extra.get("only", outcome) == outcome


def define_setting(
    default: Any,
    section: str,
    title: str,
    description: str,
    choices: Choices | None = None,
    *,
    only: OutcomeType | None = None,
    survival: dict[str, str] | None = None,
    null_label: str | None = None,
    deprecated: bool = False,
    **constraints: Any,
) -> Any:
    """A pydantic field with the metadata that the plan's form needs. `constraints` go to `Field`.

    `only` restricts the setting to one type of outcome, and `survival` overrides its title or description.
    `null_label` is displayed for None. A `deprecated` setting is read from stored plans, and never displayed.
    """
    metadata = {
        "section": section,
        "choices": choices,
        "only": only,
        "null_label": null_label,
        "deprecated": deprecated,
    }
    extra: dict[str, Any] = {key: value for key, value in metadata.items() if value}
    extra |= {f"survival_{key}": text for key, text in (survival or {}).items()}
    return Field(default, title=title, description=description, json_schema_extra=extra, **constraints)


class Subgroup(Record):
    column: str = define_setting(..., GROUPS, "Column", "Each of its values is a subgroup.", "columns")
    split_at: float | None = define_setting(
        None, GROUPS, "Split at", "For a numeric column: one subgroup below this value, one at or above it."
    )


class FurtherComparator(Record):
    column: str = define_setting(..., COMPARATOR, "Column", "A numeric column.", "numeric_columns")
    direction: Direction = define_setting(
        "higher", COMPARATOR, "higher or lower", "The values that mean case."
    )


class MzRange(Record):
    low: float = define_setting(..., SCANS, "From m/z", "The range includes it.")
    high: float = define_setting(..., SCANS, "To m/z", "The range stops short of it.")
