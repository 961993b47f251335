"""Forms for mapping a manifest's columns."""

from collections.abc import Iterator
from typing import Any, get_args

from django import forms

from studyvault.protocol.manifest import ROLE_NAMES
from studyvault.records.drafts import DraftReport, MappedColumn, Mapping
from studyvault.records.manifest import TimeUnit
from studyvault.web.common.forms.base import Form
from studyvault.web.common.presenters import RELEASE_LABELS

ROLE_CHOICES = [("", "not used"), *ROLE_NAMES.items()]
RELEASE_CHOICES = list(RELEASE_LABELS.items())
# These fields hold lists of outcome values, separated by semicolons.
_OUTCOME_VALUE_FIELDS = ("case", "control", "other", "competing")


class MappingForm(Form):
    source_id = forms.ChoiceField(label="Source ID", help_text="Names each specimen. It is never released.")
    subject = forms.ChoiceField(
        label="Subject", required=False, help_text="Needed if anyone gave more than one specimen."
    )
    outcome = forms.ChoiceField(label="Outcome", help_text="In a survival study, the column of the event.")
    case = forms.CharField(
        label="Value that means case", help_text="Or that means the event. Separate several with semicolons."
    )
    control = forms.CharField(
        label="Value that means control",
        required=False,
        help_text="Or that means censored. Not needed if the column has just two values.",
    )
    other = forms.CharField(label="Values to report apart", required=False, help_text="Benign disease, say.")
    competing = forms.CharField(
        label="Values that mean a competing event",
        required=False,
        help_text="For a survival study: death from another cause, say.",
    )
    time = forms.ChoiceField(
        label="Follow-up time",
        required=False,
        help_text="For a survival study: the time to the event or to censoring.",
    )
    time_unit = forms.ChoiceField(
        label="Unit of time",
        required=False,
        choices=[("", "—"), *((unit, unit) for unit in get_args(TimeUnit))],
    )

    def __init__(self, data: Any, report: DraftReport, initial_mapping: Mapping | None) -> None:
        initial: dict[str, Any] = {}
        if initial_mapping:
            initial = initial_mapping.model_dump()
            initial |= {name: "; ".join(initial[name]) for name in _OUTCOME_VALUE_FIELDS}
        super().__init__(data, initial=initial)
        self._report = report
        self._column_names = [name for name in report.columns if name]
        column_choices = [("", "—"), *((name, name) for name in self._column_names)]
        for name in ("source_id", "subject", "outcome", "time"):
            self.fields[name].choices = column_choices  # type: ignore[attr-defined]
        mapped_columns = (
            {column.name: column for column in initial_mapping.columns} if initial_mapping else {}
        )
        for index, name in enumerate(self._column_names):
            column = mapped_columns.get(name)
            for prefix, choices, value in (
                ("use", ROLE_CHOICES, column and column.role),
                ("release", RELEASE_CHOICES, column.release if column else "never"),
            ):
                widget = forms.Select({"aria-label": f"{prefix.capitalize()} of {name}"})
                self.fields[f"{prefix}_{index}"] = forms.ChoiceField(
                    choices=choices, initial=value, required=False, widget=widget
                )

    @property
    def main_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.declared_fields]

    @property
    def column_rows(self) -> Iterator[tuple[str, str, forms.BoundField, forms.BoundField]]:
        """Each column's name, example values, role field and release class field."""
        for index, name in enumerate(self._column_names):
            file_index = self._report.columns.index(name)
            first_values = [row[file_index] for row in self._report.rows[:3]]
            examples = self._report.values.get(name) or [*first_values, "…"]
            yield name, ", ".join(examples), self[f"use_{index}"], self[f"release_{index}"]

    @property
    def mapping(self) -> Mapping:
        data = self.cleaned_data
        outcome_values = {
            name: list(filter(None, map(str.strip, data[name].split(";")))) for name in _OUTCOME_VALUE_FIELDS
        }
        columns = []
        for index, name in enumerate(self._column_names):
            role, release = data[f"use_{index}"], data[f"release_{index}"] or "never"
            # A column that has a release class but no role is taken as a covariate.
            if role or release != "never":
                columns.append(MappedColumn(name=name, role=role or "covariate", release=release))
        return Mapping(
            source_id=data["source_id"],
            subject=data["subject"] or None,
            outcome=data["outcome"],
            time=data["time"] or None,
            time_unit=data["time_unit"] or None,
            columns=columns,
            **outcome_values,
        )

    def clean_case(self) -> str:
        if not self.cleaned_data["case"].strip("; "):
            raise forms.ValidationError("Name the value that means case.")
        return self.cleaned_data["case"]

    def clean_time_unit(self) -> str:
        if bool(self.cleaned_data.get("time")) != bool(self.cleaned_data["time_unit"]):
            raise forms.ValidationError("A survival study needs both the follow-up time and its unit.")
        return self.cleaned_data["time_unit"]
