"""One person doing the same things in Chromium, with the Python client, and on the command line.

Each method returns once its job is done and the answer is shown or saved.
"""

import json
import subprocess
from pathlib import Path
from typing import Any

from benchmarks.load_site import MODEL, issue_token
from benchmarks.pages import sign_in
from studyvault.client import Client
from studyvault.client.profile import Profile, StoredToken
from studyvault.demo import PASSWORD
from tests.support.browser import BrowserUser
from tests.support.site import COMMAND, build_environment

SIZE = {"least_sensitivity": 0.3, "hoped_sensitivity": 0.6}
COLUMNS = {
    "specimen": "Specimen ID",
    "subject": "Subject ID",
    "drawn": "Date of draw",
    "diagnosed": "Date of diagnosis",
}
DESIGN = {name: name for name in COLUMNS} | {
    "groups": [{"name": "controls", "ratio": 4}],
    "match": [{"column": "age", "width": 5}],
}


class Pages:
    def __init__(self, url: str, play: Any, user: Any, directory: Path, browser: Any) -> None:
        self.home, self.person = f"{url}/studies/{play.study.id}/", BrowserUser(browser)
        cookie = {"name": "sessionid", "value": sign_in(user).cookies["sessionid"].value, "url": url}
        self.person.page.context.add_cookies([cookie])

    def at(self, path: str) -> BrowserUser:
        return self.person.open_url(self.home + path)

    def status(self) -> None:
        self.at("")

    def size(self) -> None:
        least, hoped = map(str, SIZE.values())
        self.at("preparation/size/new/sensitivity/").fill(
            {"Least acceptable sensitivity": least, "Hoped-for sensitivity": hoped}
        )
        self.person.click("Work it out").page.locator(".chart svg").first.wait_for()

    def sample(self, file: Path) -> None:
        self.at("preparation/cohort/").fill({"File": file}).page.get_by_role("button", name="Upload").click()
        self.person.expect_text("The design").fill({label: name for name, label in COLUMNS.items()})
        self.person.fill({"Match 1: Column": "age", "Match 1: In bands of": "5"}).click("Draw the sample")
        self.person.page.locator(".chart svg").first.wait_for()

    def lay_out(self, team: str) -> None:
        self.at("preparation/layouts/").click("Prepare the preview").expect_text("Balanced on").sign(
            "Sign and propose"
        )

    def plates(self, team: str) -> None:
        """The first file of labels."""
        self.at(f"preparation/layouts/{team}/").download_link("The pick list")
        self.person.download_link("A4")

    def manifest(self, file: Path) -> None:
        self.at("manifest/").fill({"File": file}).click("Upload").expect_text("passed its check")

    def measurements(self, file: Path) -> None:
        self.at("measurements/upload/").fill({"File": file, "Title": "Simulated"})
        self.person.click("Upload and check").expect_text("passed its check")

    def template(self) -> None:
        self.at("team/").download_link("Download a template")

    def submit(self, file: Path) -> None:
        model = {"Model's name": MODEL["name"], "Description": MODEL["description"], "Cut-off": "0.8"}
        self.at("team/upload/").fill({"File": file, **model}).click("Upload and check", "Review and lock")
        self.person.sign("Sign and lock").expect_text("receipt")

    def results(self, result: str) -> None:
        self.at(f"results/{result}/").page.locator(".chart svg").first.wait_for()

    def explore(self) -> None:
        self.at("results/explore/").fill({"Target specificity": "0.9"}).click("Run")
        self.person.page.locator(".chart svg").first.wait_for()

    def scan(self, measurements: str) -> None:
        self.at("scans/new/").click("Run the scan").page.locator(".chart svg").first.wait_for()

    def fit(self) -> None:
        self.at("workbench/new/").fill({"Run's name": "Simulated"}).click("Start the run")
        self.person.expect_text("Nested cross-validation")

    def ledger(self) -> None:
        self.at("ledger/staff/")

    def report(self) -> None:
        self.at("report/").click("Write the report").expect_text("Written on").download_link("PDF")

    def bundle(self) -> None:
        self.at("ledger/public/").click("Export a bundle").download_link("Download your bundle")


