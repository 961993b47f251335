"""Forms for proposals that release columns."""

from collections.abc import Collection, Sequence
from typing import Any

from django import forms

from studyvault.apps.studies.models import Team
from studyvault.protocol.sheets import BLIND_RELEASES_BY_STEP
from studyvault.records.manifest import Outline
from studyvault.web.common.forms.base import Form
from studyvault.web.common.forms.fields import build_reason_field, build_text_field


class StageForm(Form):
    """Asks for a reason for each of `absent_teams`, and which columns to withhold from `opened_step`."""

    def __init__(
        self, data: Any, absent_teams: Sequence[Team], outline: Outline, opened_step: int | None
    ) -> None:
        super().__init__(data)
        self._absent_teams = absent_teams
        for team in absent_teams:
            self.fields[team.id] = forms.CharField(
                label=f"{team.name} has not locked. Why is it absent?", max_length=2_000
            )
        _add_withheld_field(self, outline, BLIND_RELEASES_BY_STEP.get(opened_step or 0, ()))

    @property
    def absence_reasons(self) -> dict[str, str]:
        return {team.id: self.cleaned_data[team.id] for team in self._absent_teams}


class ManifestAmendmentForm(Form):
    reason = build_reason_field()

    def __init__(self, data: Any, outline: Outline) -> None:
        super().__init__(data)
        _add_withheld_field(self, outline, ("step1", "step2"))


def _add_withheld_field(form: Form, outline: Outline, release_classes: Collection[str]) -> None:
    """Add a `withheld` field that offers the columns of `release_classes`, if there are any."""
    if names := [column.name for column in outline.columns if column.release in release_classes]:
        form.fields["withheld"] = forms.MultipleChoiceField(
            label="Columns to withhold",
            help_text="A withheld column is kept from blind people for the rest of the study.",
            choices=[(name, name) for name in names],
            required=False,
            widget=forms.CheckboxSelectMultiple,
        )


class RejectionForm(Form):
    prefix = "rejection"
    reason = build_text_field(
        "Why you turn it down", "The proposer reads this and may be blind, so quote no outcome or result."
    )
