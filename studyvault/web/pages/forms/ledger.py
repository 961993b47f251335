"""The ledger's filters."""

from typing import Any

from django import forms

from studyvault.apps.studies.models import Study
from studyvault.apps.studies.selectors import history
from studyvault.apps.studies.selectors.names import NameHistory
from studyvault.web.common.forms.base import Form


class LedgerFilterForm(Form):
    event = forms.ChoiceField(label="Event", required=False)
    actor = forms.ChoiceField(label="Person", required=False)
    before = forms.IntegerField(required=False, min_value=1, max_value=2**31 - 1)

    def __init__(self, data: Any, study: Study, chain: str) -> None:
        super().__init__(data)
        names, user_ids = (
            NameHistory(study),
            study.members.filter(user__isnull=False).values_list("user_id", flat=True),
        )
        user_names = {user_id: names.format_all_names(user_id) for user_id in user_ids}
        for name, labels in (("event", history.EVENT_TITLES.get(chain, {})), ("actor", user_names)):
            self.fields[name].choices = [("", "all"), *labels.items()]  # type: ignore[attr-defined]
