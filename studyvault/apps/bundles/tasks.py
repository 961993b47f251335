"""The job that builds a bundle, and the periodic task that requests RFC 3161 timestamps."""

import ssl
from collections.abc import Iterator

import httpx
import truststore
from django.conf import settings
from rfc3161_client import HashAlgorithm, PKIStatus, TimestampRequestBuilder, decode_timestamp_response

from studyvault.apps.bundles.models import Bundle, Timestamp
from studyvault.apps.bundles.selectors import get_site_fingerprint, list_unstamped_heads
from studyvault.apps.jobs.models import Job
from studyvault.apps.jobs.registry import CommitCallback, ProgressCallback
from studyvault.apps.ledger.models import Entry
from studyvault.apps.vault.actions import save_sealed_files, seal_file
from studyvault.apps.vault.tempfiles import open_encrypted_tempfile
from studyvault.verify.report import Report
lazy from studyvault.apps.bundles.archive import build_archive
lazy from studyvault.verify.timestamps import sort_certificates
lazy from studyvault.verify.verifier import verify_bundle

TSA_TIMEOUT_SECONDS = 5


def timestamp_chain_heads() -> None:
    """Timestamp each study's public head, if `settings.TSA_URL` is set.

    It stops at the first failure, so that an unreachable authority does not delay other periodic tasks.
    """
    for entry in list_unstamped_heads():
        Timestamp.objects.get_or_create(entry=entry, defaults={"response": _request_timestamp(entry)})


def _request_timestamp(entry: Entry) -> bytes:
    request = TimestampRequestBuilder(entry.text.encode(), HashAlgorithm.SHA256).build()
    http_response = httpx.post(
        settings.TSA_URL,
        content=request.as_bytes(),
        headers={"Content-Type": "application/timestamp-query"},
        timeout=TSA_TIMEOUT_SECONDS,
        verify=truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
    ).raise_for_status()
    content = sort_certificates(http_response.content)
    response = decode_timestamp_response(content)
    if response.status != PKIStatus.GRANTED:
        raise ValueError(f"the timestamp authority returned status {response.status}, expected GRANTED")
    if (response.tst_info.message_imprint.message.hex(), response.tst_info.nonce) != (
        entry.hash,
        request.nonce,
    ):
        raise ValueError("the timestamp response's message imprint or nonce differs from the request's")
    return content


def build_bundle(job: Job, progress: ProgressCallback) -> CommitCallback:
    """Build and seal the ZIP file or, for a check, the verifier's report on it."""
    bundle = Bundle.objects.get(id=job.subject_id)
    manifest_id = bundle.study.manifest_id
    chunks = build_archive(bundle.owner, bundle.study, outcomes=bundle.outcomes, progress=progress)
    content: Iterator[bytes] | Report = chunks
    if bundle.is_check:
        with open_encrypted_tempfile(chunks) as source:
            content = verify_bundle(source, fingerprints=[get_site_fingerprint()])
    file = seal_file(content, study_id=bundle.study_id, kind="export", owner_id=bundle.owner_id)

    def commit() -> None:
        save_sealed_files(file)
        Bundle.objects.filter(id=bundle.id).update(file=file, manifest=manifest_id)

    return commit
