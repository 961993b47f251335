"""Against `openssl ts`, as an authority on loopback."""

import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509 import load_pem_x509_certificates
from rfc3161_client import decode_timestamp_response

from studyvault.apps.bundles.models import Timestamp
from studyvault.apps.bundles.tasks import timestamp_chain_heads
from studyvault.apps.jobs.registry import PERIODIC_TASKS
from studyvault.apps.ledger.selectors import get_head
from tests.support.bundles import export_bundle
from tests.support.forgery import Forgery, format_findings, get_failures, verify_content

pytestmark = pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
CONFIGURATION = """[tsa]
default_tsa = local
[local]
serial = serial
signer_cert = tsa.pem
signer_key = tsa.key
signer_digest = sha256
default_policy = 1.2.3.4
digests = sha256
ess_cert_id_alg = sha256
"""


def run_openssl(directory, arguments):
    return subprocess.run(
        ["openssl", *arguments.split()], cwd=directory, check=True, capture_output=True
    ).stdout


def create_certificate(directory, name, options=""):
    key = f"-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {name}.key"
    run_openssl(directory, f"req -x509 {key} -subj /CN={name} -out {name}.pem {options}")
    return load_pem_x509_certificates((directory / f"{name}.pem").read_bytes())


def create_signer(directory, issuer):
    usage = "-addext extendedKeyUsage=critical,timeStamping"
    return create_certificate(directory, "tsa", f"-CA {issuer}.pem -CAkey {issuer}.key {usage}")


@pytest.fixture
def authority(tmp_path, settings):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.queries.append(self.rfile.read(int(self.headers["Content-Length"])))
            (tmp_path / "query").write_bytes(server.queries[0 if server.replays else -1])
            self.send_response(200)
            self.end_headers()
            reply = run_openssl(tmp_path, f"ts -reply -config tsa.cnf -queryfile query {server.options}")
            self.wfile.write(server.transform(reply))

    (tmp_path / "tsa.cnf").write_text(CONFIGURATION)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.roots, server.queries, server.replays = create_certificate(tmp_path, "root"), [], False
        server.options, server.transform = "", bytes
        create_signer(tmp_path, "root")
        settings.TSA_URL = f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_timestamping_is_a_periodic_task_and_off_by_default(world):
    assert "studyvault.apps.bundles.tasks.timestamp_chain_heads" in PERIODIC_TASKS
    timestamp_chain_heads()
    assert not Timestamp.objects.exists()


def test_each_new_head_is_stamped_once_and_verified(world, authority, tmp_path):
    timestamp_chain_heads()
    timestamp_chain_heads()
    world.add_team("Gamma")
    timestamp_chain_heads()
    assert len(authority.queries) == 2
    content, last = export_bundle(world, world.ada), get_head(world.study.id, "public")
    assert f"entries 1 to {last.position} existed by" in format_findings(
        verify_content(content, authorities=authority.roots), "holds"
    )
    assert "needs the authority's certificate" in format_findings(verify_content(content), "unchecked")
    (tmp_path / "other").mkdir()
    assert "not signed by that authority" in get_failures(
        content, authorities=create_certificate(tmp_path / "other", "root")
    )

    forgery = Forgery(content)
    (tmp_path / "stamp").write_bytes(forgery.members[f"timestamps/{last.position}.tsr"])
    assert b"OK" in run_openssl(tmp_path, f"ts -verify -in stamp -digest {last.hash} -CAfile root.pem")
    forgery.get_entry("team.added")["facts"]["name"] = "Omega"
    assert "is for something else" in get_failures(forgery.rewrite_ledger())


def test_an_answer_to_another_request_is_not_kept(world, authority, client, settings):
    timestamp_chain_heads()
    world.add_team("Gamma")
    authority.replays = True
    with pytest.raises(ValueError, match="imprint or nonce"):
        timestamp_chain_heads()
    assert Timestamp.objects.count() == 1
    client.force_login(world.coordinator)
    for settings.JOB_LEASE_SECONDS, is_overdue in ((3600, False), (0, True)):
        page = client.get(f"/studies/{world.study.id}/ledger/public/")
        assert ("still has no time-stamp" in page.text) == is_overdue


@pytest.mark.parametrize("sends_intermediate", [True, False])
def test_a_chain_with_an_intermediate_verifies(world, authority, tmp_path, sends_intermediate):
    intermediates = create_certificate(tmp_path, "intermediate", "-CA root.pem -CAkey root.key")
    chain = sorted(
        certificate.public_bytes(Encoding.DER)
        for certificate in create_signer(tmp_path, "intermediate") + intermediates
    )

    def reverse_certificates(reply):
        reply = reply.replace(b"".join(chain), b"".join(reversed(chain)))
        with pytest.raises(ValueError, match="InvalidSetOrdering"):
            decode_timestamp_response(reply)
        return reply

    if sends_intermediate:
        authority.options, authority.transform = "-chain intermediate.pem", reverse_certificates
    timestamp_chain_heads()
    content = export_bundle(world, world.ada)
    report = verify_content(content, authorities=authority.roots)
    assert report.sound
    assert ("by the authority's time-stamp" in format_findings(report, "holds")) == sends_intermediate
    assert ("“CN=intermediate”" in format_findings(report, "unchecked")) != sends_intermediate
    report = verify_content(content, authorities=authority.roots + intermediates)
    assert "by the authority's time-stamp" in format_findings(report, "holds")
