"""The workbench commands, through the API, up to a lock that the verifier reproduces."""

import io
import json

import pytest

from studyvault.apps.studies.models import Stage
from studyvault.verify.verifier import verify_bundle
from tests.support.bundles import export_bundle
from tests.support.workbench import lock_draft

QUICK_OPTIONS = "--folds 3 --repeats 1 --resamples 0"


@pytest.mark.long
def test_from_a_run_to_a_verified_lock(study, run_command, tmp_path):
    def run_workbench(line, status=0):
        return run_command(study.ada, f"workbench {line}", status)

    assert "Covariates: age, smoker" in run_workbench("sources")
    first = run_workbench(f"run First {QUICK_OPTIONS} --covariate age --json")
    second = run_workbench(
        f"run Second {QUICK_OPTIONS} --target-specificity 0.98 --model forest --trees 10 --json"
    )
    assert [response["recipe"]["target_specificity"] for response in (first, second)] == [0.9, 0.98]
    assert "have no m/z" in run_workbench(f"run Third {QUICK_OPTIONS} --min-mz 5", 2)
    ids = [response["run"]["id"] for response in (first, second)]
    assert "no model" in run_workbench("runs") and "Random forest" in run_workbench(f"show {ids[0]} {ids[1]}")
    assert "already ended" in run_workbench(f"cancel {ids[0]}", 2)
    [saved] = run_workbench(f"model {ids[0]} --json")["files"]
    assert json.loads((tmp_path / saved).read_text())["covariates"][0]["name"] == "age"

    lock_draft(study, study.ada, study.study.drafts.get(id=run_workbench(f"draft {ids[0]} --json")["id"]))
    study.advance_to(Stage.STEP2_CLOSED)
    report = verify_bundle(io.BytesIO(export_bundle(study, study.statistician)))
    # The other team's lock has a formula.
    assert report.sound and any(
        "frozen models give" in finding.text and "(2 run)" in finding.text for finding in report.findings
    )
