"""What `serve` and `backup` leave behind after SIGKILL."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from studyvault.cli.operations.processes import open_listener
from studyvault.datadir.disk import create_atomically
from tests.support.site import run_site

WRITER_SCRIPT = """
import os, pathlib, sys
from studyvault.datadir.disk import create_atomically
if sys.argv[2] == "False":
    del os.O_TMPFILE
with create_atomically(pathlib.Path(sys.argv[1])) as file:
    print(file.write(b"part"), flush=True)
    sys.stdin.read()
"""


@pytest.mark.parametrize("has_tmpfile", [True, False])
def test_a_killed_writer_leaves_no_partial_file(tmp_path, monkeypatch, has_tmpfile):
    def write_file(name):
        with create_atomically(tmp_path / name) as file:
            file.write(b"whole")

    if not has_tmpfile:
        monkeypatch.delattr(os, "O_TMPFILE")
    command = [sys.executable, "-c", WRITER_SCRIPT, tmp_path / "killed", str(has_tmpfile)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        assert writer.stdout.readline() == b"4\n"
        write_file("first")
        writer.kill()
    # A named partial file must survive while its writer is alive.
    assert len(list(tmp_path.iterdir())) == (1 if has_tmpfile else 2)
    with pytest.raises(ZeroDivisionError), create_atomically(tmp_path / "failed"):
        raise ZeroDivisionError
    write_file("second")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == dict.fromkeys(
        ("first", "second"), b"whole"
    )


def list_running_processes(session_id):
    process_ids = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, _, _, session, *_ = path.read_text().rpartition(")")[2].split()
            if int(session) == session_id and state != "Z":
                process_ids.append(int(path.parent.name))
    return process_ids


@pytest.mark.long
def test_a_killed_serve_stops_its_children_and_frees_its_port(tmp_path):
    with run_site("serve", tmp_path) as site:
        httpx.get(f"{site.url}/health/live", timeout=180, trust_env=False).raise_for_status()
        assert len(list_running_processes(site.process.pid)) >= 5
        site.process.kill()
        deadline = time.monotonic() + 120
        while (process_ids := list_running_processes(site.process.pid)) and time.monotonic() < deadline:
            time.sleep(0.1)
        for process_id in process_ids:
            os.kill(process_id, signal.SIGKILL)
    assert not process_ids
    open_listener("127.0.0.1", httpx.URL(site.url).port).close()
