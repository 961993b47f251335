"""From a cohort to assay precision, in Chromium and at the command line, against the real server and worker."""

import json

import numpy as np
import pypdfium2
import pytest
from axe_playwright_python.sync_playwright import Axe

from studyvault.demo.simulation import DESIGN, simulate_collection
from studyvault.tables import write_csv
from tests.support.browser import create_account, get_invitation_links
from tests.support.browser_study import BrowserStudy
from tests.support.cli_user import CliUser
from tests.support.csv_files import parse_csv_rows
from tests.support.site import run_site


def check_page(user, name):
    """Assert that the page has no serious accessibility violation, and take a screenshot."""
    violations = Axe().run(user.page).response["violations"]
    assert not [
        (violation["id"], violation["nodes"][0]["html"])
        for violation in violations
        if violation["impact"] in ("serious", "critical")
    ]
    return user.take_screenshot(f"preparation-{name}")


def size_study_and_draw_sample(journey, cohort):
    stan, cora, tab = journey.statistician, journey.coordinator, journey.home + "preparation/"
    stan.open_url(tab).click("Sensitivity at a target specificity")
    check_page(
        stan.fill({"Least acceptable sensitivity": "0.7", "Hoped-for sensitivity": "0.3"}).click(
            "Work it out"
        ),
        "size-form",
    )
    stan.expect_text("must be above").fill(
        {"Least acceptable sensitivity": "0.3", "Hoped-for sensitivity": "0.7"}
    )
    stan.click("Work it out").expect_text("140 cases and 560 controls").page.wait_for_selector(".chart svg")
    check_page(stan, "size")

    cora.open_url(journey.home).click("draw the specimens from a cohort", "Upload a cohort").fill(
        {"File": cohort}
    )
    cora.page.get_by_role("button", name="Upload").click()
    columns = {
        "Specimen ID": "specimen",
        "Subject ID": "subject",
        "Date of draw": "drawn",
        "Date of diagnosis": "diagnosed",
    }
    cora.expect_text("The design").fill(columns | {"Rule 1: Column": "consent", "Rule 1: Value": "yess"})
    cora.fill(
        {"Group 2: Name": "family", "Group 2: Controls a case": "1", "Group 2: Column": "family_history"}
    )
    cora.fill({"Match 1: Column": "age", "Match 1: In bands of": "5", "Match 2: Column": "year_of_draw"})
    check_page(cora.click("Draw the sample").expect_text("takes a value"), "design").fill(
        {"Group 2: Value": "yes"}
    )
    cora.click("Add more rows").fill({"Rule 6: Column": "consent", "Rule 6: Test": "is recorded"})
    cora.click("Draw the sample").expect_text("No row has “yess”").fill({"Rule 1: Value": "yes"}).click(
        "Draw the sample"
    )
    cora.expect_text("472 controls of 472 wanted").expect_text(
        "Every case has a control"
    ).page.wait_for_selector(".chart svg")
    check_page(cora, "sample").click("Repeat it with its seed").expect_text("gave the same specimens")
    cora.click("Make it the manifest").expect_text("118 cases and 590 controls").fill(
        {"Release of age": "at Step 1"}
    )
    cora.click("Check the manifest").expect_text("passed its check").click("Use this manifest")
    stan.open_url(journey.home).click("Put the study's size into the plan", "Put it in the plan").expect_text(
        "now has this size"
    )
    stan.open_url(journey.home).click("Sign the plan").expect_text("The plan needs 140 cases").sign(
        "Sign the plan"
    )


