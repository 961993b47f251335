"""The requests that the S3 backend sends, as a loopback mock of an older S3 server receives them."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from django.core.files.base import ContentFile

from studyvault.apps.vault.s3 import BucketStorage
from tests.support import services


class MockS3Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def send_reply(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, [name.lower() for name in self.headers]))
        body = b"<Result><UploadId>1</UploadId></Result>"
        self.send_response(200)
        for header in {"Content-Length": len(body), "ETag": "1", "Connection": "close"}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_PUT = do_POST = send_reply


def test_no_request_has_an_optional_checksum_header(monkeypatch):
    for name, value in services.NO_CLOUD_ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    with HTTPServer(("127.0.0.1", 0), MockS3Handler) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        storage = BucketStorage(
            endpoint_url=f"http://127.0.0.1:{server.server_port}",
            **dict.fromkeys(["bucket_name", "region_name", "access_key", "secret_key"], "tests"),
        )
        for size in (10, 9 << 20):
            storage.save("file", ContentFile(bytes(size)))
        storage.open("file").close()
        server.shutdown()
    assert [method for method, _ in server.requests] == ["PUT", "POST", "PUT", "PUT", "POST", "GET"]
    assert [name for _, names in server.requests for name in names if "checksum" in name] == []
