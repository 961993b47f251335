"""Assigns requests to threads, so that slow clients cannot occupy those that run Django.

The server has many threads, which mostly wait on sockets. Few of them at a time run Django, since each
of those needs a database connection.
"""

import io
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from wsgiref.types import InputStream, StartResponse, WSGIApplication, WSGIEnvironment

from django.db import connection

APPLICATION_THREAD_COUNT = 8
MAX_ACTIVE_UPLOADS = 4
MAX_BUFFERED_BODY_BYTES = 64 << 10


class RequestDispatcher:
    """WSGI middleware. A small body is read before Django is called.

    A larger one is streamed, since Django must authenticate it before reading it, and encrypt it as it arrives.
    """

    def __init__(self, application: WSGIApplication) -> None:
        self._application = application
        self._executor = ThreadPoolExecutor(APPLICATION_THREAD_COUNT)
        self._upload_semaphore = threading.BoundedSemaphore(MAX_ACTIVE_UPLOADS)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        body_size, stream = int(environ.get("CONTENT_LENGTH") or 0), environ["wsgi.input"]
        if body_size <= MAX_BUFFERED_BODY_BYTES:
            environ["wsgi.input"] = io.BytesIO(stream.read(body_size))
            return self._executor.submit(self._application, environ, start_response).result()
        environ["wsgi.input"] = _UploadStream(stream, self._upload_semaphore)
        with self._upload_semaphore:
            try:
                return self._application(environ, start_response)
            finally:
                connection.close()


class _UploadStream:
    """Releases the semaphore and the thread's database connection while it waits for the client."""

    def __init__(self, stream: InputStream, semaphore: threading.BoundedSemaphore) -> None:
        self._stream, self._semaphore = stream, semaphore

    def read(self, size: int) -> bytes:
        return self._call_released(self._stream.read, size)

    def readline(self, size: int) -> bytes:
        return self._call_released(self._stream.readline, size)

    def _call_released(self, read: Callable[[Any], bytes], size: int) -> bytes:
        connection.close()
        self._semaphore.release()
        try:
            return read(size)
        finally:
            self._semaphore.acquire()