@pytest.mark.long
def test_from_a_cohort_to_assay_precision(browser, tmp_path):
    (cohort := tmp_path / "cohort.csv").write_bytes(simulate_collection().cohort)
    with run_site("serve", tmp_path, STUDYVAULT_REQUIRE_TOTP="false") as site:
        journey = BrowserStudy(browser, site)
        journey.create_study()
        cora, stan, home = journey.coordinator, journey.statistician, journey.home
        coordinator_cli, lab_cli = CliUser(tmp_path, "cora"), CliUser(tmp_path, "ada")
        coordinator_cli.run("login", site.url, "--email", "c@example.org")
        (design := tmp_path / "design.json").write_text(DESIGN.model_dump_json())
        sample = json.loads(
            coordinator_cli.run("sample", "draw", cohort, "--design", design, "--json").stdout
        )
        assert [group["drawn"] for group in sample["summary"]["groups"]] == [472, 236, 243]
        assert "the same specimens" in coordinator_cli.run("sample", "repeat", sample["id"]).stdout
        assert "manifest adopt" in coordinator_cli.run("sample", "use", sample["id"]).stdout
        assert (
            "48 cases and 192"
            in coordinator_cli.run(
                "size", "gain", "--comparator-auc", 0.9, "--hoped-auc", 0.98, "--correlation", 0.7
            ).stdout
        )
        size_study_and_draw_sample(journey, cohort)
        assert "Power on this manifest" in coordinator_cli.run("plan", "assess").stdout

        cora.open_url(home + "members/")
        for name in ("Rome", "Helix"):
            cora.fill({"Team's name": name}).click("Add team")
        cora.fill({"E-mail address": "ada@example.org", "Team": "Rome"}).page.get_by_role(
            "button", name="Invite"
        ).click()
        ada = create_account(browser, get_invitation_links(cora.expect_text("Pass each link"))[0], "Ada")
        cora.open_url(home).click("lay out their plates").fill(
            {"Helix": False, "Reserved wells": "A1, B1", "Volume of an aliquot, in µl": "80"}
        )
        check_page(cora, "lay-out").click("Prepare the preview").expect_text(
            "Balanced on outcome, age, year_of_draw"
        )
        check_page(cora, "proposal").sign("Sign and propose")
        stan.open_url(home).click("Review and countersign", "Yes, show me outcomes").sign(
            "Countersign"
        ).expect_text("It has taken effect")
        check_page(cora.open_url(home + "preparation/"), "overview").click("Plates of Rome")
        picks = parse_csv_rows(check_page(cora, "layout").download_link("The pick list"))
        assert cora.download_link("A4, 65 a sheet").startswith(b"%PDF")

        sources = sorted({row["source_id"] for row in picks} - {"pooled control"})
        numbers = np.random.default_rng(1).permutation(len(sources))
        (labels := tmp_path / "labels.csv").write_bytes(
            write_csv(["source_id", "label"], zip(sources, map("H{}".format, numbers), strict=True))
        )
        assert (
            "Leak check"
            in coordinator_cli.run("plates", "lay-out", "Helix", "--size", 100, "--labels", labels).stderr
        )
        stan.open_url(home).click("Review and countersign").sign("Countersign").expect_text(
            "It has taken effect"
        )
        coordinator_cli.run("plates", "download", "Helix", "--paper", "letter")
        assert len([path for path in coordinator_cli.directory.iterdir() if path.is_file()]) == 5

        ada.open_url(home + "shipment/").expect_text("comes with your codes")
        journey.advance_stage("Open Step 1")
        model = {"Model's name": "One", "Description": "A marker", "Markers": "m"}
        ada.open_url(home).click("Register your Step 1 model").fill(model).sign("Sign and register")
        ada.open_url(home).click("Record which tubes arrived").fill({"Did not arrive": picks[0]["code"][:-1]})
        ada.click("Record that the rest arrived").expect_text("is mistyped").fill(
            {"Did not arrive": picks[0]["code"]}
        )
        check_page(ada.click("Record that the rest arrived").expect_text("1 did not"), "shipment")
        printed = pypdfium2.PdfDocument(ada.page.pdf(prefer_css_page_size=True))
        downloaded = pypdfium2.PdfDocument(ada.download_link("Download the plate map"))
        assert len(printed) == len(downloaded) == len({row["plate"] for row in picks})
        (shipping_list := tmp_path / "list.csv").write_bytes(
            ada.download_link("shipping list").replace(b"arrived", b"failed", 2)
        )
        ada.fill({"File": shipping_list}).click("Upload the list").expect_text("2 failed")
        lab_cli.run("login", site.url, "--email", "ada@example.org")
        assert "0 missing, 0 failed" in lab_cli.run("shipment", "record", "--rest-arrived").stdout
        assert "1 missing, 2 failed" in lab_cli.run("shipment", "record", shipping_list).stdout

        true_levels = np.exp(
            simulate_collection().get_log_levels([row["source_id"] for row in picks], ["CA125"])[:, 0]
        )
        values = (true_levels * np.random.default_rng(2).lognormal(0, 0.1, len(true_levels))).tolist()
        rows = [[row["code"], value, value] for row, value in zip(picks, values, strict=True)]
        (predictions := tmp_path / "predictions.csv").write_bytes(write_csv(["code", "score", "m"], rows))
        ada.open_url(home + "team/upload/").fill({"File": predictions}).click("Upload and check").expect_text(
            "passed its check"
        )
        ada.click("Review and lock").sign("Sign and lock").expect_text("Locked.")
        journey.advance_stage("Close Step 1", {"Helix has not locked. Why is it absent?": "It left"})
        stan.open_url(home + "preparation/").page.locator("[data-poll]").wait_for(state="detached")
        check_page(stan.click("CV, ICC and agreement").expect_text("CV of the pool"), "precision")
        (marker,) = json.loads(coordinator_cli.run("precision", "--json").stdout)["steps"][0]["markers"]
        assert marker["specimens"] == 35 and 0.05 < marker["cv"] < 0.16
        stan.open_url(home + "preparation/").click("The flow diagram").page.wait_for_selector(".chart svg")
        check_page(stan.expect_text("draw 2 of 2"), "flow")
        assert "Run order and shipments" in coordinator_cli.run("sample", "flow").stdout
        assert not cora.errors + stan.errors
