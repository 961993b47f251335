"""The forms for uploading and locking predictions."""

from typing import Any

from django import forms

from studyvault.apps.accounts.models import User
from studyvault.apps.studies.signatures import Statement
from studyvault.web.common.forms.fields import build_text_field
from studyvault.web.common.forms.signing import SignatureForm
from studyvault.web.common.forms.uploads import MultipleFileField, UploadForm


class PredictionsForm(UploadForm):
    attachments = MultipleFileField(
        label="Attachments",
        required=False,
        help_text="Optional: protocols, code or model files. They are kept, never run.",
    )


class LockForm(SignatureForm):
    def __init__(self, data: Any, user: User, statement: Statement) -> None:
        question = forms.ChoiceField(
            label="Do you know the outcome of any specimen from outside this study?",
            help_text="Yes makes this lock, and your team's later ones, exploratory for good.",
            choices=[("no", "No"), ("yes", "Yes")],
            initial="no",
            required=False,
        )
        details = build_text_field("If yes, what do you know?", required=False)
        super().__init__(data, user, statement, knows_outcomes=question, outside_knowledge=details)

    def clean_outside_knowledge(self) -> str:
        details, knows_outcomes = (
            self.cleaned_data["outside_knowledge"],
            self.cleaned_data.get("knows_outcomes"),
        )
        if knows_outcomes == "yes" and not details:
            raise forms.ValidationError("You answered yes, so say what you know.")
        if knows_outcomes != "yes" and details:
            raise forms.ValidationError("You answered no. Leave this empty, or change the answer to yes.")
        return details
