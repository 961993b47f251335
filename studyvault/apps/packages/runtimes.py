"""The site's runtimes, which a worker gets only after the sandbox has passed its self-test in that process."""

from functools import cache

from django.conf import settings

from studyvault.apps.studies.permissions import require_packages_enabled
from studyvault.packages.runtimes import Runtimes, load_runtimes
from studyvault.packages.self_test import run_self_test


def load_site_runtimes() -> Runtimes:
    require_packages_enabled()
    assert settings.PACKAGE_RUNTIMES_FILE is not None
    runtimes = load_runtimes(settings.PACKAGE_RUNTIMES_FILE)
    _run_self_test_once(runtimes.model_dump_json())
    return runtimes


@cache
def _run_self_test_once(runtimes_json: str) -> None:
    """A failure raises, so only a pass is cached."""
    protected_paths = (settings.DATA_DIR, settings.KEY_DIR, settings.SEALED_DIR)
    run_self_test(Runtimes.model_validate_json(runtimes_json), protected_paths)