class Api:
    def __init__(self, url: str, play: Any, user: Any, directory: Path, browser: Any) -> None:
        self.client, self.directory = Client(url, issue_token(play, user), play.study.id), directory

    def done(self, path: str, made: Any) -> Any:
        self.client.wait(made["job"])
        return self.client.get(f"{path}/{made['id']}")

    def upload(self, path: str, file: Path, **settings: Any) -> Any:
        return self.client.upload(path, {"file": [file]}, {"settings": settings})

    def status(self) -> None:
        self.client.get("status")

    def size(self) -> None:
        assert self.done("sizes", self.client.post("sizes", {"question": SIZE | {"aim": "sensitivity"}}))[
            "answer"
        ]

    def sample(self, file: Path) -> None:
        assert self.done("samples", self.upload("samples", file, design=DESIGN))["drawn"]

    def lay_out(self, team: str) -> None:
        made = self.client.post("propose/layout", {"teams": [team]})
        self.client.wait(made["job"])
        self.sign(f"proposals/{made['id']}", "sign")

    def plates(self, team: str) -> None:
        for name in ("pick-list.csv", "labels-a4-1.pdf"):
            self.client.download(f"layouts/{team}/{name}", self.directory)

    def sign(self, path: str, action: str) -> None:
        digest = self.client.get(f"{path}/statement")["digest"]
        self.client.post(f"{path}/{action}", {"digest": digest, "password": PASSWORD})

    def manifest(self, file: Path) -> None:
        assert self.done("drafts", self.upload("manifest/drafts", file))["passed"]

    def measurements(self, file: Path) -> None:
        made = self.upload("measurement-uploads", file, title="Simulated")
        assert not self.done("measurement-uploads", made)["problems"]

    def template(self) -> None:
        self.client.download("predictions/template", self.directory)

    def submit(self, file: Path) -> None:
        self.sign(
            f"drafts/{self.done('drafts', self.upload('predictions', file, model=MODEL))['id']}", "lock"
        )

    def results(self, result: str) -> None:
        self.client.get(f"results/{result}")

    def explore(self) -> None:
        plan = self.client.items("plans")[-1]["plan"] | {"target_specificity": 0.9}
        self.done("results", self.client.post("results", {"step": 1, "plan": plan}))

    def scan(self, measurements: str) -> None:
        self.done("scans", self.client.post("scans", {"set": measurements, "options": {}}))

    def fit(self) -> None:
        setup = {"name": "Simulated", "source": self.client.get("workbench")["sources"][0]["id"]}
        self.done("workbench/runs", self.client.post("workbench/runs", {"setup": setup, "recipe": {}}))

    def ledger(self) -> None:
        self.client.get("ledger/staff")

    def report(self) -> None:
        made = self.done("reports", self.client.post("reports"))
        self.client.download(f"reports/{made['id']}/report.pdf", self.directory)

    def bundle(self) -> None:
        made = self.done("bundles", self.client.post("bundles", {}))
        self.client.download(f"bundles/{made['id']}/file", self.directory)


class Commands:
    def __init__(self, url: str, play: Any, user: Any, directory: Path, browser: Any) -> None:
        self.directory, self.profile = directory, directory / f"{play.study.id}-{user.pk}.json"
        access = StoredToken(
            url=url, id="", secret=issue_token(play, user), study=play.study.id, name=play.study.name
        )
        self.profile.write_text(Profile(tokens=[access]).model_dump_json())

    def run(self, *arguments: Any) -> None:
        done = subprocess.run(
            [*COMMAND, *map(str, arguments)],
            input=PASSWORD,
            cwd=self.directory,
            env=build_environment(STUDYVAULT_PROFILE=str(self.profile)),
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr

    def status(self) -> None:
        self.run("status")

    def size(self) -> None:
        self.run(
            "size", "sensitivity", *(f"--{name.replace('_', '-')}={value}" for name, value in SIZE.items())
        )

    def sample(self, file: Path) -> None:
        (self.directory / "design.json").write_text(json.dumps(DESIGN))
        self.run("sample", "draw", file, "--design", "design.json")

    def lay_out(self, team: str) -> None:
        self.run("plates", "lay-out", team)

    def plates(self, team: str) -> None:
        """Every file of labels, with the shipping list and the plate map."""
        self.run("plates", "download", team)

    def manifest(self, file: Path) -> None:
        self.run("manifest", "upload", file)

    def measurements(self, file: Path) -> None:
        self.run("measurements", "upload", file, "--title", "Simulated")

    def template(self) -> None:
        self.run("download", "--template")

    def submit(self, file: Path) -> None:
        (self.directory / "model.json").write_text(json.dumps(MODEL))
        self.run("submit", file, "--model", "model.json")

    def results(self, result: str) -> None:
        self.run("results", result)

    def explore(self) -> None:
        self.run("explore", 1, "--set", "target_specificity=0.9")

    def scan(self, measurements: str) -> None:
        self.run("findings", "run", measurements)

    def fit(self) -> None:
        self.run("workbench", "run", "Simulated")

    def ledger(self) -> None:
        self.run("ledger", "--staff")

    def report(self) -> None:
        self.run("report")

    def bundle(self) -> None:
        self.run("export")
