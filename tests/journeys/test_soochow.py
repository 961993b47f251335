"""The main workflow on real data, in Chromium with the real server and worker, from an empty directory to Step 3."""

import json
import os

import pytest

from tests.support.browser import create_account, get_invitation_links
from tests.support.browser_study import BrowserStudy, accept_exposure_if_asked
from tests.support.csv_files import parse_csv_rows, write_csv_rows
from tests.support.shared import get_shared_path
from tests.support.site import run_site
from tests.support.soochow import (
    ROMA_FORMULA,
    assert_step_1_matches_reference,
    build_prediction_row,
)

MODELS = {
    "Rome": {
        "Model's name": "ROMA",
        "Description": "Moore et al. 2009",
        "Markers": "HE4\nCA125",
        "Formula": ROMA_FORMULA,
    },
    "Helix": {"Model's name": "HE4 at least 140", "Description": "A call", "Markers": "HE4"},
}


class SoochowJourney(BrowserStudy):
    def __init__(self, browser, site, source):
        super().__init__(browser, site)
        self.source, self.teams = source, {}
        self.patients = {row["SUBJECT_ID"]: row for row in parse_csv_rows(source.read_bytes())}

    def set_up(self):
        cora = self.coordinator.click("Upload the manifest").fill({"File": self.source}).click("Upload")
        cora.expect_text("Map the columns").fill(
            {
                "Source ID": "SUBJECT_ID",
                "Outcome": "TYPE",
                "Value that means case": "0",
                "Use of CA125": "comparator marker",
                "Release of CA125": "at Step 1",
                "Release of Menopause": "at Step 1",
                "Release of Age": "at Step 2",
            }
        )
        cora.click("Check the manifest").expect_text("171 cases and 178 controls").take_screenshot(
            "mapping"
        ).click("Use this manifest")
        cora.click("Add teams")
        for name in MODELS:
            cora.fill({"Team's name": name}).click("Add team")
            cora.fill({"E-mail address": f"{name}@example.org", "Team": name}).page.get_by_role(
                "button", name="Invite"
            ).click()
            self.teams[name] = create_account(
                self.browser,
                get_invitation_links(cora.expect_text("Pass each link").take_screenshot("people"))[0],
                f"Dr {name}",
            )
        stan = self.statistician.open_url(self.home).click("Write the plan").take_screenshot("plan-form")
        stan.fill({"Comparator's cut-off": "35"})
        stan.click("Save and review").expect_text("CA125").take_screenshot("plan-sign").sign(
            "Sign the plan"
        ).expect_text("The plan is signed")

    def build_predictions(self, name, step):
        code_key = parse_csv_rows(
            self.coordinator.open_url(self.home + "members/").download_link(f"code key of {name}")
        )
        patients = {row["code"]: self.patients[row["source_id"]] for row in code_key}
        release = parse_csv_rows(
            self.teams[name].open_url(self.home + "team/").download_link(f"Step {step} codes")
        )
        return release, [build_prediction_row(name, row["code"], patients[row["code"]]) for row in release]

    def upload_predictions(self, name, rows):
        path = self.site.directory / "predictions.csv"
        write_csv_rows(path, rows)
        person = self.teams[name].open_url(self.home + "team/").click("Upload predictions")
        return person.fill({"File": path, **MODELS[name]}).take_screenshot("upload").click("Upload and check")

    def lock_predictions(self, name, rows):
        person = self.upload_predictions(name, rows).expect_text("passed its check")
        if name == "Rome":
            person.expect_text("The formula reproduces every prediction")
        person.click("Review and lock").take_screenshot(f"lock-{name}").sign("Sign and lock").take_screenshot(
            "locked"
        )
        assert json.loads(person.download_link("Download the receipt"))["chain"] == "public"

    def open_results(self, title):
        stan = self.statistician.open_url(self.home + "results/").click(title)
        accept_exposure_if_asked(stan).expect_text("Download every figure")
        return stan, json.loads(stan.download_link("Download every figure"))

    def assert_embargoed(self, urls):
        for person in (*self.teams.values(), self.coordinator):
            assert [person.page.request.get(url).status for url in urls] == [403] * len(urls)
            assert person.page.request.get(self.home + "summary/").status == 409
            assert (
                "0.90"
                not in person.open_url(self.home + "results/").expect_text("under embargo").page.content()
            )


