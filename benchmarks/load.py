"""Fifty people at once on the site that `load_build` made. Exits 1 on any error, or if a page misses its target."""

import json
import random
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import httpx
import numpy as np

from benchmarks import load_site, pages
from studyvault.demo import PASSWORD
from tests.support.site import run_site

PEOPLE = 50


class Visitor:
    """Reads a page every second or so. An investigator also checks and locks predictions, once."""

    def __init__(self, url: str, play: Any, user: Any, paths: list[str], locks: bool) -> None:
        cookie = pages.sign_in(user).cookies["sessionid"].value
        bearer = {"Authorization": f"Bearer {load_site.issue_token(play, user)}"}
        self.http = httpx.Client(
            base_url=url, cookies={"sessionid": cookie}, headers=bearer, timeout=120, trust_env=False
        )
        self.api, self.locks = f"/api/v1/studies/{play.study.id}/", locks
        self.paths = ["/", f"{self.api}status", *paths]
        self.times: dict[str, list[float]] = defaultdict(list)

    def ask(self, kind: str, path: str, **inputs: Any) -> httpx.Response:
        start = time.perf_counter()
        answer = self.http.request("POST" if inputs else "GET", path, **inputs).raise_for_status()
        self.times[kind].append(time.perf_counter() - start)
        return answer

    def visit(self, seconds: float, seed: int) -> None:
        rng, start = random.Random(seed), time.monotonic()
        due = rng.uniform(0, 0.8 * seconds) if self.locks else None
        while time.monotonic() - start < seconds or due is not None:
            time.sleep(rng.uniform(0, 2))
            if due is not None and time.monotonic() - start > due:
                due = self.lock()
            self.ask("page", rng.choice(self.paths))

    def lock(self) -> None:
        content = load_site.build_predictions(self.ask("download", f"{self.api}predictions/template").content)
        upload = {
            "files": {"file": ("scores.csv", content)},
            "data": {"settings": json.dumps({"model": load_site.MODEL})},
        }
        draft = self.ask("upload", f"{self.api}predictions", **upload).json()
        while self.ask("poll", f"{self.api}jobs/{draft['job']['id']}").json()["pending"]:
            time.sleep(1)
        path = f"{self.api}drafts/{draft['id']}"
        digest = self.ask("statement", f"{path}/statement").json()["digest"]
        self.ask("lock", f"{path}/lock", json={"digest": digest, "password": PASSWORD})


def build_visitors(url: str, small: Any, large: Any) -> list[Visitor]:
    """All 42 members of the large study, and eight of the small one. One in each team locks."""
    result, reached = [], {}
    for play in (large, small):
        locking = set()
        for member in list(play.study.members.select_related("user"))[: PEOPLE - len(result)]:
            kind = (play.study.id, member.role)
            if kind not in reached:
                reached[kind] = pages.list_reachable(pages.sign_in(member.user), play.study)
            # The other pages are of one team's own things.
            shared = [
                path
                for path in reached[kind].values()
                if member.is_staff or max(map(len, path.split("/")[3:])) < 20
            ]
            result.append(Visitor(url, play, member.user, shared, member.team_id not in {None, *locking}))
            locking.add(member.team_id)
    return result


def run_deployment(deployment: str, built: Path, seconds: float, with_pages: bool) -> int:
    keys = {
        f"STUDYVAULT_{path.stem.upper()}_KEY": path.read_text() for path in (built / "keys").glob("*.key")
    }
    with load_site.create_site(deployment, migrate=False, **keys) as (directory, _):
        from studyvault.apps.operations.restore import open_backup, restore_backup
        from studyvault.apps.studies.models import Study
        from studyvault.demo.driver import StudyDriver

        start = time.perf_counter()
        restore_backup(*open_backup(built / "backup.zip"))
        print(f"{deployment}: restored in {time.perf_counter() - start:.0f} s", flush=True)
        small, large = (StudyDriver(Study.objects.get(name=name)) for name in ("Small", "Large"))
        missed = pages.print_report(small, large) if with_pages else 0
        with run_site("serve", directory) as site, ThreadPoolExecutor(PEOPLE) as pool:
            people = build_visitors(site.url, small, large)
            start = time.perf_counter()
            runs = [pool.submit(person.visit, seconds, seed) for seed, person in enumerate(people)]
            errors = [repr(error) for run in runs if (error := run.exception())]
            errors += [line for line in site.output.splitlines() if '"ERROR"' in line]
            print(
                f"  {len(people)} people for {time.perf_counter() - start:.0f} s: {len(errors)} errors",
                *errors[:5],
            )
    for kind in ("page", "download", "upload", "lock"):
        times = [durations for person in people for durations in person.times[kind]]
        median, maximum, worst = np.percentile(times or [np.nan], [50, 95, 100])
        print(
            f"  {len(times):>6} x {kind:<9} median {median:.2f} s, 95% within {maximum:.2f} s, worst {worst:.2f} s"
        )
    return int(bool(errors or missed))


def main() -> int:
    parser = load_site.build_parser(__doc__)
    parser.add_argument("directory", type=Path, help="What load_build wrote.")
    parser.add_argument("--seconds", type=float, default=40)
    parser.add_argument("--pages", action="store_true", help="First time each page, at both sizes.")
    inputs = parser.parse_args()
    if not inputs.set_up:
        return load_site.run_in_each_deployment("benchmarks.load")
    return run_deployment(inputs.set_up, inputs.directory, inputs.seconds, inputs.pages)


if __name__ == "__main__":
    sys.exit(main())
