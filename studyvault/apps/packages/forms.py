"""The forms for uploading a package, and for entering an earlier model again."""

from collections.abc import Sequence
from typing import Any

from django import forms

from studyvault.apps.packages.selectors import EarlierLock
from studyvault.web.common.forms.uploads import UploadForm


class PackageForm(UploadForm):
    package = forms.FileField(label="Model package", help_text="A ZIP file with model.toml and the script.")


class ReentryForm(UploadForm):
    def __init__(self, data: Any, files: Any, locks: Sequence[EarlierLock]) -> None:
        super().__init__(data, files)
        self.fields["lock"] = forms.ChoiceField(
            label="Earlier lock", choices=[(lock.id, lock.title) for lock in locks]
        )
