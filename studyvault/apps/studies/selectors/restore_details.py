"""The ledger entries of a restore, in words. Every member may read them."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.models import Stage, Study
from studyvault.apps.studies.restores import WAITING_MESSAGE, is_waiting, list_unaccounted_studies
from studyvault.records import restores
from studyvault.verify import lost_period

_EXTENT_SENTENCES = {
    "training": "Every investigator knows the training part's outcomes, so no later Step 1 lock is blind.",
    "lost": "Every investigator may have seen outcomes or results, so no later lock is blind.",
}


def get_restore_warning(study: Study) -> str:
    """Return "" unless `study` or a linked study lacks an account."""
    if not (unaccounted := list_unaccounted_studies(study.family)):
        return ""
    if is_waiting(study):
        return f"{WAITING_MESSAGE} Without it no later lock counts as blind."
    subject = "this study" if study in unaccounted else "a linked study"
    return (
        f"The site was restored from a backup, and the staff of {subject} have signed no account of the period "
        "that was lost. Until they do, no new lock or plan on these subjects counts as blind."
    )


def describe_restore_entry(study: Study, entry: Entry) -> str:
    """Return "" unless `entry` is a move, a restore, a receipt that was handed in, or an account."""
    facts = entry.header.facts
    match entry.event:
        case restores.MOVE_EVENT:
            return "The site was stopped for a planned move."
        case restores.RESTORED_EVENT if facts["move_secret"]:
            return "The site was moved, and nothing was lost."
        case restores.RESTORED_EVENT:
            return (
                f"The site was restored from a backup of {format_entry_time(facts['backup_time'])}. "
                f"Whatever happened between then and {format_entry_time(entry.header.time)} was lost."
            )
        case restores.RECEIPT_EVENT:
            return f"A receipt shows that public entry {facts['receipt']['position']} was lost."
        case restores.ACCOUNT_EVENT:
            return describe_account(study, facts)
    return ""


def describe_account(study: Study, facts: Mapping[str, Any]) -> str:
    members = study.members.filter(user__in=facts["people"]).select_related("user")
    names = ", ".join(sorted({member.label for member in members}))
    sentences = [f"In the lost period the study went as far as “{Stage(facts['stage_reached']).label}”."]
    if extent := lost_period.get_investigator_extent(facts):
        sentences.append(_EXTENT_SENTENCES[extent])
    if lost_period.exposes_statisticians(facts):
        sentences.append("The statistician saw outcomes or results, so no later plan is confirmatory.")
    sentences.append(
        f"Named as having seen outcomes or results: {names}. No later lock or plan that they share in is blind."
        if names
        else "Nobody is named as having seen anything more."
    )
    return " ".join(sentences)


def format_entry_time(timestamp: str) -> str:
    return f"{datetime.fromisoformat(timestamp):%Y-%m-%d %H:%M} UTC"
