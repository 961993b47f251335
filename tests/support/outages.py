"""Storage outages inside the test process."""

import errno
import os
from contextlib import contextmanager
from unittest import mock


@contextmanager
def simulate_outage(outage, directory):
    """`outage` is "unmounted", which leaves an empty directory in place of `directory`, or "full"."""
    if outage == "full":
        with mock.patch("os.fsync", side_effect=OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))):
            yield
        return
    mounted_directory = directory.rename(directory.with_suffix(".mounted"))
    directory.mkdir()
    yield
    # This fails if anything was written to the mount point.
    directory.rmdir()
    mounted_directory.rename(directory)
