"""`pytest -p tests.support.consortium` runs the tests that touch a database or a site on PostgreSQL, Redis and S3."""

from contextlib import ExitStack

import pytest

from tests.support import services
from tests.support.service_marker import uses_services


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Start the servers before Django reads its settings. pytest-xdist workers share their parent's servers."""
    if not services.are_servers_running():
        stack = ExitStack()
        early_config.add_cleanup(stack.close)
        stack.enter_context(services.run_servers())


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    config.hook.pytest_deselected(items=[item for item in items if not uses_services(item)])
    items[:] = filter(uses_services, items)
