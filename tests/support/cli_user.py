"""Simulates a user of the remote commands, against a real server."""

import base64
import hmac
import json
import re
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pytest
from click.testing import CliRunner, Result

from studyvault.cli import main
from studyvault.cli.remote.terminal import Terminal
from studyvault.demo import PASSWORD
from tests.support.csv_files import parse_csv_rows, write_csv_rows
from tests.support.site import build_environment, connect_database


def compute_totp_code(key: str, period: int) -> str:
    """RFC 6238."""
    mac = hmac.digest(base64.b32decode(key), period.to_bytes(8), "sha1")
    return f"{(int.from_bytes(mac[mac[-1] & 15 :][:4]) & 0x7FFFFFFF) % 10**6:06}"


class CliUser:
    """Has its own profile and working directory, and answers prompts. Calling it runs a command with `--json`."""

    def __init__(self, directory: Path, name: str) -> None:
        self.name, self.directory, self.recovery_codes, self.totp_key = name, directory / name, [], ""
        self.directory.mkdir()
        self.profile = self.directory / "settings" / "profile.json"

    def run(self, *arguments: object, expected_status: int = 0, password: str = PASSWORD) -> Result:
        def answer_prompt(terminal: Terminal, question: str, **_: object) -> str:
            self.screen = sys.stderr.buffer.getvalue().decode()
            if "password" in question.lower():
                return password
            self.totp_key = self.totp_key or re.search(r"app: (\w{32})", self.screen)[1]
            return self.get_unused_code()

        self.screen = None
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(self.directory)
            patch.setattr(Terminal, "prompt", answer_prompt)
            result = CliRunner().invoke(
                main,
                list(map(str, arguments)),
                env={"STUDYVAULT_PROFILE": str(self.profile)},
                catch_exceptions=False,
            )
        assert result.exit_code == expected_status, result.output
        if match := re.search(r"in place of the app:\n(.*)", result.stderr):
            self.recovery_codes = match[1].split()
        return result

    def get_unused_code(self) -> str:
        """Return a second-factor code. Tests sign faster than TOTP periods pass, so used codes are cleared first."""
        if self.recovery_codes:
            return self.recovery_codes.pop()
        with connect_database(self.directory.parent) as connection:
            connection.execute("DELETE FROM accounts_cache WHERE cache_key LIKE '%totp.used%'")
        return compute_totp_code(self.totp_key, int(time.time() // 30))

    def __call__(self, *arguments: object, **options: Any) -> Any:
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def run_refused(self, *arguments: object, **options: Any) -> str:
        return self.run(*arguments, expected_status=2, **options).stderr

    def download_table(self, *arguments: object) -> list[dict[str, str]]:
        return parse_csv_rows((self.directory / self(*arguments)["files"][0]).read_bytes())

    def write_csv(self, rows: Sequence[Mapping[str, object]], name: str = "predictions.csv") -> str:
        write_csv_rows(self.directory / name, rows)
        return name

    def run_example(self, *command: str | Path) -> None:
        env = build_environment(
            STUDYVAULT_URL=self.url, STUDYVAULT_TOKEN=self("tokens", "create", "Script")["secret"]
        )
        process = subprocess.run(
            [*command, "predictions.csv", "model.json"],
            input=f"{PASSWORD}\n",
            cwd=self.directory,
            env=env,
            capture_output=True,
            text=True,
            start_new_session=True,
        )
        assert process.returncode == 0, process.stderr
        assert "There is no unlock" in process.stdout
        assert json.loads((self.directory / "receipt.json").read_text()) == self("locks")[-1]["receipt"]
