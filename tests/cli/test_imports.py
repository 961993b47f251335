"""The help and the pages must start quickly, so they load none of the heavy libraries."""

import subprocess
import sys

import pytest

from tests.support.site import build_environment

SHOW_HELP = "from studyvault.cli import main; main(['--help'], standalone_mode=False)"
LOAD_PAGES = "import django; django.setup(); import studyvault.urls"
PRINT_MODULES = "; import sys; print(*sys.modules)"


@pytest.mark.parametrize(
    ("script", "expected_module", "forbidden_modules"),
    [
        (SHOW_HELP, "studyvault.cli.remote.proposals", {"numba", "sklearn", "django"}),
        (LOAD_PAGES, "ninja", {"numba", "sklearn"}),
    ],
    ids=["help", "pages"],
)
def test_heavy_libraries_are_not_loaded(script, expected_module, forbidden_modules, tmp_path):
    variables = build_environment(
        STUDYVAULT_DATA_DIR=str(tmp_path), DJANGO_SETTINGS_MODULE="studyvault.settings"
    )
    command = [sys.executable, "-c", script + PRINT_MODULES]
    process = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    loaded_modules = set(process.stdout.splitlines()[-1].split())
    assert expected_module in loaded_modules
    assert not loaded_modules & forbidden_modules
