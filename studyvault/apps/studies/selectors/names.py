"""People's names as the ledger recorded them, so that a change of name rewrites no earlier entry."""

from collections import defaultdict
from datetime import datetime

from studyvault.apps.accounts.models import User
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.models import Study


class NameHistory:
    def __init__(self, study: Study) -> None:
        # By user ID, each name and the time from which it holds. The first also holds before its time.
        self._names: dict[str, list[tuple[datetime, str]]] = defaultdict(list)
        events = ("member.joined", "person.renamed")
        for entry in Entry.objects.filter(study_id=study.id, chain="public", event__in=events).order_by(
            "position"
        ):
            facts, names = entry.header.facts, self._names[entry.actor_id]
            if not names and "old_name" in facts:
                names.append((entry.time, facts["old_name"]))
            names.append((entry.time, facts["name"]))

    def get_name(self, user_id: str, time: datetime) -> str:
        names = self._names[user_id]
        if not names:
            # A site administrator, or a stranger who was refused.
            names.append((time, User.objects.get(id=user_id).name))
        return next((name for since, name in reversed(names) if since <= time), names[0][1])

    def format_all_names(self, user_id: str) -> str:
        """For a person who has joined, such as "Ada King (earlier Ada Byron)"."""
        latest, *earlier = dict.fromkeys(name for _, name in reversed(self._names[user_id]))
        return f"{latest} (earlier {', '.join(earlier)})" if earlier else latest
