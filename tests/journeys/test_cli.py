"""The Soochow study again, through the command line alone, against the real server and worker with default settings."""

import json
import os
import re
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from studyvault.demo import PASSWORD
from tests.support.cli_user import CliUser
from tests.support.csv_files import parse_csv_rows
from tests.support.shared import get_shared_path
from tests.support.site import run_site
from tests.support.soochow import (
    ROMA_FORMULA,
    assert_step_1_matches_reference,
    build_prediction_row,
)

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
MODELS = {
    "Rome": {
        "name": "ROMA",
        "description": "Moore et al. 2009",
        "markers": ["HE4", "CA125"],
        "formula": ROMA_FORMULA,
    },
    "Helix": {"name": "HE4 at least 140", "description": "A call", "markers": ["HE4"]},
}


class CliJourney:
    def __init__(self, site, source):
        self.site, self.source, self.teams = site, source, {}
        self.patients = {row["SUBJECT_ID"]: row for row in parse_csv_rows(source.read_bytes())}

    def create_account(self, link, name, *options):
        person = CliUser(self.site.directory, name)
        person.url = self.site.url
        person.run("join", link, "--name", name, *options)
        return person

    def set_up(self):
        self.site.wait_for_output("/invitations/")
        self.admin = self.create_account(
            re.search(r"\S+/invitations/\S+", self.site.output)[0], "Admin", "--email", "a@example.org"
        )
        staff = ["--coordinator", "c@example.org", "--statistician", "s@example.org"]
        first, second = self.admin("admin", "create-study", "Soochow", *staff)["links"].values()
        (renewed,) = self.admin("admin", "renew", "Soochow", "s@example.org")["links"].values()
        assert "withdrawn" in self.admin.run_refused("join", second, "--name", "Late")
        cora, stan = self.cora, self.stan = (
            self.create_account(first, "Cora"),
            self.create_account(renewed, "Stan"),
        )
        assert stat.S_IMODE(cora.profile.stat().st_mode) == 0o600
        assert PASSWORD not in cora.profile.read_text()

        assert "studyvault manifest upload" in cora.run("status").stdout
        assert "SUBJECT_ID" in cora.run("manifest", "upload", self.source).stdout
        mapping = "--source-id SUBJECT_ID --outcome TYPE --case 0 --column CA125 comparator step1"
        mapping += " --column Menopause covariate step1 --column Age covariate step2"
        cora("manifest", "adopt", cora("manifest", "upload", self.source, *mapping.split())["id"])
        assert "171 cases and 178 controls" in stan.run("manifest", "show").stdout
        for name, model in MODELS.items():
            cora("people", "add-team", name)
            (link,) = cora("people", "invite", f"{name}@example.org", "--team", name.lower())[
                "links"
            ].values()
            self.teams[name] = self.create_account(link, f"Dr {name}")
            (self.teams[name].directory / "model.json").write_text(json.dumps(model))
        assert "models_per_team" in stan.run_refused("plan", "save", "--set", "models_per_team=0")
        stan("plan", "save", "--set", "step1_deadline=2099-01-31", "--set", "comparator_cutoff=35")
        stan("plan", "sign")
        assert "2099-01-31" in stan.screen and "I fix this plan" in stan.screen
        cora("jobs", "--wait")

    def advance_stage(self, title, *choices):
        self.cora("propose", "stage", *choices)
        assert f"I propose: {title}" in self.cora.screen
        self.stan("countersign")
        assert f"I countersign: {title}" in self.stan.screen

    def write_predictions(self, name):
        patients = {
            row["code"]: self.patients[row["source_id"]]
            for row in self.cora.download_table("people", "code-key", name)
        }
        release = self.teams[name].download_table("download")
        rows = [build_prediction_row(name, row["code"], patients[row["code"]]) for row in release]
        self.teams[name].write_csv(rows)
        return release, rows

    def run_step_1(self):
        cora, (rome, helix) = self.cora, self.teams.values()
        assert "The leak check stopped “CA125”" in cora.run("propose", "stage", "--preview").stdout
        cora("withdraw")
        self.advance_stage("Open Step 1", "--withhold", "CA125")
        assert rome("status")["deadline"] == "2099-01-31"
        assert "No such release" in rome.run_refused("download")
        rome("register", "--model", "model.json")
        helix("register", "--name", "HE4 at least 140", "--description", "A call", "--markers", "HE4")

        release, rows = self.write_predictions("Rome")
        assert list(release[0]) == ["code", "Menopause"]
        assert [row["code"] for row in rome.download_table("download", "--template")] == [
            row["code"] for row in release
        ]
        invalid_file = rome.write_csv([rows[0], rows[1] | {"HE4": "high"}, *rows[2:]], "invalid.csv")
        (problem,) = rome("check", invalid_file, expected_status=2)["problems"]
        assert (problem["row"], problem["column"]) == (3, "HE4")
        assert "password is not correct" in rome.run_refused("submit", "predictions.csv", password="a guess")
        assert (
            "The formula reproduces every prediction" in rome.screen and "There is no unlock" in rome.screen
        )
        first, again = rome("submit", "predictions.csv"), rome("submit", "predictions.csv")
        assert (first["receipt"], first["files"]) == (again["receipt"], again["files"])
        assert len(rome("drafts")) == 2
        self.receipt = rome.directory / first["files"][0]

        self.write_predictions("Helix")
        helix.run_example(sys.executable, EXAMPLES / "lock.py")
        self.advance_stage("Close Step 1")
        assert "--accept-exposure" in self.stan.run_refused("results", "1")
        results = self.stan("results", "1", "--accept-exposure")
        assert_step_1_matches_reference(results["figures"])
        assert "0.904" in self.stan.run("results", results["id"]).stdout
        for person in (cora, rome):
            assert "No such results" in person.run_refused("results", results["id"])

    def run_step_2(self, subtests):
        rome, helix = self.teams.values()
        self.advance_stage("Open Step 2")
        release, _ = self.write_predictions("Rome")
        assert {row["outcome"] for row in release if row["part"] == "validation"} == {""}
        assert "Describe the model" in rome.run_refused("check", "predictions.csv")
        lock = rome(
            "lock", rome("check", "predictions.csv", "--model", "model.json", "--attach", "model.json")["id"]
        )
        assert [Path(name).suffix for name in rome("locks", lock["id"])["files"]] == [
            ".csv",
            ".json",
            ".json",
        ]
        self.write_predictions("Helix")
        with subtests.test("the example in R"):
            ready = shutil.which("Rscript") and not subprocess.call(["Rscript", "-e", "library(httr)"])
            if not ready and not os.environ.get("CI"):
                pytest.skip("R with httr is not installed")
            helix.run_example("Rscript", EXAMPLES / "lock.R")
        if len(helix("locks")) < 2:
            helix("submit", "predictions.csv", "--model", "model.json")
        self.advance_stage("Close Step 2")
        self.cora("jobs", "--wait")

    def run_step_3(self):
        rome, helix = self.teams.values()
        for scan in self.stan("findings", "list"):
            for number in self.stan("findings", "show", scan["id"])["unanswered"]:
                self.stan("findings", "respond", scan["id"], number, "--text", "Known of these data.")
        self.advance_stage("Release the results")
        # ROMA has no score for 25 of the 349 specimens.
        assert "OVER THE LIMIT" in rome.run("summary").stdout
        rows = [row for step in rome("summary")["figures"]["steps"] for row in step["rows"]]
        states = {item["state"] for row in rows if row["name"] == "Rome" for item in row["figures"]}
        assert states == {"withheld"}
        self.advance_stage("Open Step 3")
        rome("unblind")
        assert [row["outcome"] for row in rome.download_table("download")].count("case") == 171
        assert_step_1_matches_reference(rome("results", "1")["figures"])
        assert helix("results") == []
        assert {
            row["outcome"] for row in helix.download_table("download") if row["part"] == "validation"
        } == {""}
        assert [entry["actor"] for entry in helix("ledger", "--event", "lock.signed")] == [
            "Dr Rome",
            "Dr Helix",
        ] * 2
        assert "not open to you" in helix.run_refused("ledger", "--staff")
        assert (
            "sound"
            in helix.run("verify", *helix("export")["files"], "--receipt", self.receipt).stdout.lower()
        )

    def revoke_access(self):
        rome, helix = self.teams.values()
        self.admin("admin", "disable", "helix@example.org")
        assert "Sign in again" in helix.run_refused("status")
        stolen = rome.profile.read_text()
        rome("logout")
        assert not rome.profile.exists()
        rome.profile.write_text(stolen)
        assert "Sign in again" in rome.run_refused("status")
        self.cora("login")
        assert self.cora("status")["stage"] == "Step 3"


@pytest.mark.long
def test_a_whole_study_from_the_command_line(tmp_path, subtests):
    source = get_shared_path("data/soochow-ovarian/soochow.csv")
    with run_site("serve", tmp_path) as site:
        study = CliJourney(site, source)
        study.set_up()
        study.run_step_1()
        study.run_step_2(subtests)
        study.run_step_3()
        study.revoke_access()
        assert "ERROR" not in site.output
