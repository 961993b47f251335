"""A session engine that stores a hash of the cookie, so that a database dump contains no usable session key."""

import hashlib
from typing import Any

from django.contrib.sessions.backends import db
from django.utils import timezone


class SessionStore(db.SessionStore):
    def _get_session_from_db(self) -> Any:
        session = self.model.objects.filter(
            session_key=_hash_session_key(self.session_key), expire_date__gt=timezone.now()
        ).first()
        if session is None:
            self._session_key = None
        return session

    def exists(self, session_key: str | None) -> bool:
        return super().exists(_hash_session_key(session_key))

    def create_model_instance(self, data: dict[str, Any]) -> Any:
        session = super().create_model_instance(data)
        session.session_key = _hash_session_key(session.session_key)
        return session

    def delete(self, session_key: str | None = None) -> None:
        super().delete(_hash_session_key(session_key or self.session_key))


def _hash_session_key(session_key: str | None) -> str:
    return hashlib.sha256((session_key or "").encode()).hexdigest()[:40]
