"""What a real server and its worker leave behind holds no study content, even after they have failed."""

import json
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from tests.blinding import artifacts
from tests.support.site import build_environment, get_site_environment, run_site


def find_secrets(content, secrets):
    """Return the categories of secret in `content`, as text, as hexadecimal in a dump, or as a packed float."""

    def list_encodings(secret):
        if isinstance(secret, str):
            return secret.encode(), secret.encode().hex().encode(), secret.encode().hex().upper().encode()
        return repr(secret)[:9].encode(), struct.pack("<d", secret), struct.pack(">d", secret)

    return {
        category
        for category, values in secrets.items()
        for secret in values
        if any(encoding in content for encoding in list_encodings(secret))
    }


@pytest.mark.long
def test_nothing_that_the_site_leaves_behind_holds_study_content(tmp_path):
    options = {"STUDYVAULT_REQUIRE_TOTP": "false", "STUDYVAULT_LOG_LEVEL": "INFO"}
    # Periodic tasks run at the lease interval, and one deletes the delivered messages that this test searches.
    options["STUDYVAULT_LEASE_SECONDS"] = "3600"
    options |= get_site_environment(tmp_path)
    with (
        artifacts.capture_task_messages(tmp_path) as read_messages,
        run_site("serve", tmp_path, **options) as site,
    ):
        process = subprocess.run(
            [sys.executable, "-m", "tests.blinding.real_site", site.url],
            env=build_environment(
                STUDYVAULT_DATA_DIR=str(site.data_dir), TMPDIR=str(tmp_path / "tmp"), **options
            ),
            cwd=Path(__file__).parents[2],
            capture_output=True,
        )
        assert process.returncode == 0, process.stderr.decode() + site.output
        contents = {
            str(path.relative_to(tmp_path)): path.read_bytes()
            for path in tmp_path.rglob("*")
            if path.is_file()
        }
        contents["the task messages"] = read_messages()
    report = json.loads(process.stdout)
    contents |= {
        "the dump": artifacts.dump_database(tmp_path),
        "the log": site.output.encode() + process.stderr,
    }
    contents |= artifacts.read_bucket(tmp_path)
    secrets = report["secrets"]
    assert {
        location: categories
        for location, content in contents.items()
        if (categories := find_secrets(content, secrets))
    } == {}

    # The search finds what is there, and it looked where the work and the failures were.
    assert find_secrets(process.stdout, secrets) == secrets.keys()
    assert b"Test study" in contents["the dump"]
    assert report["job"].encode() in contents["the task messages"]
    assert f"job {report['job']} attempt 1 failed" in site.output
    assert "500 GET studies/<study_id>/manifest/<draft_id>/" in site.output
    assert sum(location.startswith("data/sealed/") for location in contents) > 40
