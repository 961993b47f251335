"""Launches Chromium, and simulates a user who finds controls by their visible text."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import pytest
from playwright.sync_api import Browser, TimeoutError, expect, sync_playwright

from studyvault.demo import PASSWORD

TIMEOUT_MS = int(os.environ.get("BROWSER_TIMEOUT", 60)) * 1000
# The headless shell is the same engine without windows, and takes half the CPU time.
EXECUTABLES = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]

expect.set_options(timeout=TIMEOUT_MS)


@contextmanager
def launch_chromium() -> Iterator[Browser]:
    path = next(filter(None, map(shutil.which, EXECUTABLES)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])
        yield browser
        browser.close()


class BrowserUser:
    """One browser session. Its methods return `self`, so that calls can be chained."""

    def __init__(self, browser: Browser) -> None:
        self.page = browser.new_context(viewport={"width": 1200, "height": 800}).new_page()
        self.page.set_default_timeout(TIMEOUT_MS)
        self.errors: list[str] = []
        self.page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))

    def open_url(self, url: str) -> Self:
        self.page.goto(url)
        return self

    def click(self, *names: str) -> Self:
        for name in names:
            control = self.page.locator("a, button").filter(has_text=name).first
            try:
                control.wait_for()
            except TimeoutError as error:
                error.add_note(f"{self.page.url} reads:\n{self.page.locator('body').inner_text()[:3000]}")
                raise
            # Not the mouse: a chart that is drawn above the control can move it between press and release.
            control.press("Enter")
            self.page.wait_for_load_state()
        return self

    def fill(self, values: Mapping[str, str | bool | Path]) -> Self:
        for label, value in values.items():
            field = self.page.get_by_label(label, exact=True)
            if isinstance(value, bool):
                field.set_checked(value)
            elif isinstance(value, Path):
                field.set_input_files(value)
            elif field.evaluate("element => element.tagName") == "SELECT":
                field.select_option(label=value)
            else:
                field.fill(value)
        return self

    def sign(self, button: str) -> Self:
        self.fill({"Your password": PASSWORD})
        with self.page.expect_navigation():
            self.click(button)
        return self

    def answer_findings(self) -> Self:
        """Respond to every open finding. Call it as the statistician, from any page of the study."""
        scans = self.click("Bias scans").page.url
        expect(self.page.locator("[data-poll]")).to_have_count(0)
        while (row := self.page.locator("tr", has_text="without a response")).count():
            row.first.locator("a").click()
            self.click("Sign a response").fill({"Your response": "Known of these data."}).sign(
                "Sign the response"
            )
            self.open_url(scans)
        return self

    def expect_text(self, text: str) -> Self:
        expect(self.page.locator("body")).to_contain_text(text)
        return self

    def download_link(self, name: str) -> bytes:
        """Return the body that the first link containing `name` downloads."""
        url = self.page.locator("a").filter(has_text=name).first.evaluate("link => link.href")
        response = self.page.request.get(url)
        assert response.ok, response.text()
        return response.body()

    def take_screenshot(self, name: str) -> Self:
        """Save the page as an image, if the SCREENSHOTS variable names a directory."""
        if directory := os.environ.get("SCREENSHOTS"):
            self.page.screenshot(path=f"{directory}/{name}.png", full_page=True)
        return self


def create_account(browser: Browser, link: str, name: str, **extra_fields: str) -> BrowserUser:
    user = BrowserUser(browser).open_url(link)
    for field, value in {"name": name, "password": PASSWORD, "again": PASSWORD, **extra_fields}.items():
        user.page.fill(f"[name={field}]", value)
    return user.click("Create account")


def get_invitation_links(user: BrowserUser) -> list[str]:
    return user.page.locator("code.invitation").all_inner_texts()
