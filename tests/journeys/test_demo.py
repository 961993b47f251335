"""A visitor takes the waiting demo study to its final PDF, by the buttons that the pages offer."""

import subprocess

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from studyvault.demo.builder import FINISHED_STUDY_NAME, WAITING_STUDY_NAME
from tests.support.browser import BrowserUser
from tests.support.site import COMMAND, build_environment, run_site


class DemoUser(BrowserUser):
    """Checks each kind of page with axe-core, at its first screenshot."""

    def __init__(self, browser, site):
        super().__init__(browser)
        self.site, self.checked_pages, self.violations = site, set(), []

    def switch_user(self, name, study=WAITING_STUDY_NAME):
        self.open_url(f"{self.site.url}/demo/").take_screenshot("demo").page.get_by_role(
            "button", name=name, exact=True
        ).click()
        self.take_screenshot("studies").click(study)
        expect(self.page.locator("[data-poll]")).to_have_count(0)
        return self

    def take_screenshot(self, name):
        if name not in self.checked_pages:
            self.checked_pages.add(name)
            violations = Axe().run(self.page).response["violations"]
            self.violations += [
                (name, violation["id"], violation["nodes"][0]["html"])
                for violation in violations
                if violation["impact"] in ("serious", "critical")
            ]
            super().take_screenshot(f"demo-{name}")
        return self

    def lock_team_a(self, step):
        self.switch_user("Investigator A").take_screenshot("overview").click("Switch person")
        sample = self.site.directory / f"step-{step}.csv"
        sample.write_bytes(self.download_link("sample predictions"))
        if step == 2:
            self.click("Let Teams B to E lock")
        self.click("StudyVault", WAITING_STUDY_NAME, "upload and lock your").take_screenshot("team").click(
            "Upload predictions"
        ).take_screenshot("upload")
        model = {"Model's name": "A2", "Description": "Trained on the release"} if step == 2 else {}
        self.fill({"File": sample, **model}).click("Upload and check").expect_text(
            "passed its check"
        ).take_screenshot("draft")
        self.click("Review and lock").take_screenshot("sign-lock").sign("Sign and lock").expect_text(
            "Locked."
        ).take_screenshot("lock")

    def advance_stage(self, title):
        self.switch_user("Coordinator").take_screenshot("staff-overview").click(
            f"Propose: {title}"
        ).take_screenshot("propose").click("Prepare the preview")
        self.expect_text("Your signature").take_screenshot(title).sign("Sign and propose")
        self.expect_text("It takes effect when it is countersigned")
        self.switch_user("Statistician").click("Review and countersign").sign("Countersign").expect_text(
            "It has taken effect"
        )


@pytest.mark.long
@pytest.mark.prerelease
def test_the_waiting_study_to_its_final_pdf(browser, tmp_path):
    with run_site("demo", tmp_path) as site:
        visitor = DemoUser(browser, site)
        visitor.lock_team_a(1)
        for title in ("Close Step 1", "Open Step 2"):
            visitor.advance_stage(title)
        visitor.lock_team_a(2)
        visitor.advance_stage("Close Step 2")
        # The sample is drawn afresh each time, so a scan can raise a finding by chance.
        visitor.switch_user("Statistician").answer_findings()
        for title in ("Release the results", "Open Step 3"):
            visitor.advance_stage(title)
        visitor.switch_user("Investigator A").click("Read the blind-safe summary").take_screenshot(
            "summary"
        ).click("Overview")
        visitor.click("Choose whether to unblind").take_screenshot("unblind").sign("Sign and unblind").click(
            "Overview"
        )
        visitor.click("Get the report", "Write the report").expect_text("Written on").take_screenshot(
            "report"
        )
        text = subprocess.run(
            ["pdftotext", "-raw", "-", "-"],
            input=visitor.download_link("PDF"),
            capture_output=True,
            check=True,
        ).stdout
        report_text = " ".join(text.decode().split())
        assert [
            part for part in ("118 cases, 951 controls", "Step 2: E2", "STARD") if part not in report_text
        ] == []

        visitor.switch_user("Statistician", FINISHED_STUDY_NAME)
        for tab in visitor.page.get_by_role("navigation", name="Study").get_by_role("link").all_inner_texts():
            visitor.click(tab).take_screenshot(f"tab-{tab}")
        visitor.click("Overview", "see it as Team E does").expect_text(
            "You know the training part"
        ).take_screenshot("preview")
        visitor.click("Plan", "Results", "Step 2 results")
        chart = visitor.page.locator(".chart").first
        chart.locator(".role-legend-label text").first.click(force=True)
        expect(chart.locator('path[opacity="0.08"]').first).to_be_attached()
        visitor.take_screenshot("result").page.get_by_label("Filter rows").first.fill("no such row")
        visitor.expect_text("No row matches")

        visitor.page.set_viewport_size({"width": 768, "height": 1024})
        assert visitor.page.evaluate("document.documentElement.scrollWidth") <= 768
        assert (visitor.violations, visitor.errors) == ([], [])
        assert site.interrupt() == 0 and "ERROR" not in site.output


def test_the_demo_refuses_a_real_data_directory(tmp_path):
    (tmp_path / "studyvault.sqlite3").touch()
    process = subprocess.run(
        [*COMMAND, "demo", "--data-dir", tmp_path, "--no-serve"],
        env=build_environment(),
        capture_output=True,
        text=True,
    )
    assert (process.returncode, "is not a demo's folder" in process.stderr) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["studyvault.sqlite3"]
