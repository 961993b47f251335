"""`studyvault verify`: checks a bundle, with no server."""

import json
import re
from pathlib import Path

import click
lazy from cryptography.x509 import Certificate, load_pem_x509_certificates

from studyvault.cli.options import INPUT_FILE
from studyvault.errors import Refusal
lazy from studyvault.packages.runtimes import get_local_runtimes
lazy from studyvault.packages.self_test import run_self_test
lazy from studyvault.records.ledger import parse_receipt
lazy from studyvault.verify import verifier

STATUS_LABELS = {"holds": "ok", "fails": "FAILS", "unchecked": "note"}


@click.command("verify")
@click.argument("bundle", type=INPUT_FILE)
@click.option(
    "--receipt", "receipts", type=INPUT_FILE, multiple=True, help="A receipt that was kept. Repeat for more."
)
@click.option("--fingerprint", metavar="HEX", help="The fingerprint of the site's signing key.")
@click.option("--authority", type=INPUT_FILE, help="The time-stamping authority's root certificate, as PEM.")
@click.option("--run-packages", is_flag=True, help="Run the teams' model packages, under bubblewrap.")
@click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON.")
def verify_bundle(
    bundle: Path,
    receipts: tuple[Path, ...],
    fingerprint: str | None,
    authority: Path | None,
    run_packages: bool,
    as_json: bool,
) -> None:
    """Check a study's bundle, with no server. Exits 0 if it is sound, and 1 if not."""

    runtimes = get_local_runtimes() if run_packages else None
    if runtimes:
        run_self_test(runtimes, protected_paths=[])
    with bundle.open("rb") as source:
        report = verifier.verify_bundle(
            source,
            receipts=[parse_receipt(path.read_bytes(), str(path)) for path in receipts],
            fingerprints=[] if fingerprint is None else [_parse_fingerprint(fingerprint)],
            authorities=_read_certificates(authority) if authority else [],
            runtimes=runtimes,
        )
    if as_json:
        click.echo(json.dumps(report.model_dump() | {"verdict": report.verdict}, indent=2))
    else:
        if report.sound:
            click.echo(f"Study: {report.study}\nSigned by the key with fingerprint {report.fingerprint}\n")
        for finding in report.findings:
            click.echo(f"{STATUS_LABELS[finding.status]:<6}{finding.check:<13}{finding.text}")
        click.echo(f"\n{report.verdict}")
    raise SystemExit(0 if report.sound else 1)


def _parse_fingerprint(text: str) -> str:
    digits = re.sub(r"[\s:]", "", text).lower()
    if not re.fullmatch("[0-9a-f]{64}", digits):
        raise Refusal(
            "A fingerprint is 64 hexadecimal digits, as the study's ledger page shows it.",
            code="fingerprint_invalid",
        )
    return digits


def _read_certificates(path: Path) -> list[Certificate]:

    try:
        return load_pem_x509_certificates(path.read_bytes())
    except ValueError:
        raise Refusal(
            f"{path} is not a certificate in PEM form.", code="certificate_invalid", path=path
        ) from None
