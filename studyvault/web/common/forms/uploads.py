"""File upload forms and fields."""

from typing import Any

from django import forms

from studyvault.web.common.forms.base import Form


class MultipleFileInput(forms.FileInput):
    allow_multiple_selected = True


class MultipleFileField(forms.FileField):
    widget = MultipleFileInput

    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        return [forms.FileField.clean(self, file) for file in data or []]


class UploadForm(Form):
    file = forms.FileField(label="File", help_text="CSV, TSV, Excel or OpenDocument, plain or compressed.")
