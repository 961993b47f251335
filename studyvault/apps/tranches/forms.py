"""The form that proposes a look."""

from collections.abc import Sequence
from typing import Any

from django import forms

from studyvault.apps.studies.models import Team
from studyvault.web.common.forms.base import Form


class LookForm(Form):
    """`cleaned_data` maps the ID of each of `absent_teams` to a reason."""

    def __init__(self, data: Any, absent_teams: Sequence[Team]) -> None:
        super().__init__(data)
        for team in absent_teams:
            label = f"{team.name} has not locked this tranche, and will stop. Why is it absent?"
            self.fields[team.id] = forms.CharField(label=label, max_length=2_000)
