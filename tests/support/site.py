"""Runs the real `studyvault` command, as a server on a free loopback port or as a single command."""

import os
import signal
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psycopg

from tests.support import services

COMMAND = [sys.executable, "-P", "-m", "studyvault"]
# Clears the key variables, for a site that reads its keys from files.
KEY_FILE_ENVIRONMENT = dict.fromkeys(services.generate_keys(), "")
_environments: dict[Path, dict[str, str]] = {}


def build_environment(**overrides: str) -> dict[str, str]:
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("STUDYVAULT_", "DJANGO_"))}
    return inherited | {"PYTHONUNBUFFERED": "1"} | overrides


def find_free_port() -> int:
    return services.find_free_ports(1)[0]


def get_site_environment(directory: Path) -> dict[str, str]:
    """The variables of the site in `directory`: none, unless the tests run on PostgreSQL, Redis and S3."""
    if directory not in _environments:
        _environments[directory] = (
            services.create_site_environment() | services.generate_keys()
            if services.are_servers_running()
            else {}
        )
    return _environments[directory]


@contextmanager
def connect_database(directory: Path) -> Iterator[sqlite3.Connection | psycopg.Connection]:
    """A connection to the database of the site in `directory`, which commits at the end."""
    url = get_site_environment(directory).get("STUDYVAULT_DATABASE_URL")
    connection = (
        psycopg.connect(url)
        if url
        else sqlite3.connect(directory / "data" / "studyvault.sqlite3", timeout=60)
    )
    with closing(connection), connection:
        yield connection


def run_studyvault(directory: Path, *arguments: object, **env: str) -> subprocess.CompletedProcess[str]:
    """Run one command on the site in `directory`."""
    directory.mkdir(parents=True, exist_ok=True)
    variables = (
        get_site_environment(directory)
        | {"STUDYVAULT_DATA_DIR": str(directory / "data"), "XDG_CONFIG_HOME": str(directory / "config")}
        | env
    )
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(
        command,
        env=build_environment(**variables),
        cwd=directory,
        capture_output=True,
        text=True,
        timeout=300,
    )


@dataclass
class Site:
    url: str
    directory: Path
    process: subprocess.Popen

    @property
    def data_dir(self) -> Path:
        return self.directory / "data"

    @property
    def output(self) -> str:
        return (self.directory / "output.log").read_text()

    def wait_for_output(self, text: str, timeout: float = 180) -> None:
        deadline = time.monotonic() + timeout
        while text not in self.output:
            assert self.process.poll() is None and time.monotonic() < deadline, self.output
            time.sleep(0.1)

    def interrupt(self) -> int:
        """Send SIGINT to the process group, as Ctrl-C does, and return the exit status."""
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGINT)
        return self.process.wait(30)


@contextmanager
def run_site(command: str, directory: Path, *options: str, **env: str) -> Iterator[Site]:
    """`command` is "serve" or "demo". The site's temporary directory is `directory/tmp`."""
    port = find_free_port()
    (directory / "tmp").mkdir(parents=True, exist_ok=True)
    # A statistician may well start the site in a directory of their own scripts.
    for name in ("analysis", "statistics"):
        (directory / f"{name}.py").write_text(
            "raise SystemExit('ERROR: a script in the directory was imported')"
        )
    with (directory / "output.log").open("w") as log:
        process = subprocess.Popen(
            [*COMMAND, command, "--data-dir", str(directory / "data"), "--port", str(port), *options],
            env=build_environment(
                TMPDIR=str(directory / "tmp"),
                **{"XDG_CONFIG_HOME": str(directory / "config")} | get_site_environment(directory) | env,
            ),
            cwd=directory,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    site = Site(f"http://127.0.0.1:{port}", directory, process)
    try:
        site.wait_for_output("Ctrl-C stops it")
        yield site
    finally:
        site.interrupt()
