"""What the benchmarks of a whole site share: a new site in either set-up, and simulated studies on it."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

from tests.support import services
from tests.support.site import build_environment, get_site_environment

DEPLOYMENTS = ("default", "consortium")
OPTIONS = {"STUDYVAULT_REQUIRE_TOTP": "false"}
MODEL = {"name": "Simulated", "description": "Random scores.", "cutoff": 0.8}


def build_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--set-up", choices=DEPLOYMENTS, help="SQLite alone, or PostgreSQL, Redis and S3. Both if absent."
    )
    return parser


def run_in_each_deployment(module: str) -> int:
    """Django is set up once in a process, so each set-up gets its own."""
    runs = (
        [sys.executable, "-m", module, *sys.argv[1:], "--set-up", deployment] for deployment in DEPLOYMENTS
    )
    return max([subprocess.run(command).returncode != 0 for command in runs])


@contextmanager
def create_site(
    deployment: str, *, migrate: bool = True, **variables: str
) -> Iterator[tuple[Path, tuple[Any, ...]]]:
    """The site's folder and its servers. This process is set up as one of the site's own."""
    from studyvault.cli.operations.site import load_settings, open_site

    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="studyvault-benchmark-")))
        servers = stack.enter_context(services.run_servers()) if deployment == "consortium" else ()
        get_site_environment(directory).update(OPTIONS | variables, XDG_CONFIG_HOME=str(directory / "config"))
        clean = build_environment(**get_site_environment(directory))
        os.environ.clear()
        os.environ.update(clean)
        open_site(directory / "data", migrate=True) if migrate else load_settings(directory / "data")
        yield directory, servers


def without_workers() -> Any:
    """For building studies in this process."""
    return mock.patch("studyvault.apps.jobs.actions.send_job")


def simulate_rows(specimens: int) -> dict[str, Any]:
    from tests.support import world

    return world.simulate_specimens(specimens // 4, specimens - specimens // 4)


def create_study(name: str, specimens: int, teams: int, people: int = 1, cast: str = "", **plan: Any) -> Any:
    """A `Play` whose plan is signed. Studies with the same `cast` have the same people."""
    from studyvault.demo.driver import StudyDriver
    from tests.support import world

    play = StudyDriver.create(name, staff=(f"Coordinator{cast}", f"Statistician{cast}"))
    play.supply_manifest(world.write_manifest_csv(simulate_rows(specimens)), world.MAPPING)
    for team in range(teams):
        play.add_team(f"Team {team}", *(f"Investigator{cast} {team} {person}" for person in range(people)))
    play.sign_plan(**{"require_registration": False} | plan)
    return play


def build_predictions(template: bytes, seed: int = 0) -> bytes:
    codes = [line.split(",")[0] for line in template.decode("utf-8-sig").splitlines()[1:]]
    scores = np.random.default_rng(seed).random(len(codes))
    return "".join(
        ["code,score\n", *(f"{code},{score:.6f}\n" for code, score in zip(codes, scores, strict=True))]
    ).encode()


def lock_all(play: Any) -> None:
    from studyvault.apps.studies import stages
    from studyvault.apps.studies.selectors import exports
    from studyvault.records.model import Model

    for seed, team in enumerate(stages.list_teams_without_lock(play.study, play.study.open_step)):
        user = play.get_investigator(team)
        play.lock_predictions(
            user,
            Model(**MODEL),
            build_predictions(exports.export_predictions_template(user, play.study).content, seed),
        )


def issue_token(play: Any, user: Any) -> str:
    from studyvault.apps.tokens import actions

    return actions.issue_token(user, play.study.members.get(user=user), "benchmark")[1]
