import json

import numpy as np
import pytest
from click.testing import CliRunner

from studyvault.cli import main
from tests.support.serial import score_by_definition, simulate_serial_rows
from tests.support.world import write_manifest_csv

OUTCOME = "--outcome status --case malignant"
HISTORIES = "--subject person --draw-time clock"


@pytest.fixture
def run_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "draws.csv").write_bytes(write_manifest_csv(simulate_serial_rows()))
    return lambda command: CliRunner().invoke(main, command.split(), catch_exceptions=False)


def test_evaluate_sets_the_rule_beside_a_single_threshold(run_command):
    command = f"evaluate draws.csv {OUTCOME} --peb CA125 --days days --resamples 200"
    serial = json.loads(run_command(f"{command} {HISTORIES} --json").stdout)["markers"]["PEB of CA125"][
        "serial"
    ]
    rows = simulate_serial_rows().values()
    controls = sorted(row["CA125"] for row in rows if row["days"] is None)
    assert serial["cut"] == controls[-1 - len(controls) // 50]
    assert serial["threshold"]["subject_sensitivity"]["k"] == sum(
        row["days"] == 100 and row["CA125"] > serial["cut"] for row in rows
    )
    assert serial["sensitivity_gain"]["low"] > 0
    assert "--peb needs --subject and --draw-time" in run_command(command).stderr


def test_a_fitted_rule_is_frozen_and_applied(run_command, tmp_path):
    result = run_command(
        f"fit draws.csv {OUTCOME} --id tube {HISTORIES} --model peb --exclude days --exclude m --out rule.json"
    )
    assert "Parametric empirical Bayes on CA125" in result.stdout, result.output
    rule, rows = json.loads((tmp_path / "rule.json").read_text())["peb"], simulate_serial_rows().values()
    scores = json.loads(run_command(f"predict rule.json draws.csv --id tube {HISTORIES} --json").stdout)[
        "scores"
    ]
    expected = score_by_definition(
        [np.log(row["CA125"]) for row in rows if row["person"] == "WHO-0000"], *rule.values()
    )
    assert scores["values"][: len(expected)] == pytest.approx(expected)
    assert run_command("predict rule.json draws.csv --id tube").exit_code == 2
