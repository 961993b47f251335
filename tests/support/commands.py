"""Runs the CLI's remote commands in this process, against Django's test client."""

import json
import shlex
from collections.abc import Callable
from functools import partialmethod
from pathlib import Path
from typing import Any

import httpx
import pytest
from click.testing import CliRunner
from django.test import Client as DjangoClient

from studyvault.apps.accounts.models import User
from studyvault.apps.jobs.runner import run_waiting_jobs
from studyvault.cli import main
from studyvault.client import Client
from studyvault.demo import PASSWORD
from tests.support.world import World


@pytest.fixture
def run_command(
    world: World, tmp_path: Path, monkeypatch: pytest.MonkeyPatch, settings: Any
) -> Callable[..., Any]:
    """A function that runs a command as `user`, and returns its output, or its document with `--json`."""
    django_client = DjangoClient()

    def forward_request(request: httpx.Request) -> httpx.Response:
        headers = {"Authorization": request.headers.get("Authorization", "")}
        content_type = request.headers.get("Content-Type", "")
        response = django_client.generic(
            request.method, request.url.raw_path.decode(), request.content, content_type, headers=headers
        )
        run_waiting_jobs()
        return httpx.Response(
            response.status_code, headers=list(response.items()), content=response.getvalue()
        )

    monkeypatch.setattr(
        Client, "__init__", partialmethod(Client.__init__, transport=httpx.MockTransport(forward_request))
    )
    monkeypatch.chdir(tmp_path)

    def invoke(user: User, command: str, status: int = 0, stdin: str = f"{PASSWORD}\n") -> Any:
        profile = tmp_path / f"{user.id}.json"
        if not profile.exists() and not command.startswith("login"):
            invoke(user, f"login {settings.SITE_URL} --email {user.email}")
        result = CliRunner().invoke(
            main, shlex.split(command), stdin, {"STUDYVAULT_PROFILE": str(profile)}, False
        )
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if "--json" in command else result.output

    return invoke
