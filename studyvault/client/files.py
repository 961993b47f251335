"""Atomic writes of files that only their owner can read."""

import filecmp
import os
import tempfile
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from studyvault.errors import Refusal


def write_atomically(chunks: Iterable[bytes], target: Path, *, replace: bool) -> Path:
    """Write `chunks` and return the path. Without `replace`, add a numeric suffix if a different file exists."""
    try:
        descriptor, temporary_name = tempfile.mkstemp(dir=target.parent, prefix=".studyvault-")
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.writelines(chunks)
                file.flush()
                os.fsync(file.fileno())
            destination, suffixes = target, count(2)
            while (
                not replace
                and destination.exists()
                and not filecmp.cmp(temporary_name, destination, shallow=False)
            ):
                destination = target.with_stem(f"{target.stem}-{next(suffixes)}")
            return Path(temporary_name).replace(destination)
        finally:
            Path(temporary_name).unlink(missing_ok=True)
    except OSError as error:
        raise Refusal(
            f"{target} cannot be written: {error.strerror}.", code="file_unwritable", path=target
        ) from None
