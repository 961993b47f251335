"""From a fitted model to a receipt, with the R package's vignette and with a scikit-learn pipeline."""

import getpass
import io
import json
import math
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from studyvault.apps.studies.models import Stage
from studyvault.apps.tokens.selectors import list_valid_tokens
from studyvault.client import Client, lock_package, package_model
from studyvault.demo import PASSWORD
from studyvault.records.ledger import parse_receipt
from studyvault.tables import write_csv
from tests.support.api import create_api_client
from tests.support.measurements import share_measurements
from tests.support.packages import requires_bubblewrap
from tests.support.r_client import (
    R_PACKAGE,
    create_application,
    require_r_packages,
    run_r_command,
    run_r_script,
)
from tests.support.world import World

MARKERS = ["HE4", "CA19-9"]


def get_primary_outcomes(world, team):
    """Return whether each code is a case, for the validation part's general controls and cases within a year."""
    release, tubes = world.read_release(world.get_investigator(team)), world.get_source_ids(team)
    parts = zip(release.text("code"), release.text("part"), strict=True)
    rows = {code: world.rows[tubes[code]] for code, part in parts if part == "validation"}
    return {
        code: row["status"] == "malignant"
        for code, row in rows.items()
        if (row["days"] <= 365 if row["days"] else row["group"] == "general")
    }


def lock_pipeline(world, application, directory):
    """Lock a pipeline as Cy, and return its scores by code."""
    api = create_api_client(world.get_investigator(world.study.teams.get(name="Gamma")), world.study)
    client = Client("http://127.0.0.1", api.secret, world.study.id, httpx.WSGITransport(application))
    (measurement_set,) = client.items("measurements")
    table = pd.read_csv(io.BytesIO(api.get(f"measurements/{measurement_set['id']}/table.csv").getvalue()))
    release = pd.read_csv(io.BytesIO(api.get(f"files/{client.items('releases')[-1]['file']}").getvalue()))
    training = table.merge(release[release["part"] == "training"], on="code")
    pipeline = make_pipeline(StandardScaler(), LogisticRegression()).fit(
        training[MARKERS], training["outcome"]
    )

    package = package_model(pipeline, training, directory / "pipeline.zip")
    lock_package(
        client, package, table, name="Pipeline", description="Scaled.", receipt=directory / "cy.json"
    )
    return dict(zip(table["code"], pipeline.predict_proba(table[MARKERS])[:, 0], strict=True))


@pytest.mark.long
@requires_bubblewrap
def test_models_are_locked_and_scored_as_computed_directly(db, tmp_path, settings, monkeypatch):
    require_r_packages("httr2", "jsonlite", "knitr", "zip")
    run_r_command(
        tmp_path, "INSTALL", "--no-byte-compile", "--no-docs", "--no-test-load", "-l", ".", R_PACKAGE
    )
    settings.PACKAGE_RUNTIMES_FILE = tmp_path / "runtimes.toml"
    settings.PACKAGE_RUNTIMES_FILE.touch()
    monkeypatch.setattr(getpass, "getpass", lambda prompt: PASSWORD)
    world = World.build()
    world.add_team("Gamma", "Cy")
    rng = np.random.default_rng(1)
    rows = [[tube, math.exp(row["m"]), math.exp(rng.normal())] for tube, row in world.rows.items()]
    world.advance_to(Stage.STEP2_OPEN, step1=False)
    share_measurements(world, write_csv(["tube", *MARKERS], rows))
    outcomes = {team.name: get_primary_outcomes(world, team) for team in world.study.teams.all()}

    with create_application({"/advance": lambda: world.advance_to(Stage.STEP3)}) as application:
        pipeline_scores = lock_pipeline(world, application, tmp_path)
        log = run_r_script(
            application,
            tmp_path,
            [Path(__file__).with_name("r_client.R"), R_PACKAGE / "vignettes" / "studyvault.Rmd"],
            f"{PASSWORD}\n" * 5,
            R_LIBS=str(tmp_path),
            STUDYVAULT_EMAIL=world.ada.email,
            STUDYVAULT_TOKEN=create_api_client(world.bea, world.study).secret,
        )

    assert "There is no unlock" in log and not list(list_valid_tokens(world.ada))
    for name, team in {"ada": "Alpha", "bea-2": "Beta", "cy": "Gamma"}.items():
        receipt = parse_receipt((tmp_path / f"{name}.json").read_bytes(), name)
        assert (
            receipt.is_genuine() and receipt == world.study.locks.get(team__name=team, step=2).entry.receipt
        )

    output = json.loads((tmp_path / "output.json").read_text())
    aucs = pd.DataFrame(output["results"]).query("analysis == 'primary' and measure == 'auc' and step == 2")
    specimens = pd.DataFrame(output["specimens"]).query("primary == 1")
    for team_name, scores in {"Alpha": output["scores"], "Gamma": pipeline_scores}.items():
        is_case = list(outcomes[team_name].values())
        expected_scores = [scores[code] for code in outcomes[team_name]]
        (auc,) = aucs[aucs["team"] == team_name].itertuples()
        assert auc.estimate == pytest.approx(roc_auc_score(is_case, expected_scores), abs=1e-12)
        assert (auc.cases, auc.controls) == (is_case.count(True), is_case.count(False))
    expected_scores = sorted(output["scores"][code] for code in outcomes["Alpha"])
    assert sorted(specimens["score: Alpha, Step 2: Two markers"]) == pytest.approx(expected_scores, abs=1e-12)
