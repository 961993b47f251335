"""People who take a study through both steps over the API, and repeat any request that is not answered."""

import json
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import httpx

from benchmarks.load_site import MODEL, build_predictions, issue_token
from studyvault.demo import PASSWORD

TIMEOUT_SECONDS = 180


@dataclass
class Acknowledgements:
    """What the people were told. `writing` is set as a change is sent, so that a fault can be aimed at it."""

    locks: list[dict[str, Any]] = field(default_factory=list)
    stages: list[dict[str, Any]] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    writing: threading.Event = field(default_factory=threading.Event)


class ApiUser:
    def __init__(self, url: str, play: Any, user: Any, notes: Acknowledgements) -> None:
        headers = {"Authorization": f"Bearer {issue_token(play, user)}"}
        base = f"{url}/api/v1/studies/{play.study.id}/"
        self.http, self.notes = (
            httpx.Client(base_url=base, headers=headers, timeout=90, trust_env=False),
            notes,
        )

    def ask(self, method: str, path: str, **inputs: Any) -> httpx.Response:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            if method == "POST":
                self.notes.writing.set()
            try:
                answer = self.http.request(method, path, **inputs)
            except httpx.TransportError:
                self.notes.counts["requests cut off"] += 1
            else:
                if answer.status_code < 500:
                    assert answer.is_success, f"{method} {path}: {answer.text}"
                    self.notes.counts["changes"] += method == "POST"
                    return answer
                self.notes.counts["requests failed"] += 1
            time.sleep(0.2)
        raise TimeoutError(f"{method} {path} was never answered")

    def get(self, path: str) -> Any:
        return self.ask("GET", path).json()

    def post(self, path: str, body: Any) -> Any:
        return self.ask("POST", path, json=body).json()

    def sign(self, statement: str, path: str) -> Any:
        return self.post(path, {"digest": self.get(statement)["digest"], "password": PASSWORD})

    def await_job(self, job: dict[str, Any]) -> None:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while job["state"] != "done":
            assert time.monotonic() < deadline, f"job {job['id']} is still {job['state']}"
            if job["state"] == "failed":
                assert job["cause"]
                self.notes.counts["jobs that failed visibly"] += 1
                self.post(f"jobs/{job['id']}/retry", {})
            time.sleep(0.1)
            job = self.get(f"jobs/{job['id']}")

    def lock(self) -> None:
        content = build_predictions(self.ask("GET", "predictions/template").content)
        upload = {
            "files": {"file": ("scores.csv", content)},
            "data": {"settings": json.dumps({"model": MODEL})},
        }
        draft = self.ask("POST", "predictions", **upload).json()
        self.await_job(draft["job"])
        self.notes.locks.append(self.sign(f"drafts/{draft['id']}/statement", f"drafts/{draft['id']}/lock"))


class StudyDriver:
    def __init__(self, url: str, play: Any, notes: Acknowledgements) -> None:
        users = [play.coordinator, play.statistician, *map(play.get_investigator, play.study.teams.all())]
        self.coordinator, self.statistician, *self.teams = (ApiUser(url, play, user, notes) for user in users)
        self.notes = notes
        play.accept_exposure(play.statistician)

    def run(self) -> None:
        for _ in ("Step 1", "Step 2"):
            self.advance()
            for investigator in self.teams:
                investigator.lock()
            self.advance()
        for job in self.statistician.get("jobs")["items"]:
            self.statistician.await_job(job)

    def advance(self) -> None:
        proposal = self.coordinator.post("propose/stage", {})
        if proposal["job"]:
            self.coordinator.await_job(proposal["job"])
        path = f"proposals/{proposal['id']}"
        self.coordinator.sign(f"{path}/statement", f"{path}/sign")
        body = {"digest": self.statistician.get(f"{path}/statement")["digest"], "reason": "Simulated"}
        self.notes.stages.append(self.statistician.post(f"{path}/countersign", body | {"password": PASSWORD}))
