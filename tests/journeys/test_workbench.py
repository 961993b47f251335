"""A team takes the ovarian spectra from its Step 2 release to a scored lock, without leaving the browser."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from scipy.stats import mannwhitneyu

from studyvault.demo import DOMAIN, PASSWORD
from tests.support.browser import BrowserUser
from tests.support.csv_files import parse_csv_rows
from tests.support.shared import get_shared_path
from tests.support.site import build_environment, get_site_environment, run_site

FAST_RUN_FIELDS = {"Repeats": "1", "Bootstrap resamples": "5"}


def sign_in(browser, home, name):
    person = BrowserUser(browser).open_url(home)
    person.page.fill("[name=login]", f"{name}@{DOMAIN}")
    person.page.fill("[name=password]", PASSWORD)
    person.page.get_by_role("button", name="Sign in").click()
    return person.expect_text("Ovarian spectra")


def wait_for_charts(person, chart_count):
    person.page.locator(".chart svg").nth(chart_count - 1).wait_for()
    return person


def build_and_lock(pat):
    pat.click("Workbench", "Start a run").fill(
        {"Run's name": "Peak areas"} | FAST_RUN_FIELDS
    ).take_screenshot("workbench-new")
    pat.click("Start the run").take_screenshot("workbench-waiting").expect_text(
        "Nested cross-validation"
    ).expect_text("Apparent")
    wait_for_charts(pat, 4).take_screenshot("workbench-run")
    first = pat.page.url

    wait_for_charts(pat.click("See a spectrum at each stage"), 6).expect_text("Calibration moved it")
    other = pat.page.locator("datalist option").last.get_attribute("value")
    pat.fill({"Specimen": other.lower(), "From m/z": "3000", "To m/z": "5000"}).click("Draw it")
    wait_for_charts(pat.expect_text(f"Spectrum of {other}"), 6).take_screenshot("workbench-spectra")

    pat.open_url(first).click("Start a run like this one")
    pat.fill({"Run's name": "Two peaks", "Most features": "2", "Model": "Stepwise discriminant"})
    pat.click("Start the run").expect_text("Stepwise discriminant with").click("Workbench")
    pat.fill({"Compare Peak areas": True, "Compare Two peaks": True}).take_screenshot("workbench-list")
    pat.click("Compare the ticked runs").expect_text("Where the recipes differ").take_screenshot(
        "workbench-compare"
    )

    pat.open_url(first).click("Make a draft lock").expect_text("The frozen model reproduces every prediction")
    pat.take_screenshot("workbench-draft").click("Review and lock").sign("Sign and lock").expect_text(
        "frozen-model.json"
    )
    assert not pat.take_screenshot("workbench-lock").errors
    return parse_csv_rows(pat.download_link("Download the predictions"))


@pytest.mark.long
@pytest.mark.prerelease
def test_from_the_ovarian_release_to_a_scored_lock(browser, tmp_path):
    data_directory = get_shared_path("data/ovarian-8-7-02")
    with run_site("serve", tmp_path, STUDYVAULT_REQUIRE_TOTP="false") as site:
        with subprocess.Popen(
            [sys.executable, "-m", "tests.support.ovarian_staff", site.data_dir, data_directory],
            cwd=Path(__file__).parents[2],
            env=build_environment(STUDYVAULT_REQUIRE_TOTP="false", **get_site_environment(tmp_path)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as staff:
            study = staff.stdout.readline().strip()
            assert study, site.output
            home = f"{site.url}/studies/{study}/"
            locked = build_and_lock(sign_in(browser, home, "pat"))
            staff.communicate("close\n")
        assert staff.returncode == 0

        code_key = parse_csv_rows(
            sign_in(browser, home + "members/", "coordinator").download_link("code key of Proteomics")
        )
        stan = sign_in(browser, home + "results/", "statistician").click("Step 2 results")
        results = json.loads(
            stan.expect_text("Peak areas")
            .take_screenshot("workbench-results")
            .download_link("Download every figure")
        )

    samples = {row["sample_id"]: row for row in parse_csv_rows((data_directory / "samples.csv").read_bytes())}
    truth = {row["code"]: samples[row["source_id"]] for row in code_key}
    scores = {"cancer": [], "control": []}
    for row in locked:
        if row["score"]:
            assert truth[row["code"]]["sorace_split"] != "train"
            scores[truth[row["code"]]["group"]].append(float(row["score"]))
    cases, controls = scores.values()
    auc = mannwhitneyu(cases, controls).statistic / len(cases) / len(controls)
    [model] = [model for model in results["models"] if model["name"] == "Peak areas"]
    assert model["reproduced"] and len(cases) + len(controls) > 120 and auc > 0.95
    assert model["binary"]["windows"][0]["auc"]["value"] == pytest.approx(auc, abs=1e-12)
