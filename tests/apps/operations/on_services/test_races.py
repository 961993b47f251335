import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.services import PORTS_VARIABLE
from tests.support.site import KEY_FILE_ENVIRONMENT, build_environment, run_studyvault

RACES_SCRIPT = (
    "import sys, django; django.setup(); from tests.apps.operations.races import main; main(sys.argv[1])"
)


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_races_have_one_winner_and_a_backup_made_among_them_restores_on_postgresql(tmp_path, database):
    variables = build_environment(DJANGO_SETTINGS_MODULE="tests.settings")
    if database == "sqlite":
        del variables[PORTS_VARIABLE]
    command = [sys.executable, "-c", RACES_SCRIPT, tmp_path / "backup.zip"]
    process = subprocess.run(
        command, env=variables, cwd=Path(__file__).parents[4], capture_output=True, text=True, timeout=600
    )
    assert (process.returncode, process.stderr) == (0, ""), process.stderr
    for arguments in (["restore", tmp_path / "backup.zip", "--keys", tmp_path / "keys"], ["check-site"]):
        process = run_studyvault(tmp_path / "moved", *arguments, **KEY_FILE_ENVIRONMENT)
        assert process.returncode == 0, process.stderr
