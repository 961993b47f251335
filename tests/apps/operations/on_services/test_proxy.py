"""deploy/nginx.conf, in a real nginx, in front of a real site."""

import re
import ssl
import subprocess
from contextlib import ExitStack
from http.client import HTTPSConnection
from pathlib import Path

import httpx

from tests.support.services import Server, find_executable, find_free_ports, wait_until
from tests.support.site import run_site, run_studyvault

CONFIGURATION = Path(__file__).parents[4] / "deploy" / "nginx.conf"
PASSWORD = "a long enough pass phrase"


class Nginx(Server):
    """Its spool directory is removed, so any buffering fails the request."""

    def __init__(self, listen, upstream):
        self.listen, self.upstream = listen, upstream

    def set_up(self):
        request = "req -x509 -newkey rsa:2048 -nodes -keyout privkey.pem -out fullchain.pem -subj /CN=tests"
        command = ["openssl", *request.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
        subprocess.run(command, cwd=self.directory, check=True, capture_output=True)
        text = re.sub("/etc/studyvault/tls|/var/log/nginx", str(self.directory), CONFIGURATION.read_text())
        text = text.replace("listen 443", f"listen 127.0.0.1:{self.listen}")
        text = text.replace("http://127.0.0.1:8000", self.upstream)
        spools = "".join(
            f"{kind}_temp_path spool;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        (self.directory / "nginx.conf").write_text(
            f"daemon off; pid pid; events {{}} http {{ {spools} {text} }}"
        )

    def get_command(self):
        return [find_executable("nginx"), "-p", str(self.directory), "-c", "nginx.conf", "-e", "stderr"]

    def probe(self):
        (self.directory / "pid").stat()
        (self.directory / "spool").rmdir()


def assert_rejected_uploads_get_their_own_status(client):
    for size_mib, expected_status in [(30, 401), (65, 413)] * 3:
        response = client.post("/api/v1/studies/study/shipment", files={"file": bytes(size_mib << 20)})
        assert response.status_code == expected_status and response.json()["code"]


def assert_slow_uploads_do_not_block_the_site(client, ssl_context, form_url):
    """Half of the bodies are small enough to be buffered, and half are streamed."""
    token, address = client.cookies["csrftoken"], client.base_url
    with ExitStack() as stack:
        unfinished_requests = []
        for size in [1000, 100_000] * 20:
            body = f"csrfmiddlewaretoken={token}&padding={len(unfinished_requests)}".ljust(size, "x").encode()
            connection = HTTPSConnection(address.host, address.port, context=ssl_context, timeout=120)
            stack.callback(connection.close)
            headers = {
                "Content-Length": str(size),
                "Content-Type": "application/x-www-form-urlencoded",
                "Cookie": f"csrftoken={token}",
                "Origin": str(address).rstrip("/"),
            }
            connection.request("POST", httpx.URL(form_url).path, body[:500], headers)
            unfinished_requests.append((connection, body[500:]))
        # The timeout is below the 60 s after which idle clients are disconnected.
        for path in ("/health/ready", form_url):
            assert client.get(path, timeout=50).status_code == 200
        assert client.post(form_url, content=body, headers=headers, timeout=50).status_code == 200
        for connection, remainder in unfinished_requests:
            connection.send(remainder)
        assert {connection.getresponse().status for connection, _ in unfinished_requests} == {200}


def test_the_site_works_behind_the_proxy_which_keeps_no_upload_and_no_link(tmp_path):
    (port,) = find_free_ports(1)
    url = f"https://127.0.0.1:{port}"
    with (
        run_site("serve", tmp_path, "--no-worker", STUDYVAULT_URL=url) as site,
        Nginx(port, site.url) as proxy,
    ):
        ssl_context = ssl.create_default_context(cafile=proxy.directory / "fullchain.pem")
        with httpx.Client(base_url=url, verify=ssl_context, trust_env=False, timeout=120) as client:
            assert all(client.get("/health/ready").raise_for_status().json().values())
            link = wait_until(lambda: re.search(r"https://\S+/invitations/(\w+)/", site.output))
            assert "max-age" in client.get(link[0]).raise_for_status().headers["Strict-Transport-Security"]
            form = {"csrfmiddlewaretoken": client.cookies["csrftoken"]}
            response = client.post(
                link[0], data=form, files={"file": bytes(5_000_000)}, headers={"Origin": url}
            )
            assert response.status_code == 200
            assert (
                len(client.get("/static/studyvault/vendor/vega.min.js").raise_for_status().content) > 100_000
            )
            assert_rejected_uploads_get_their_own_status(client)
            assert_slow_uploads_do_not_block_the_site(client, ssl_context, link[0])
        assert httpx.get(site.url, trust_env=False).status_code == 301
        logs = "".join(path.read_text() for path in proxy.directory.glob("*.log"))
        assert "POST 200" in logs and link[1] not in logs
        process = run_studyvault(tmp_path, "check-site", STUDYVAULT_URL=url)
        assert process.returncode == 0, process.stderr


def test_a_non_loopback_host_requires_tls(tmp_path):
    process = run_studyvault(tmp_path, "serve", "--host", "0.0.0.0", "--port", find_free_ports(1)[0])
    assert process.returncode == 2 and "TLS proxy" in process.stderr
