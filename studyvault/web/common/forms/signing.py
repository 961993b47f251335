"""The signature form that ends every signing page."""

from typing import Any

from django import forms

from studyvault.apps.accounts.credentials import Credentials
from studyvault.apps.accounts.models import User
from studyvault.apps.accounts.selectors import has_second_factor
from studyvault.apps.studies.signatures import Signature, Statement
from studyvault.web.common.forms.base import Form


class SignatureForm(Form):
    digest = forms.CharField(widget=forms.HiddenInput)
    password = forms.CharField(
        label="Your password", strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"})
    )
    code = forms.CharField(
        label="Code from your authenticator app", widget=forms.TextInput({"autocomplete": "one-time-code"})
    )

    def __init__(self, data: Any, user: User, statement: Statement, **extra_fields: forms.Field) -> None:
        """`extra_fields` are shown before the password."""
        super().__init__(data, initial={"digest": statement.digest})
        self.statement = statement
        self.fields = extra_fields | self.fields
        if not has_second_factor(user):
            del self.fields["code"]

    @property
    def signature(self) -> Signature:
        data = self.cleaned_data
        return Signature(data["digest"], Credentials(data["password"], data.get("code", "")))

    def refresh_digest(self) -> None:
        """Replace the submitted digest with the current one, which the page shows again after a refusal."""
        if self.is_bound:
            self.data = {**dict(self.data.items()), "digest": self.statement.digest, "code": ""}
