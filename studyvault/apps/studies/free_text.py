"""Refuses free text that quotes a source ID, since such text reaches teams, reports and bundles."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel

from studyvault.apps.accounts.models import User
from studyvault.apps.studies import gate
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Study
from studyvault.errors import Refusal

# The arguments of actions, and the fields of their records, that hold free text, with their names in a message.
TEXT_LABELS = {
    "reason": "reason",
    "absent": "reason for absence",
    "text": "text",
    "name": "name",
    "title": "title",
    "size_basis": "basis of the sample size",
}


def refuse_source_ids(user: User, study: Study, arguments: Mapping[str, Any]) -> None:
    """Check the `arguments` of an action. The message quotes none of them, since it goes into the ledger."""
    texts = list(_iter_texts(arguments))
    finder = gate.load_source_id_finder(Viewer(user, study.id)) if texts else None
    for key, text in texts:
        if finder and (word_number := finder.find_word_number(text)):
            raise Refusal(
                f"Word {word_number} of the {TEXT_LABELS[key]} is a source ID. This text can reach teams and "
                "reports, which never get source IDs. Reword it without the ID.",
                code="source_id_in_text",
                argument=key,
                word_number=word_number,
            )


def _iter_texts(fields: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in fields.items():
        if isinstance(value, BaseModel):
            yield from _iter_texts(dict(value))
        elif key in TEXT_LABELS:
            texts = value.values() if isinstance(value, Mapping) else [value]
            yield from ((key, text) for text in texts if isinstance(text, str) and text)
