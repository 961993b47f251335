"""Transaction control inside a test's own transaction."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from django.db import transaction
from django.test import TestCase


@contextmanager
def roll_back_on_exit() -> Iterator[None]:
    """Roll back the block's writes. Code inside it behaves as if no transaction were open."""
    block = transaction.atomic()
    block._from_testcase = True
    with block:
        yield
        transaction.set_rollback(True)


def run_commit_callbacks() -> AbstractContextManager[object]:
    """Run `on_commit` callbacks, such as sending e-mail, when the block exits."""
    return TestCase.captureOnCommitCallbacks(execute=True)