@pytest.mark.long
def test_three_steps_on_the_soochow_data(browser, tmp_path):
    source = get_shared_path("data/soochow-ovarian/soochow.csv")
    with run_site("serve", tmp_path, STUDYVAULT_REQUIRE_TOTP="false") as site:
        study = SoochowJourney(browser, site, source)
        study.create_study()
        study.set_up()

        cora = study.preview_stage("Open Step 1").expect_text("The leak check stopped “CA125”")
        cora.expect_text("It is missing in 19 specimens, all of them cases").take_screenshot("leak").click(
            "Withdraw the proposal"
        )
        study.advance_stage("Open Step 1", {"CA125": True})

        for name, person in study.teams.items():
            person.open_url(study.home + "team/").expect_text("Nothing is open to your team yet")
            person.click("Register the model").fill(MODELS[name]).take_screenshot("register").sign(
                "Sign and register"
            )
            release, rows = study.build_predictions(name, 1)
            assert list(release[0]) == ["code", "Menopause"]
            if name == "Rome":
                invalid_rows = [
                    rows[0] | {"code": rows[0]["code"][:-2]},
                    rows[1] | {"HE4": "high"},
                    *rows[2:],
                ]
                study.upload_predictions(name, invalid_rows).expect_text("3 problems").expect_text(
                    "is mistyped"
                ).expect_text("is missing").take_screenshot("problems")
            study.lock_predictions(name, rows)
        study.advance_stage("Close Step 1")

        stan, results = study.open_results("Step 1 results")
        assert_step_1_matches_reference(results)
        stan.page.wait_for_selector(".chart svg")
        stan.expect_text("0.904").take_screenshot("results-1")
        (unscored,) = [model["unscored"] for model in results["models"] if model["name"] == "ROMA"]
        assert [(group["unscored"], group["of"]) for group in unscored] == [(25, 171), (0, 178)]
        stan.expect_text("25 of 171")
        embargoed = [
            stan.page.url,
            stan.page.locator("a", has_text="every figure").evaluate("link => link.href"),
        ]
        study.assert_embargoed(embargoed)

        study.advance_stage("Open Step 2")
        for name in study.teams:
            release, rows = study.build_predictions(name, 2)
            assert {(row["part"], row["outcome"]) for row in release} == {
                ("training", "case"),
                ("training", "control"),
                ("validation", ""),
            }
            assert "CA125" not in release[0]
            study.lock_predictions(name, rows)
        study.assert_embargoed(embargoed)
        study.advance_stage("Close Step 2")
        study.open_results("Step 2 results")[0].take_screenshot("results-2")
        study.assert_embargoed(embargoed)

        study.statistician.open_url(study.home).answer_findings()
        study.advance_stage("Release the results")
        rome, helix = study.teams.values()
        rome.open_url(study.home).take_screenshot("overview").click(
            "Read the blind-safe summary"
        ).expect_text("OVER THE LIMIT").take_screenshot("summary")
        study.advance_stage("Open Step 3")
        rome.open_url(study.home).click("Choose whether to unblind").take_screenshot("unblind").sign(
            "Sign and unblind"
        )
        full = parse_csv_rows(rome.download_link("Download the full data"))
        assert [row["outcome"] for row in full].count("case") == 171
        assert {"Rome:HE4", "Helix:HE4", "CA125"} <= full[0].keys()
        study.open_results("the pooled model")[0].expect_text("Rome:").take_screenshot("results-3")
        assert rome.page.request.get(embargoed[0]).ok
        assert helix.page.request.get(embargoed[0]).status == 403

        stan.open_url(study.home).click("Ledger").fill({"Event": "Lock signed"}).click(
            "Filter"
        ).take_screenshot("ledger")
        assert stan.page.locator(".paged tbody tr").count() == 4
        assert [error for person in (cora, stan, rome, helix) for error in person.errors] == []

        assert site.interrupt() == 0
        with pytest.raises(ProcessLookupError):
            os.killpg(site.process.pid, 0)
        assert "ERROR" not in site.output
