import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from studyvault.apps.bundles.selectors import get_site_fingerprint
from studyvault.cli import main
from tests.support.site import build_environment

pytestmark = pytest.mark.xdist_group("one study")


@pytest.fixture
def run_verify(bundles, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bundle.zip").write_bytes(bundles.blind)
    return lambda *arguments: CliRunner().invoke(main, ["verify", *arguments])


def test_a_full_check_needs_no_django_and_writes_nothing(bundles, tmp_path):
    (tmp_path / "bundle.zip").write_bytes(bundles.full)
    script = "import sys; sys.modules['django'] = None; from studyvault.cli import main; main()"
    command = [sys.executable, "-P", "-c", script, "verify", "bundle.zip"]
    process = subprocess.run(command, cwd=tmp_path, env=build_environment(), capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    assert process.stdout.endswith("Sound: self-consistent, origin unchecked.\n")
    assert [path.name for path in tmp_path.iterdir()] == ["bundle.zip"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_receipt_is_read_however_it_was_saved(bundles, run_verify, tmp_path, encoding):
    (tmp_path / "receipt.json").write_text(
        bundles.receipt.model_dump_json(indent=2), encoding, newline="\r\n"
    )
    result = run_verify("bundle.zip", "--receipt", "receipt.json", "--json")
    assert (result.exit_code, json.loads(result.output)["origin"]) == (0, "checked")


def test_exit_codes(run_verify, tmp_path):
    (tmp_path / "notes.txt").write_text("hello")
    assert run_verify("bundle.zip", "--fingerprint", get_site_fingerprint().upper()).exit_code == 0
    mismatch = run_verify("bundle.zip", "--fingerprint", "0" * 64)
    assert (mismatch.exit_code, "NOT SOUND" in mismatch.output) == (1, True)
    for arguments, cause in [
        (["notes.txt"], "not a ZIP file"),
        (["bundle.zip", "--receipt", "notes.txt"], "not a receipt"),
        (["bundle.zip", "--fingerprint", ""], "64 hexadecimal digits"),
        (["bundle.zip", "--authority", "notes.txt"], "not a certificate"),
    ]:
        result = run_verify(*arguments)
        assert (result.exit_code, cause in result.output) == (2, True), result.output
