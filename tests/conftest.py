import gc

import pytest

from tests.support.browser import launch_chromium
from tests.support.commands import run_command  # noqa: F401
from tests.support.mail import smtp_server  # noqa: F401
from tests.support.service_marker import uses_services
from tests.support.snapshots import SnapshotWorld

SLOW_DIRECTORIES = ("tests/blinding/", "tests/journeys/")


def pytest_make_parametrize_id(val, argname):
    """An archive's bytes hold the time, and parallel workers must give a test the same name."""
    return argname if isinstance(val, bytes) else None


def pytest_itemcollected(item):
    if uses_services(item):
        item.add_marker("uses_services")


def pytest_collection_modifyitems(items):
    """The slowest come first, so that no worker is left alone with one at the end."""
    items.sort(
        key=lambda item: not (item.get_closest_marker("long") or item.nodeid.startswith(SLOW_DIRECTORIES))
    )


def pytest_collection_finish():
    """Otherwise each full collection walks every library that the tests have loaded."""
    gc.freeze()


@pytest.fixture
def world(db):
    """A small simulated study in set-up, with its manifest, two teams and three investigators."""
    return SnapshotWorld.load()


@pytest.fixture
def browser():
    with launch_chromium() as chromium:
        yield chromium
