"""The HTTP client for the API."""

import ipaddress
import json
import ssl
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from email.message import Message
from pathlib import Path, PureWindowsPath
from typing import Any, Self

import httpx
import truststore

from studyvault.client.files import write_atomically
from studyvault.errors import Problem, Refusal

# Receives the fraction completed, in [0, 1].
ProgressCallback = Callable[[float], None]
# In seconds.
RETRY_DELAYS = (0.5, 2, 5)


def _ignore_progress(fraction: float) -> None:
    pass


class ApiError(Refusal):
    """An error response from the server. `status` is its HTTP status, and `code` the API's error code."""

    def __init__(
        self, status: int, code: str, message: str, problems: Sequence[Mapping[str, Any]] = ()
    ) -> None:
        super().__init__(message, code=code)
        self.status, self.problems = status, [Problem(**problem) for problem in problems]


def parse_server_url(url: str) -> str:
    """Return the origin of `url`. Refuses plain HTTP except to a loopback host."""
    try:
        address = httpx.URL(url if "://" in url else f"https://{url}")
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host or address.userinfo:
        raise Refusal(
            "Give the server's address, such as https://studies.example.org, with no name or password in it.",
            code="server_url_invalid",
        )
    if address.scheme == "http" and not _is_loopback(address.host):
        raise Refusal(
            f"Plain http would show your password and data to the network. Use https://{address.host}.",
            code="server_url_insecure",
            host=address.host,
        )
    return f"{address.scheme}://{address.netloc.decode()}"


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Client:
    """A client for the server at `url`, authenticated by `token`.

    Paths are relative to `study`, unless they start with a slash. Responses are decoded JSON.

    A request that would be the user's first exposure raises an `ApiError` with the code `exposure_not_accepted`,
    unless `confirm_exposure` returns true for the server's warning. Then the exposure is accepted, and the request
    is sent again.
    """

    def __init__(
        self,
        url: str,
        token: str = "",
        study: str = "",
        transport: httpx.BaseTransport | None = None,
        confirm_exposure: Callable[[str], bool] = lambda warning: False,
    ) -> None:
        self.url, self.study = parse_server_url(url), study
        self._confirm_exposure = confirm_exposure
        is_plain_http = self.url.startswith("http:")
        self._http = httpx.Client(
            headers={"Authorization": f"Bearer {token}"} if token else {},
            timeout=httpx.Timeout(300, connect=15),
            # Plain http must not leave the machine through a proxy, and has no use for certificates.
            trust_env=not is_plain_http,
            verify=False if is_plain_http else truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            transport=transport,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def get(self, path: str, **query: Any) -> Any:
        return self._request_json("GET", path, repeat=True, params=_drop_none(query))

    def post(self, path: str, body: Any = None, *, repeat: bool = False) -> Any:
        """Pass `repeat=True` if the route is idempotent, to retry when the connection drops."""
        return self._request_json("POST", path, repeat, json=body)

    def put(self, path: str, body: Any) -> Any:
        return self._request_json("PUT", path, repeat=True, json=body)

    def delete(self, path: str) -> Any:
        return self._request_json("DELETE", path, repeat=False)

    def accept_exposure(self) -> None:
        """Choose to see outcomes and results. It is recorded, and cannot be undone."""
        self.post("exposures", repeat=True)

    def items(self, path: str, **query: Any) -> list[Any]:
        """Return the items from all pages of a paginated list."""
        page = self.get(path, **query)
        items = page["items"]
        while page["next"] is not None:
            page = self.get(path, **query, offset=page["next"])
            items += page["items"]
        return items

    def upload(
        self,
        path: str,
        files: Mapping[str, Sequence[Path]],
        fields: Mapping[str, Any],
        progress: ProgressCallback = _ignore_progress,
        *,
        repeat: bool = False,
    ) -> Any:
        """Stream `files` as a multipart POST. Values in `fields` that are not strings are sent as JSON."""
        data = {
            name: value if isinstance(value, str) else json.dumps(value) for name, value in fields.items()
        }
        with ExitStack() as stack:
            parts = [
                (name, (file.name, stack.enter_context(file.open("rb"))))
                for name in files
                for file in files[name]
            ]
            return self._request_json("POST", path, repeat, progress, data=data, files=parts)

    def download(
        self, path: str, target: Path, progress: ProgressCallback = _ignore_progress, **query: Any
    ) -> Path:
        """Save the response to `target` or, if that is a directory, under the server's filename in it.

        A filename from the server never overwrites another file, and a failed download leaves no file.
        """
        with self._open_response("GET", path, repeat=True, params=_drop_none(query)) as response:
            is_explicit_path = not target.is_dir()
            target = target if is_explicit_path else target / _get_filename(response)
            size = int(response.headers.get("Content-Length", 0))

            def iterate_chunks() -> Iterator[bytes]:
                for chunk in response.iter_bytes():
                    yield chunk
                    progress(response.num_bytes_downloaded / size if size else 0)

            return write_atomically(iterate_chunks(), target, replace=is_explicit_path)

    def wait(
        self, job: Mapping[str, Any], progress: ProgressCallback = _ignore_progress, via: str = ""
    ) -> None:
        """Poll until `job` ends, and refuse with its cause unless it succeeded.

        With `via`, poll the `job` field of the resource at that path, and the job's own route if that is null.
        """
        delay = 0.05
        while job["pending"]:
            progress(job["progress"])
            time.sleep(delay)
            job = (via and self.get(via)["job"]) or self.get(f"jobs/{job['id']}")
            delay = min(delay * 1.3, 2)
        if job["state"] != "done":
            raise Refusal(
                f"Job {job['id']} ended as {job['state']}. {job['cause']}".strip(),
                code="job_failed",
                job_id=job["id"],
                state=job["state"],
            )
        progress(1)

    def _request_json(
        self,
        method: str,
        path: str,
        repeat: bool,
        progress: ProgressCallback | None = None,
        **request_options: Any,
    ) -> Any:
        with self._open_response(method, path, repeat, progress, **request_options) as response:
            try:
                return json.loads(response.read() or "null")
            except ValueError:
                raise Refusal(
                    f"{self.url} does not answer as a StudyVault server does.",
                    code="response_not_json",
                    url=self.url,
                ) from None

    @contextmanager
    def _open_response(
        self,
        method: str,
        path: str,
        repeat: bool,
        progress: ProgressCallback | None = None,
        **request_options: Any,
    ) -> Iterator[httpx.Response]:
        path = path if path.startswith("/") else f"/studies/{self.study}/{path}"
        request = self._http.build_request(method, f"{self.url}/api/v1{path}", **request_options)
        if progress:
            request.stream = _ProgressStream(request, progress)
        try:
            with closing(self._send(request, RETRY_DELAYS if repeat else ())) as response:
                yield response
        except httpx.TransportError as error:
            raise Refusal(
                f"The connection to {self.url} failed: {error}", code="connection_failed", url=self.url
            ) from None

    def _send(
        self, request: httpx.Request, delays: Sequence[float], *, may_ask: bool = True
    ) -> httpx.Response:
        response = self._send_with_retries(request, delays)
        if response.is_success:
            return response
        with closing(response):
            error = self._parse_error(response)
        if not (may_ask and error.code == "exposure_not_accepted" and self._confirm_exposure(str(error))):
            raise error
        self.accept_exposure()
        return self._send(request, delays, may_ask=False)

    def _send_with_retries(self, request: httpx.Request, delays: Sequence[float]) -> httpx.Response:
        for delay in delays:
            try:
                response = self._http.send(request, stream=True)
                if response.status_code not in (502, 503, 504):
                    return response
                response.close()
            except httpx.ReadError, httpx.WriteError, httpx.ReadTimeout, httpx.RemoteProtocolError:
                pass
            time.sleep(delay)
        return self._http.send(request, stream=True)

    def _parse_error(self, response: httpx.Response) -> ApiError:
        try:
            return ApiError(response.status_code, **json.loads(response.read()))
        except ValueError, TypeError:
            status_line = f"{response.status_code} {response.reason_phrase}"
            return ApiError(response.status_code, "unknown", f"{self.url} answered “{status_line}”.")


class _ProgressStream(httpx.SyncByteStream):
    def __init__(self, request: httpx.Request, progress: ProgressCallback) -> None:
        self._stream: Any = request.stream
        self._size, self._progress = int(request.headers.get("Content-Length", 0)), progress

    def __iter__(self) -> Iterator[bytes]:
        sent_bytes = 0
        for chunk in self._stream:
            yield chunk
            sent_bytes += len(chunk)
            self._progress(sent_bytes / self._size if self._size else 0)


def _drop_none(query: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in query.items() if value is not None}


def _get_filename(response: httpx.Response) -> str:
    """Attachments are named by other people, so remove directory parts, control characters and leading dots."""
    header = Message()
    header["Content-Disposition"] = response.headers.get("Content-Disposition", "")
    name = PureWindowsPath(header.get_filename("")).name
    return "".join(filter(str.isprintable, name)).lstrip(".") or "download"
