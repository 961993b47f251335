"""Runs gunicorn or Celery as `python -m` would, but with the working directory last in `sys.path`.

Each would otherwise put it first, where a user's own analysis.py would shadow the package.
Standard input must be a pipe from the supervisor: the process stops when that closes.
"""

import os
import runpy
import signal
import sys
import threading
import time
from pathlib import Path

STOP_TIMEOUT_SECONDS = 5


def exit_with_supervisor() -> None:
    """Block until standard input ends, which it does even if the supervisor gets SIGKILL. Then stop this process."""
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(STOP_TIMEOUT_SECONDS)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=exit_with_supervisor, daemon=True).start()
    sys.path.append(str(Path.cwd()))
    runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)
