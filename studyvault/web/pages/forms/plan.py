"""The plan's form."""

from typing import Any

from studyvault.records.manifest import Outline
from studyvault.records.plan import Plan, build_default_plan
from studyvault.web.common.forms.records import RecordForm


class PlanForm(RecordForm[Plan]):
    """Offers the columns, control groups and cohorts of `outline` as choices."""

    def __init__(self, data: Any, initial_plan: Plan, outline: Outline) -> None:
        if outline.survival != (initial_plan.outcome == "survival"):
            # The draft was saved for a manifest with another outcome type, so its fields do not apply.
            initial_plan = build_default_plan(outline)
        choices = {
            "columns": [column.name for column in outline.columns],
            "numeric_columns": [column.name for column in outline.columns if column.numeric],
            "control_groups": list(outline.control_groups),
            "subtypes": list(outline.subtypes),
            "subtype_levels": list(
                dict.fromkeys(level for levels in outline.subtypes.values() for level in levels)
            ),
            "cohorts": sorted({level for levels in outline.cohorts.values() for level in levels}),
        }
        super().__init__(Plan, data, initial_plan, choices)
