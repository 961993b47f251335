"""Runs one command under bubblewrap. This is the only module that starts a team's code.

Files go in and out through anonymous memory, so no plaintext reaches a disk.
"""

import ctypes
import os
import shutil
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO

from pydantic import Field

from studyvault.errors import Refusal
from studyvault.records.base import Record

WORKING_DIRECTORY, INPUT_PATH, OUTPUT_PATH = "/package", "/tmp/input.csv", "/tmp/output.csv"
MAX_LOG_BYTES = 4000
# Programs and shared libraries. Debian reaches BLAS and LAPACK through /etc/alternatives.
SYSTEM_PATHS = tuple(
    map(Path, ("/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache", "/etc/R"))
)
ENVIRONMENT = {
    "PATH": "/usr/bin:/bin",
    "HOME": "/tmp",
    "LANG": "C.UTF-8",
    "TZ": "UTC",
    "PYTHONHASHSEED": "0",
    # Each thread counts as a process, and each allocator arena reserves address space.
    **dict.fromkeys(
        ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "R_RANGER_NUM_THREADS", "MALLOC_ARENA_MAX"), "1"
    ),
}
_MFD_CLOEXEC = 1
_UNPRIVILEGED_ID = "65534"
# Standard output carries the output file alone, and all that the command prints goes to standard error.
_WRAPPER = f'"$@" >&2 || exit; [ ! -f {OUTPUT_PATH} ] || cat {OUTPUT_PATH}'


class Limits(Record):
    """`memory_mib` is each process's address space. `output_mib` applies to each file, and to what is printed."""

    timeout_seconds: float = Field(default=120, gt=0)
    memory_mib: int = Field(default=4096, ge=64)
    process_count: int = Field(default=32, ge=8)
    output_mib: int = Field(default=64, ge=1)


@dataclass(frozen=True)
class SandboxResult:
    """`exit_code` is None after a timeout. `log` is the end of what the command printed."""

    exit_code: int | None
    output: bytes
    log: str


def run_sandboxed(
    command: Sequence[str], files: Mapping[str, bytes], read_only: Sequence[Path], limits: Limits
) -> SandboxResult:
    """Run `command` with copies of `files` (by absolute path), and the host's `read_only` and `SYSTEM_PATHS`.

    Refuses if the sandbox cannot be created, which is never the fault of `command`.
    """
    bubblewrap = shutil.which("bwrap")
    if bubblewrap is None:
        raise Refusal(
            "Model packages run only under bubblewrap, which needs Linux, and bwrap is not on the PATH. "
            "On Debian, install it with: apt install bubblewrap",
            code="bubblewrap_missing",
        )
    mounts = [
        item for path in (*SYSTEM_PATHS, *read_only) for item in ("--ro-bind-try", str(path), str(path))
    ]
    with ExitStack() as stack:
        output, log, status = (stack.enter_context(_create_memory_file()) for _ in range(3))
        descriptors = {
            path: stack.enter_context(_create_memory_file(content)).fileno()
            for path, content in files.items()
        }
        scratch_bytes = sum(map(len, files.values())) + (4 * limits.output_mib << 20)
        arguments = [
            *_build_root_prefix(bubblewrap, mounts, limits),
            *(bubblewrap, "--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"),
            *("--die-with-parent", "--new-session", "--hostname", "sandbox"),
            *("--json-status-fd", str(status.fileno()), "--proc", "/proc", "--dev", "/dev"),
            *chain.from_iterable(
                ("--size", str(scratch_bytes), "--tmpfs", path)
                for path in ("/tmp", "/dev/shm", WORKING_DIRECTORY)
            ),
            *mounts,
            *chain.from_iterable(("--file", str(number), path) for path, number in descriptors.items()),
            *("--remount-ro", "/dev", "--remount-ro", "/", "--chdir", WORKING_DIRECTORY),
            *("prlimit", f"--as={limits.memory_mib << 20}", f"--nproc={limits.process_count}"),
            *(f"--fsize={limits.output_mib << 20}", "--nofile=256", "--core=0"),
            *("sh", "-c", _WRAPPER, "sh", *command),
        ]
        process = subprocess.Popen(
            arguments,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=log,
            # Not --clearenv, which would leave the caller's variables in bubblewrap's own /proc/1/environ.
            env=ENVIRONMENT,
            cwd="/",
            pass_fds=[status.fileno(), *descriptors.values()],
            start_new_session=True,
        )
        try:
            exit_code = process.wait(limits.timeout_seconds)
        except subprocess.TimeoutExpired:
            exit_code = None
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        log_text = _read_tail(log, MAX_LOG_BYTES).decode(errors="replace").strip()
        # The log is shown in terminals and reports, where a control character could forge or break output.
        log_text = "".join(char if char.isprintable() or char == "\n" else " " for char in log_text)
        # Bubblewrap reports an exit code only for a command that it started, and the command cannot reach `status`.
        if exit_code is not None and b'"exit-code"' not in _read_tail(status, MAX_LOG_BYTES):
            raise Refusal(
                f"Bubblewrap could not create its sandbox, so nothing was run. It reported: {log_text}",
                code="sandbox_unavailable",
            )
        return SandboxResult(exit_code, _read_tail(output, limits.output_mib << 20), log_text)


def _build_root_prefix(bubblewrap: str, mounts: Sequence[str], limits: Limits) -> list[str]:
    """Return the arguments that make root start the sandbox as `nobody`, since Linux exempts root from RLIMIT_NPROC.

    The outer bubblewrap only mounts the runtime where `nobody` can reach it. The change of user stops
    --die-with-parent from reaching the sandbox, so `timeout` ends it if the caller is killed.
    """
    if os.geteuid() != 0:
        return []
    return [
        *(bubblewrap, "--dev", "/dev", "--bind", "/proc", "/proc", "--dir", "/tmp"),
        *chain.from_iterable(("--dir", str(Path(path).parent)) for path in (*mounts[2::3], bubblewrap)),
        *(*mounts, "--ro-bind", bubblewrap, bubblewrap),
        *(
            "setpriv",
            "--reuid",
            _UNPRIVILEGED_ID,
            "--regid",
            _UNPRIVILEGED_ID,
            "--clear-groups",
            "--inh-caps=-all",
        ),
        *("timeout", "--foreground", "--signal=KILL", str(limits.timeout_seconds + 60)),
    ]


def _create_memory_file(content: bytes = b"") -> IO[bytes]:
    # Portable builds of Python lack os.memfd_create.
    descriptor = ctypes.CDLL(None, use_errno=True).memfd_create(b"sandbox", _MFD_CLOEXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), "memfd_create failed")
    file = os.fdopen(descriptor, "w+b")
    file.write(content)
    file.seek(0)
    return file


def _read_tail(file: IO[bytes], max_bytes: int) -> bytes:
    file.seek(max(0, file.seek(0, os.SEEK_END) - max_bytes))
    return file.read(max_bytes)
