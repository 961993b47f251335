"""Periodic tasks."""

from studyvault.apps.accounts.sessions import SessionStore


def clear_expired_sessions() -> None:
    SessionStore.clear_expired()
