"""Creates a study and advances its stages through the browser, as its staff."""

import re
from collections.abc import Mapping

from playwright.sync_api import Browser

from tests.support.browser import BrowserUser, create_account, get_invitation_links
from tests.support.site import Site


def accept_exposure_if_asked(person: BrowserUser) -> BrowserUser:
    is_asked = person.page.get_by_role("heading", name="Do you want to see outcomes?").count()
    return person.click("Yes, show me outcomes") if is_asked else person


class BrowserStudy:
    def __init__(self, browser: Browser, site: Site) -> None:
        self.browser, self.site = browser, site

    def create_study(self) -> None:
        self.site.wait_for_output("/invitations/")
        admin = create_account(
            self.browser,
            re.search(r"\S+/invitations/\S+", self.site.output)[0],
            "Admin",
            email="a@example.org",
        )
        admin.click("Create a study").fill(
            {
                "Study's name": "Soochow",
                "Coordinator's e-mail address": "c@example.org",
                "Statistician's e-mail address": "s@example.org",
            }
        )
        first, second = get_invitation_links(admin.click("Create and invite").take_screenshot("created"))
        self.coordinator, self.statistician = (
            create_account(self.browser, first, "Cora"),
            create_account(self.browser, second, "Stan"),
        )
        self.home = self.coordinator.click("Soochow").take_screenshot("setup").page.url

    def preview_stage(self, title: str, choices: Mapping[str, str | bool] | None = None) -> BrowserUser:
        cora = (
            self.coordinator.open_url(self.home)
            .click(f"Propose: {title}")
            .fill(choices or {})
            .click("Prepare the preview")
        )
        return cora.expect_text("Your signature")

    def advance_stage(self, title: str, choices: Mapping[str, str | bool] | None = None) -> None:
        self.preview_stage(title, choices).sign("Sign and propose")
        stan = (
            self.statistician.open_url(self.home)
            .click(f"Review and countersign: {title}")
            .take_screenshot(title)
        )
        accept_exposure_if_asked(stan).sign("Countersign").expect_text("It has taken effect")
