"""Forms outside any one study: creating a study, and creating a token."""

from typing import Any

from django import forms

from studyvault.apps.accounts.credentials import Credentials
from studyvault.apps.accounts.models import User
from studyvault.apps.accounts.selectors import has_second_factor
from studyvault.apps.studies.models import Study
from studyvault.apps.studies.selectors.corrections import list_studies
from studyvault.apps.tokens.actions import DEFAULT_LIFETIME_DAYS, MAX_LIFETIME_DAYS
from studyvault.apps.tokens.selectors import list_token_scopes
from studyvault.web.common.forms.base import Form
from studyvault.web.common.forms.signing import SignatureForm


class StudyChoiceField(forms.ModelChoiceField):
    def label_from_instance(self, obj: Study) -> str:
        return obj.name


class StudyForm(Form):
    name = forms.CharField(label="Study's name", max_length=200)
    coordinator = forms.EmailField(
        label="Coordinator's e-mail address", help_text="Holds the outcomes, and proposes each release."
    )
    statistician = forms.EmailField(
        label="Statistician's e-mail address", help_text="Writes the plan, and countersigns."
    )
    earlier = StudyChoiceField(
        list_studies(),
        label="Earlier study of the same subjects",
        required=False,
        help_text="Whoever saw outcomes there counts as having seen them here.",
    )


class TokenForm(Form):
    """`scopes` maps each choice of `scope` to its membership, or to None for site administration."""

    label = forms.CharField(label="What it is for", max_length=80)
    scope = forms.ChoiceField(label="Study")
    days = forms.IntegerField(
        label="Days that it lasts", min_value=1, max_value=MAX_LIFETIME_DAYS, initial=DEFAULT_LIFETIME_DAYS
    )
    password = SignatureForm.base_fields["password"]
    code = SignatureForm.base_fields["code"]

    def __init__(self, data: Any, user: User) -> None:
        super().__init__(data)
        self.scopes = {member.study_id if member else "site": member for member in list_token_scopes(user)}
        self.fields["scope"].choices = [  # type: ignore[attr-defined]
            (key, member.study.name if member else "The site's administration")
            for key, member in self.scopes.items()
        ]
        if not has_second_factor(user):
            del self.fields["code"]

    @property
    def credentials(self) -> Credentials:
        return Credentials(self.cleaned_data["password"], self.cleaned_data.get("code", ""))
