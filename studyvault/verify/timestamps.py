"""Parses RFC 3161 responses, and checks a bundle's time-stamps."""

from collections.abc import Sequence

from asn1crypto.tsp import TimeStampResp
from cryptography.x509 import Certificate, load_der_x509_certificate
from rfc3161_client import TimeStampResponse, VerificationError, VerifierBuilder, decode_timestamp_response

from studyvault.verify.history import History
from studyvault.verify.layout import get_timestamp_path
from studyvault.verify.report import CheckMessages


def sort_certificates(response: bytes) -> bytes:
    """Return `response` with its certificates in DER order, which `decode_timestamp_response` requires.

    Many authorities send them in chain order. The signature does not cover them, so it stays valid.
    """
    token = TimeStampResp.load(response)["time_stamp_token"]
    certificates = [certificate.dump() for certificate in token["content"]["certificates"]]
    return response.replace(b"".join(certificates), b"".join(sorted(certificates)), 1)


def check_timestamps(history: History, authorities: Sequence[Certificate]) -> CheckMessages:
    archive = history.archive
    paths = {path for path in archive.paths if path.startswith("timestamps/")}
    stamped_positions = [
        entry.position for entry in history.public.headers if get_timestamp_path(entry.position) in paths
    ]
    if len(stamped_positions) < len(paths):
        yield "fails", "A time-stamp is for an entry that the bundle does not have."
    for position in stamped_positions:
        response = decode_timestamp_response(archive.read_member(get_timestamp_path(position)))
        entry_hash, info = bytes.fromhex(history.public.hashes[position - 1]), response.tst_info
        label = f"Public entries 1 to {position} existed by {info.gen_time:%Y-%m-%d %H:%M:%S} UTC"
        if info.message_imprint.message != entry_hash:
            yield "fails", f"The time-stamp of public entry {position} is for something else."
        elif not authorities:
            yield "unchecked", f"{label}, by a time-stamp whose signature needs the authority's certificate."
        elif _is_signed_by(response, entry_hash, authorities):
            yield "holds", f"{label}, by the authority's time-stamp."
        elif issuer := _find_missing_issuer(response, authorities):
            yield (
                "unchecked",
                f"The time-stamp of public entry {position} proves nothing without the certificate “{issuer}”. "
                "If that is one of the authority's intermediate certificates, add it to the file of its root.",
            )
        else:
            yield "fails", f"The time-stamp of public entry {position} is not signed by that authority."
    if authorities and not stamped_positions:
        yield "unchecked", "The bundle has no time-stamp."


def _is_signed_by(response: TimeStampResponse, digest: bytes, authorities: Sequence[Certificate]) -> bool:
    try:
        return VerifierBuilder(roots=list(authorities)).build().verify(response, digest)
    except VerificationError:
        return False


def _find_missing_issuer(response: TimeStampResponse, authorities: Sequence[Certificate]) -> str | None:
    """Return the name of the first issuer in the signer's chain that has no certificate in either argument."""
    certificates = [*map(load_der_x509_certificate, response.signed_data.certificates), *authorities]
    issuers_by_subject = {certificate.subject: certificate.issuer for certificate in certificates}
    for signer in response.signed_data.signer_infos:
        issuer, visited = signer.issuer, set()
        while issuer not in visited:
            if issuer not in issuers_by_subject:
                return issuer.rfc4514_string()
            visited.add(issuer)
            issuer = issuers_by_subject[issuer]
    return None
