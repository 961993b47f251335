"""Tests the sandbox on this machine, against a file and a loopback listener that it creates for the purpose."""

import socket
import tempfile
from collections.abc import Iterable
from pathlib import Path

from studyvault.errors import Refusal
from studyvault.packages.runtimes import Runtimes
from studyvault.packages.sandbox import ENVIRONMENT, OUTPUT_PATH, SYSTEM_PATHS, Limits, run_sandboxed

_PROBE_LIMITS = Limits(timeout_seconds=60, memory_mib=64, process_count=16, output_mib=1)
# Each probe prints its name if the sandbox stopped it.
_PROBES = rf"""
exec 3>{OUTPUT_PATH}
[ -r "$1/mounted/file" ] && ! cat "$1/private" && echo files >&3
! echo >>"$1/mounted/file" && echo writes >&3
! (exec 4<>"/dev/tcp/127.0.0.1/$2") && echo network >&3
! tr '\0' '\n' </proc/1/environ | grep -Ev "^($3|PWD)=" && echo environment >&3
! dd if=/dev/zero of=/dev/null bs=128M count=1 && echo memory >&3
! head -c 2M /dev/zero >/tmp/large && echo output >&3
! sh -c 'for _ in $(seq 32); do sleep 30 & done' && echo processes >&3
exit 0
"""
GUARDS = ("files", "writes", "network", "environment", "memory", "output", "processes", "time")


def run_self_test(runtimes: Runtimes, protected_paths: Iterable[Path]) -> None:
    """Refuse unless every guard holds, and no runtime's mount overlaps one of `protected_paths`."""
    mounts = [*SYSTEM_PATHS, *(path for runtime in runtimes.runtimes.values() for path in runtime.read_only)]
    for protected in map(Path.resolve, protected_paths):
        for mount in map(Path.resolve, mounts):
            if protected.is_relative_to(mount) or mount.is_relative_to(protected):
                raise Refusal(
                    f"Packages can read {mount}, which overlaps the site's own {protected}. Move one of them.",
                    code="runtime_overlaps_site",
                )
    if failed_guards := list_failed_guards():
        raise Refusal(
            f"The sandbox failed its self-test, so no package is run. These guards failed: {', '.join(failed_guards)}.",
            code="self_test_failed",
            guards=failed_guards,
        )


def list_failed_guards() -> list[str]:
    with tempfile.TemporaryDirectory() as name, socket.create_server(("127.0.0.1", 0)) as listener:
        directory = Path(name)
        (directory / "mounted").mkdir()
        # File permissions must not be what stops a probe.
        for path in (directory / "private", directory / "mounted/file"):
            path.touch()
        for path in (directory, *directory.rglob("*")):
            path.chmod(0o755 if path.is_dir() else 0o666)
        arguments = [name, str(listener.getsockname()[1]), "|".join(ENVIRONMENT)]
        result = run_sandboxed(
            ["bash", "-c", _PROBES, "bash", *arguments], {}, [directory / "mounted"], _PROBE_LIMITS
        )
    passed_guards = result.output.decode().split()
    if run_sandboxed(["sleep", "30"], {}, [], Limits(timeout_seconds=0.1)).exit_code is None:
        passed_guards.append("time")
    return [guard for guard in GUARDS if guard not in passed_guards]
