"""Sorace and Zhan's raw spectra, through Chromium, the real server and a real worker."""

import csv
import io
import re
import zipfile

import pytest
from playwright.sync_api import expect

from tests.support.browser import BrowserUser, create_account, get_invitation_links
from tests.support.browser_study import accept_exposure_if_asked
from tests.support.shared import get_shared_path
from tests.support.site import run_site
from tests.support.sorace import RULE_1, RULE_2, RULE_3, TABLE_1


def open_when_idle(person: BrowserUser, url):
    """A page that waits for a job reloads itself, which would lose a click."""
    expect(person.open_url(url).page.locator("[data-poll]")).to_have_count(0)
    return person


def set_up_study(browser, site, samples):
    site.wait_for_output("/invitations/")
    admin = create_account(
        browser, re.search(r"\S+/invitations/\S+", site.output)[0], "Admin", email="a@example.org"
    )
    admin.click("Create a study").fill(
        {
            "Study's name": "Ovarian",
            "Coordinator's e-mail address": "c@example.org",
            "Statistician's e-mail address": "s@example.org",
        }
    )
    first, second = get_invitation_links(admin.click("Create and invite"))
    cora, stan = create_account(browser, first, "Cora"), create_account(browser, second, "Stan")
    home = cora.click("Ovarian").page.url
    cora.click("Upload the manifest").fill({"File": samples}).click("Upload").expect_text("Map the columns")
    cora.fill({"Source ID": "sample_id", "Outcome": "group", "Value that means case": "cancer"})
    cora.fill({"Use of sorace_split": "covariate"})
    cora.click("Check the manifest").expect_text("162 cases and 91 controls").click(
        "Use this manifest", "Add teams"
    )
    cora.fill({"Team's name": "Rome"}).click("Add team").fill(
        {"E-mail address": "r@example.org", "Team": "Rome"}
    )
    cora.page.get_by_role("button", name="Invite").click()
    rita = create_account(browser, get_invitation_links(cora.expect_text("Pass each link"))[0], "Rita")
    open_when_idle(stan, home).click("Write the plan").fill(
        {"Run Step 1": False, "Assay type": "protein spectra"}
    )
    stan.click("Save and review").sign("Sign the plan").expect_text("Read the bias scans")
    return home, cora, stan, rita


def sign_and_countersign(home, cora, stan):
    cora.click("Prepare the preview").expect_text("Your signature").sign("Sign and propose")
    open_when_idle(stan, home).click("Review and countersign").take_screenshot("ovarian-proposal")
    accept_exposure_if_asked(stan).sign("Countersign").expect_text("Your next step")


def assert_chart_zooms(person):
    chart = person.page.locator("figure", has_text="−log10 p against m/z").locator(".chart svg")
    expect(chart).to_contain_text("10,000")
    chart.scroll_into_view_if_needed()
    box = chart.bounding_box()
    person.page.mouse.move(box["x"] + 70, box["y"] + 100)
    person.page.mouse.wheel(0, -2500)
    expect(chart).not_to_contain_text("10,000")


@pytest.mark.long
@pytest.mark.prerelease
def test_a_worker_reproduces_sorace_and_raises_the_bias_unprompted(browser, tmp_path):
    data_directory = get_shared_path("data/ovarian-8-7-02")
    with run_site("serve", tmp_path, STUDYVAULT_REQUIRE_TOTP="false") as site:
        home, cora, stan, rita = set_up_study(browser, site, data_directory / "samples.csv")
        open_when_idle(cora, home).click("Measurements", "Upload measurements")
        cora.fill({"File": data_directory / "OvarianDataset8-7-02.tar.xz", "Title": "SELDI"}).take_screenshot(
            "ovarian-upload"
        )
        cora.click("Upload and check").expect_text("253 spectra of 15,154 points").take_screenshot(
            "ovarian-checked"
        )
        sign_and_countersign(home, open_when_idle(cora, home).click("Propose: Open Step 2"), stan)
        sign_and_countersign(
            home, open_when_idle(cora, home).click("Share your measurements", "Share with the teams"), stan
        )

        open_when_idle(stan, home)
        stan.click("Bias scans").take_screenshot("ovarian-scans").click("Shared measurements")
        stan.expect_text("Cases can be told from controls by m/z below 500").expect_text(
            "3,591 have p ≤ 1e-06"
        )
        expect(stan.page.locator(".chart:not(:has(svg))")).to_have_count(0)
        assert_chart_zooms(stan.take_screenshot("ovarian-scan"))
        p_values = {
            row["feature"]: row["p"]
            for row in csv.DictReader(io.StringIO(stan.download_link("every feature").decode()))
        }
        assert [float(p_values[mz]) for mz in ("245.53704", "2.7921478", "435.07512")] == pytest.approx(
            [7.24111e-38, 1.21243e-27, 3.895e-37], rel=1e-5, abs=0
        )
        stan.click("Sign a response").fill({"Your response": "The classes were run apart."}).take_screenshot(
            "ovarian-respond"
        )
        stan.sign("Sign the response").expect_text("Response, signed by Stan")

        names = ["", *p_values]
        extra_features = ", ".join(names[index] for index in (2171, 2193, 2237, 2311))
        stan.open_url(home + "scans/new/").fill(
            {
                "Training column": "sorace_split",
                "Training value": "train",
                "Further rules": f"2000 | 1e-6\n2000 | 1e-6 | {extra_features}",
                "Ranges for mean spectra": "0 | 50",
                "Pairs for scatter plots": "2.7921478 | 245.53704",
            }
        )
        stan.take_screenshot("ovarian-ask").click("Run the scan").expect_text("685 features have p ≤ 1e-06")
        stan.expect_text("Rule 2: 462 features passed the screen").expect_text(
            "13 features kept from 29 bins"
        )
        for name, features, calls in (
            ("Benchmark rule", RULE_1, [162, 91]),
            ("Rule 2", RULE_2, [161, 88]),
            ("Rule 3", RULE_3, [162, 91]),
        ):
            kept = stan.page.get_by_role("group", name=re.compile(f"^{name}: .* kept")).locator(
                "td:first-child"
            )
            assert kept.all_inner_texts() == [names[index] for index in features]
            rows = stan.page.get_by_role("group", name="Routine statistics").locator("tr", has_text=name)
            called = [re.findall(r"(\d+) of", row) for row in rows.all_inner_texts()]
            assert [sum(map(int, side)) for side in zip(*called, strict=True)] == calls
        bins = (
            stan.page.get_by_role("group", name="Benchmark rule: the bins").locator("td").all_text_contents()
        )
        assert bins == [names[index] for feature_bin in TABLE_1 for index in feature_bin]
        expect(stan.page.locator(".chart:not(:has(svg))")).to_have_count(0)
        stan.take_screenshot("ovarian-own-scan")

        archive = zipfile.ZipFile(
            io.BytesIO(
                rita.open_url(home + "measurements/").take_screenshot("ovarian-team").download_link("archive")
            )
        )
        assert len(archive.namelist()) == 253 and archive.namelist() == sorted(archive.namelist())
        assert all(re.fullmatch(r"\w\w-\w{8}\.csv", name) for name in archive.namelist())
        assert "Shared measurements" not in rita.click("Bias scans").page.content()
        assert not cora.errors + stan.errors + rita.errors
