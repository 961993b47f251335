"""Form fields that several pages share."""

from django import forms


def build_text_field(label: str, help_text: str = "", *, required: bool = True) -> forms.CharField:
    widget = forms.Textarea({"rows": 3})
    return forms.CharField(
        label=label, help_text=help_text, required=required, max_length=20_000, widget=widget
    )


def build_reason_field(label: str = "Reason", *, required: bool = True) -> forms.CharField:
    return build_text_field(label, "It appears in the full report, so quote no source ID.", required=required)
