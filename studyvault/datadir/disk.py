"""Durable writes."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

PARTIAL_SUFFIX = ".studyvault-partial"


def fsync_paths(*paths: Path) -> None:
    """Flush each file's content, or each directory's entries, to disk."""
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def create_atomically(target: Path) -> Iterator[IO[bytes]]:
    """Yield a file that appears as `target`, whole and durable, only if the block succeeds.

    The file has no name until then, so a killed process leaves nothing. On a file system without O_TMPFILE,
    such as NFS, it has a temporary name, and the next call for that directory deletes an abandoned one.
    """
    _delete_abandoned_files(target.parent)
    with ExitStack() as stack:
        try:
            descriptor = os.open(target.parent, os.O_TMPFILE | os.O_WRONLY, 0o600)
            temporary_name = None
        except AttributeError, OSError:
            descriptor, temporary_name = tempfile.mkstemp(PARTIAL_SUFFIX, f"{target.name}.", target.parent)
            stack.callback(Path(temporary_name).unlink, missing_ok=True)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        file = stack.enter_context(os.fdopen(descriptor, "wb"))
        yield file
        file.flush()
        os.fsync(descriptor)
        if temporary_name:
            Path(temporary_name).rename(target)
        else:
            os.link(f"/proc/self/fd/{descriptor}", target, follow_symlinks=True)
    fsync_paths(target.parent)


def _delete_abandoned_files(directory: Path) -> None:
    for path in directory.glob(f"*{PARTIAL_SUFFIX}"):
        # The lock fails while the file's writer is alive.
        with suppress(OSError), path.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            path.unlink()
