"""The forms of the Restore page."""

from typing import Any

from django import forms

from studyvault.apps.recovery import selectors
from studyvault.apps.studies.models import Stage, Study
from studyvault.errors import Refusal
from studyvault.records.ledger import Receipt, parse_receipt
from studyvault.web.common.forms.base import Form
from studyvault.web.common.forms.fields import build_reason_field
from studyvault.web.common.forms.uploads import MultipleFileField

MAX_RECEIPT_BYTES = 1 << 20


class ReceiptsForm(Form):
    receipts = MultipleFileField(label="Receipts", help_text="The JSON files, as they were downloaded.")

    def clean_receipts(self) -> list[Receipt]:
        if not (files := self.cleaned_data["receipts"]):
            raise forms.ValidationError("Choose at least one file.")
        try:
            # A larger file is not read into memory, and is refused like any other that is not a receipt.
            return [
                parse_receipt(b"".join(file.chunks()) if file.size <= MAX_RECEIPT_BYTES else b"", file.name)
                for file in files
            ]
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from None


class AccountForm(Form):
    stage_reached = forms.TypedChoiceField(
        label="The furthest stage that the study reached",
        help_text="What that stage released to every team is recorded as their exposure.",
        coerce=lambda value: Stage(int(value)),
    )
    people = forms.MultipleChoiceField(
        label="Who saw more than that",
        help_text="Whoever unblinded, had an emergency unblinding, declared outside knowledge or, as statistician, "
        "opened an outcome. For someone who joined in the lost period, name their teammates. If in doubt, name them.",
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )
    reason = build_reason_field("What happened in the lost period, and how you know")

    def __init__(self, data: Any, study: Study, period: selectors.LostPeriod) -> None:
        super().__init__(data, initial={"people": sorted(period.evidence.people)})
        fields: dict[str, Any] = self.fields
        # No stage is preselected, since the least one is the answer that hides an exposure.
        fields["stage_reached"].choices = [
            ("", "Choose"),
            *((stage.value, stage.label) for stage in Stage if stage >= period.least_stage),
        ]
        fields["people"].choices = [
            (member.user_id, f"{member.label} ({member.team.name if member.team else member.role})")
            for member in selectors.list_nameable_members(study)
        ]
