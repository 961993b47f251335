"""Gunicorn's configuration. It streams request bodies, so no upload is buffered on disk in plaintext."""

import gc
import socket
from contextlib import suppress
from importlib import import_module
from typing import Any

import django

from studyvault.settings.services import STORAGES
from studyvault.settings.site import LOGGING

worker_class = "gthread"
# Started on demand. `apps.operations.dispatch` limits how many of them run Django.
threads = 256
graceful_timeout = 3
# Closing an idle connection can race with a new request, which would then fail.
keepalive = 0
control_socket_disable = True
# An access log would hold invitation links.
logconfig_dict = LOGGING | {
    "loggers": {"gunicorn.error": {"level": "WARNING"}, "gunicorn.access": {"propagate": False}},
}


def on_starting(server: object) -> None:
    """Import the code once, before forking. This must open no connection, which the processes would share."""
    django.setup()
    storage_module = str(STORAGES["default"]["BACKEND"]).rpartition(".")[0]
    for module_name in ("studyvault.urls", "studyvault.apps.jobs.celery", storage_module):
        import_module(module_name)
    gc.freeze()


def post_request(worker: object, request: object, environ: dict[str, Any], response: Any) -> None:
    """Discard what the client still sends after the response, such as the rest of a rejected upload.

    Closing with unread data resets the connection, which a proxy reports as 502. Gunicorn itself discards
    only 64 KiB, and does so in the thread that accepts connections.
    """
    if response is None:
        return
    client_socket = environ["gunicorn.socket"]
    with suppress(OSError):
        if response.headers_sent:
            client_socket.shutdown(socket.SHUT_WR)
            while client_socket.recv(1 << 16):
                pass
    with suppress(OSError):
        client_socket.shutdown(socket.SHUT_RD)
