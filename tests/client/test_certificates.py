"""The client's trust in a loopback HTTPS server with a private certificate."""

import ssl
import subprocess
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import certifi

from studyvault.client import Client
from tests.support.refusals import raises_refusal


def test_the_client_trusts_the_systems_certificate_directory_and_no_unknown_certificate(
    tmp_path, monkeypatch
):
    request = "req -x509 -newkey ed25519 -nodes -keyout key -out site.pem -subj /CN=tests -addext"
    for arguments in ([*request.split(), "subjectAltName=IP:127.0.0.1"], ["rehash", "."]):
        subprocess.run(["openssl", *arguments], cwd=tmp_path, check=True, capture_output=True)
    (tmp_path / "api/v1").mkdir(parents=True)
    (tmp_path / "api/v1/me").write_text('{"name": "Ada"}')
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "site.pem", tmp_path / "key")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"https://127.0.0.1:{server.server_port}"
        with Client(url) as client, raises_refusal("connection_failed"):
            client.get("/me")
        # OpenSSL's system store is a bundle and a directory. httpx on its own would read only the bundle.
        monkeypatch.setenv("SSL_CERT_FILE", certifi.where())
        monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
        with Client(url) as client:
            assert client.get("/me") == {"name": "Ada"}
        server.shutdown()
