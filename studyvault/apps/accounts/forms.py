from django import forms
from django.core.exceptions import ValidationError
from django.http import QueryDict


def _build_password_field(label: str, help_text: str = "") -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return forms.CharField(label=label, help_text=help_text, strip=False, widget=widget)


class NameForm(forms.Form):
    name = forms.CharField(
        label="Full name",
        help_text="As it should appear on your signatures.",
        widget=forms.TextInput({"autocomplete": "name"}),
    )


class NewAccountForm(NameForm):
    email = forms.EmailField(label="Email", widget=forms.EmailInput({"autocomplete": "username"}))
    password = _build_password_field("Password", "At least 12 characters. You will also use it to sign.")
    again = _build_password_field("Password (again)")

    field_order = ["email", "name"]

    def __init__(self, data: QueryDict | None, *, email: str) -> None:
        super().__init__(data, initial={"email": email})
        self.fields["email"].disabled = bool(email)

    def clean_again(self) -> str:
        if self.cleaned_data["again"] != self.cleaned_data.get("password"):
            raise ValidationError("The two passwords differ.")
        return self.cleaned_data["again"]


class AdministratorForm(forms.Form):
    email = forms.EmailField(label="Their e-mail address")
    password = forms.CharField(
        label="Your password", strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"})
    )
    code = forms.CharField(
        label="Code from your authenticator app", widget=forms.TextInput({"autocomplete": "one-time-code"})
    )

    def __init__(self, data: QueryDict | None, *, needs_code: bool) -> None:
        super().__init__(data)
        if not needs_code:
            del self.fields["code"]
