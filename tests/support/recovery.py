"""Loses part of a `World`'s history, as a restore from a backup does, and accounts for it."""

from contextlib import contextmanager

from django.apps import apps
from django.db import transaction
from django.utils import timezone

from studyvault.apps.ledger.formatting import format_timestamp
from studyvault.apps.recovery.actions.accounts import propose_account
from studyvault.apps.recovery.actions.restores import record_restore
from tests.support.transactions import roll_back_on_exit


@contextmanager
def lose_history(world):
    """Roll back the block's writes, and record a restore."""
    backup_time = format_timestamp(timezone.now())
    with roll_back_on_exit():
        yield
    with transaction.atomic():
        record_restore(apps, backup_time)
    world.study.refresh_from_db()


def sign_account(world, stage_reached, *people):
    world.approve_proposal(
        propose_account(
            **world.get_action_kwargs(world.coordinator),
            stage_reached=stage_reached,
            people=[person.id for person in people],
            reason="The disk failed.",
        )
    )
