"""Runs R in a subprocess, against the test's own database over loopback HTTP."""

import shutil
import subprocess
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch
from wsgiref.simple_server import make_server
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import pytest
from django.core.handlers.wsgi import WSGIHandler
from django.db.backends.base.base import BaseDatabaseWrapper

from studyvault.apps.jobs.runner import run_waiting_jobs
from tests.support.site import build_environment

R_PACKAGE = Path(__file__).parents[2] / "clients" / "r"


def require_r_packages(*names: str) -> None:
    lookups = "; ".join(f"find.package('{name}')" for name in names)
    if (
        not shutil.which("Rscript")
        or subprocess.run(["Rscript", "-e", lookups], capture_output=True).returncode
    ):
        pytest.skip(f"needs R with {', '.join(names)}")


def run_r_command(directory: Path, *arguments: str | Path) -> str:
    process = subprocess.run(["R", "CMD", *arguments], cwd=directory, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


@contextmanager
def create_application(hooks: dict[str, Callable[[], object]]) -> Iterator[WSGIApplication]:
    """The site, in the test's transaction. Jobs run before each request. A path in `hooks` calls its function."""
    handler = WSGIHandler()

    def handle_request(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        run_waiting_jobs()
        if hook := hooks.get(environ["PATH_INFO"]):
            hook()
            start_response("204 No Content", [])
            return []
        return handler(environ, start_response)

    # A request must not close the connection that holds the transaction. Disconnecting `close_old_connections`
    # is not enough, because Django's test client reconnects it after each of its own requests.
    with patch.object(BaseDatabaseWrapper, "close_if_unusable_or_obsolete"):
        yield handle_request


def run_r_script(
    application: WSGIApplication, directory: Path, arguments: Sequence[str | Path], stdin: str, **env: str
) -> str:
    """Serve `application` at STUDYVAULT_URL until Rscript exits, and return its output."""
    input_path, log_path = directory / "stdin.txt", directory / "r.log"
    input_path.write_text(stdin)
    with (
        make_server("127.0.0.1", 0, application) as server,
        input_path.open() as source,
        log_path.open("w") as log,
    ):
        server.timeout = 0.05
        env = build_environment(STUDYVAULT_URL=f"http://127.0.0.1:{server.server_port}", **env)
        process = subprocess.Popen(
            ["Rscript", *arguments], cwd=directory, env=env, stdin=source, stdout=log, stderr=log
        )
        try:
            while process.poll() is None:
                server.handle_request()
        finally:
            process.kill()
            process.wait()
    assert process.returncode == 0, log_path.read_text()
    return log_path.read_text()
