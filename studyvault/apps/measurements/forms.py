"""The forms that upload and share measurements."""

from collections.abc import Sequence
from typing import Any

from django import forms

from studyvault.apps.measurements.selectors import MeasurementSet
from studyvault.web.common.forms.base import Form
from studyvault.web.common.forms.records import ListField


class UploadFilesForm(Form):
    file = forms.FileField(
        label="File",
        help_text="A table, an assay's export, or a zip or tar of text, mzML, mzXML or Bruker spectra.",
    )
    sheet = forms.FileField(
        label="Samples sheet",
        required=False,
        help_text="Optional: a table of IDs with any of file name, batch and run order.",
    )


class SharingForm(Form):
    withheld = ListField(str, [])
    withhold_limits = forms.BooleanField(
        label="Withhold the detection limits",
        required=False,
        help_text="Teams get “< LOD” in place of “<5”. Limits that follow the outcome are withheld in any case.",
    )

    def __init__(self, data: Any, shared_sets: Sequence[MeasurementSet]) -> None:
        super().__init__(data)
        if shared_sets:
            self.fields["replaces"] = forms.ChoiceField(
                label="Set that it replaces",
                choices=[
                    ("", "None"),
                    *((item.id, f"{item.label.title}: {item.label.shape}") for item in shared_sets),
                ],
                required=False,
                help_text="That set is retired when this one is shared.",
            )
        self.fields["withheld"].label = "Features to withhold"
        self.fields["withheld"].help_text = "Such as those that the leak check stopped."
