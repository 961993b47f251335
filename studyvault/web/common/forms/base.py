"""The base class of every form."""

import hashlib
from typing import Any

from django import forms

# The hidden field, written by the `csrf_token` tag, with the digests of the initial values that a page showed.
INITIAL_DIGESTS_FIELD = "initial-digests"


class Form(forms.Form):
    """A form that refuses to overwrite a value that has changed since its page was rendered."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs["label_suffix"] = ""
        super().__init__(*args, **kwargs)

    def compute_initial_digests(self) -> dict[str, str]:
        """Return a digest of each visible field's initial value, by HTML name."""
        return {
            field.html_name: hashlib.sha256(_format_initial_value(field).encode()).hexdigest()[:12]
            for field in self.visible_fields()
        }

    def full_clean(self) -> None:
        super().full_clean()
        displayed_pairs = set(self.data.get(INITIAL_DIGESTS_FIELD, "").split())
        displayed_names = {pair.rpartition("=")[0] for pair in displayed_pairs}
        current_digests = self.compute_initial_digests() if displayed_pairs else {}
        for field in self:
            name = field.html_name
            is_stale = (
                name in displayed_names
                and name in current_digests
                and f"{name}={current_digests[name]}" not in displayed_pairs
            )
            if is_stale and field.name in self.changed_data:
                self.add_error(
                    field.name,
                    f"This was changed after you opened the page, and is now: {_format_initial_value(field) or 'empty'}. "
                    "Nothing was saved. Enter what it should be, and send the form again.",
                )


def _format_initial_value(field: forms.BoundField) -> str:
    value = field.field.prepare_value(field.initial)
    if isinstance(value, bool):
        return "yes" if value else "no"
    items = value if isinstance(value, list | tuple) else str("" if value is None else value).splitlines()
    return ", ".join(map(str, items))
