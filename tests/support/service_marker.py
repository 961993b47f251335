"""Decides which tests touch a database or a site, and so get the marker `uses_services`."""

import re
from functools import cache
from pathlib import Path

import pytest

SERVER_FIXTURES = {"db", "transactional_db", "live_server", "browser"}
# `studyvault demo` uses its own data directory, whatever the environment says.
DEMO_TEST_PATH = "tests/journeys/test_demo.py"


def uses_services(item: pytest.Function) -> bool:
    uses = (
        SERVER_FIXTURES & {*item.fixturenames}
        or item.get_closest_marker("django_db")
        or _runs_site(item.path)
    )
    return bool(uses) and not item.nodeid.startswith(DEMO_TEST_PATH)


@cache
def _runs_site(path: Path) -> bool:
    return bool(re.search(r"^from tests\.support\.(site|services) ", path.read_text(), re.M))
