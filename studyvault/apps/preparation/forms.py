"""The forms of a sample's design, a layout and a shipment."""

from collections.abc import Sequence
from itertools import count
from typing import Any

from django import forms
from pydantic import BaseModel, ValidationError

from studyvault.apps.preparation.documents.samples import (
    YEAR,
    CohortColumns,
    ControlSource,
    Eligibility,
    Matching,
    SampleDesign,
)
from studyvault.apps.studies.models import Team
from studyvault.web.common.forms.base import Form
from studyvault.web.common.forms.records import RecordForm

EXTRA_ROWS = 3
# The name of the button that adds rows to the design, and draws nothing.
ADD_ROWS = "add_rows"


def _add_blank_choices(form: forms.Form) -> None:
    """Start each select on a blank option, so that the first column is not submitted by accident."""
    for field in form.fields.values():
        if type(field) is forms.ChoiceField and field.initial is None:
            field.choices = list(dict([("", "—"), *field.choices]).items())  # type: ignore[misc]


class RecordFormSet:
    """One form a record, shown as the rows of a table. A row in which nothing was entered is ignored."""

    def __init__(
        self,
        record_type: type[BaseModel],
        name: str,
        data: Any,
        initial: Sequence[BaseModel],
        columns: list[str],
    ) -> None:
        self.forms: list[RecordForm[Any]] = []
        row_count = len(initial) + EXTRA_ROWS
        if data is not None:
            submitted_count = next(row for row in count() if f"{name}-{row}-column" not in data)
            row_count = max(row_count, submitted_count + EXTRA_ROWS * (ADD_ROWS in data))
        for row in range(row_count):
            prefix = f"{name}-{row}"
            has_input = data is not None and any(
                data.get(f"{prefix}-{field_name}")
                for field_name in record_type.model_fields
                if field_name != "test"
            )
            initial_record = initial[row] if row < len(initial) and data is None else None
            form = RecordForm(
                record_type, data if has_input else None, initial_record, {"columns": columns}, prefix
            )
            form.use_required_attribute = False
            form.order_fields(["name", "ratio"])
            _add_blank_choices(form)
            for field in form.fields.values():
                field.widget.attrs["aria-label"] = f"{name.capitalize()} {row + 1}: {field.label}"
            self.forms.append(form)

    def get_records(self) -> list[Any] | None:
        """Return the records, or None if any row is invalid."""
        are_valid = [form.is_valid() for form in self.forms if form.is_bound]
        return [form.record for form in self.forms if form.is_bound] if all(are_valid) else None


class DesignForm:
    def __init__(self, data: Any, initial: SampleDesign | None, columns: list[str]) -> None:
        self.main = RecordForm(CohortColumns, data, initial, {"columns": columns})
        _add_blank_choices(self.main)
        rule_columns = list(dict.fromkeys([*columns, YEAR]))
        default_groups = [ControlSource(name="general population", ratio=4)]
        self.rules = RecordFormSet(Eligibility, "rule", data, initial.rules if initial else [], rule_columns)
        self.groups = RecordFormSet(
            ControlSource, "group", data, initial.groups if initial else default_groups, rule_columns
        )
        self.match = RecordFormSet(Matching, "match", data, initial.match if initial else [], rule_columns)

    def get_design(self) -> SampleDesign | None:
        """Return the design, or None unless the form is bound and valid, and was not sent to add rows."""
        if ADD_ROWS in self.main.data:
            return None
        lists = {name: getattr(self, name).get_records() for name in ("rules", "groups", "match")}
        if not self.main.is_valid() or None in lists.values():
            return None
        try:
            return SampleDesign(**self.main.record.model_dump(), **lists)
        except ValidationError:
            self.main.add_error(None, "Give 1 to 12 control groups.")
            return None


class TeamsForm(Form):
    teams = forms.MultipleChoiceField(label="Teams", widget=forms.CheckboxSelectMultiple)
    labels = forms.FileField(
        label="Labels that the tubes already carry",
        required=False,
        help_text="Optional, for one team: a table with the columns source_id and label. List a specimen twice "
        "for a duplicate, and write “pooled control” as the source ID of a pool's tube.",
    )

    def __init__(self, data: Any, files: Any, teams: Sequence[Team]) -> None:
        super().__init__(data, files, initial={"teams": [team.id for team in teams]})
        self.fields["teams"].choices = [(team.id, team.name) for team in teams]  # type: ignore[attr-defined]


class CodesField(forms.CharField):
    def __init__(self, label: str) -> None:
        super().__init__(
            label=label, required=False, widget=forms.Textarea({"rows": 3, "placeholder": "One code a line"})
        )

    def clean(self, value: Any) -> list[str]:
        return [line.strip() for line in super().clean(value).splitlines() if line.strip()]


class ArrivalsForm(Form):
    missing = CodesField("Did not arrive")
    failed = CodesField("Arrived, but unusable or failed")
