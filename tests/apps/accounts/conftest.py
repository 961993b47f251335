import time

import pytest

from tests.apps.accounts.helpers import create_user


@pytest.fixture(autouse=True)
def _configure_site(settings):
    settings.ROOT_URLCONF = "tests.apps.accounts.urls"
    settings.REQUIRE_TOTP = True


@pytest.fixture
def ada(db):
    return create_user()


@pytest.fixture
def advance_clock(monkeypatch):
    """A function that advances `time.time` by `minutes`."""

    def advance(minutes):
        get_previous_time = time.time
        monkeypatch.setattr(time, "time", lambda: get_previous_time() + minutes * 60)

    return advance
