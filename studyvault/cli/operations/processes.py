"""Starts the web server and the workers as child processes, restarts any that die, and stops them together."""

import signal
import socket
import struct
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence

from studyvault.cli.operations.launcher import STOP_TIMEOUT_SECONDS
from studyvault.cli.operations.overflow import OverflowPool
from studyvault.errors import Refusal
lazy from studyvault.apps.jobs.celery import declare_queues

LAUNCHER = [sys.executable, "-P", "-m", "studyvault.cli.operations.launcher"]
CLIENT_IDLE_TIMEOUT_SECONDS = 60
CommandLine = list[str]


def open_listener(host: str, port: int) -> socket.socket:
    """Bind the socket that gunicorn inherits, so that a port in use is refused before any other work."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise Refusal(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port.",
            code="port_unavailable",
            host=host,
            port=port,
        ) from None
    # Accepted sockets inherit these. Gunicorn has no timeout for a client that stops sending or receiving.
    for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
        listener.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", CLIENT_IDLE_TIMEOUT_SECONDS, 0))
    return listener


def build_web_command(listener: socket.socket, process_count: int) -> CommandLine:
    options = ["--bind", f"fd://{listener.fileno()}", "--workers", str(process_count)]
    return [
        *LAUNCHER,
        "gunicorn",
        "--config",
        "python:studyvault.settings.gunicorn",
        *options,
        "studyvault.wsgi",
    ]


def build_worker_commands(queues: Sequence[str], process_count: int) -> list[CommandLine]:
    """Each process runs one job at a time, so a job that crashes or exhausts memory affects no other."""

    declare_queues()
    celery = [
        *LAUNCHER,
        "celery",
        "--quiet",
        "--app",
        "studyvault.apps.jobs.celery",
        "worker",
        "--pool",
        "solo",
    ]
    worker_options = ["--concurrency", "1", "--without-gossip", "--without-mingle", "--without-heartbeat"]
    return [[*celery, *worker_options, "--queues", queue] for queue in queues for _ in range(process_count)]


def supervise_processes(
    commands: Sequence[CommandLine], on_started: Callable[[], None], listener: socket.socket | None = None
) -> None:
    stop_event = threading.Event()
    for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(signal_number, lambda *_: stop_event.set())

    def start_process(command: CommandLine) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            command,
            # The launcher stops the child when this pipe closes.
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[listener.fileno()] if listener and "gunicorn" in command else [],
        )

    children = [start_process(command) for command in commands]
    overflow_pools = [
        OverflowPool(queue, lambda arguments: start_process([*LAUNCHER, *arguments]))
        for queue in {command[-1] for command in commands if "--queues" in command}
    ]
    try:
        on_started()
        while not stop_event.wait(1):
            children = [
                child if child.poll() is None else start_process(command)
                for child, command in zip(children, commands, strict=True)
            ]
            for pool in overflow_pools:
                pool.start_worker_if_needed()
    finally:
        children += [process for pool in overflow_pools for process in pool.processes]
        for child in children:
            child.terminate()
        deadline = time.monotonic() + STOP_TIMEOUT_SECONDS
        for child in children:
            try:
                child.wait(max(0, deadline - time.monotonic()))
            except subprocess.TimeoutExpired:
                # Its job is not lost: the lease expires, and another worker claims it.
                child.kill()
                child.wait()
