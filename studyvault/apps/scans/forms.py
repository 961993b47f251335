"""The form that selects the measurements to scan."""

from typing import Any

from django import forms

from studyvault.apps.measurements.selectors import MeasurementSet
from studyvault.web.common.forms.base import Form


class MeasurementSetForm(Form):
    def __init__(self, data: Any, measurement_sets: list[MeasurementSet]) -> None:
        super().__init__(data)
        choices = [(measurement_set.id, measurement_set.title) for measurement_set in measurement_sets]
        self.fields["set"] = forms.ChoiceField(label="Measurements", choices=choices)
