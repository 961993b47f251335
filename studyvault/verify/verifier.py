"""Runs every check on a bundle, and collects the results in a report."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import IO

from cryptography.x509 import Certificate

from studyvault.errors import Refusal
from studyvault.packages.runtimes import Runtimes
from studyvault.records.ledger import Receipt, compute_fingerprint
from studyvault.records.restores import list_lossy_restores, list_unaccounted
from studyvault.verify import (
    auditors,
    exposures,
    files,
    method_versions,
    origin,
    packages,
    recomputation,
    restores,
    runnable_models,
    scoring,
    signatures,
    stages,
    timestamps,
    tranches,
)
from studyvault.verify.archive import Archive, check_index
from studyvault.verify.chains import check_anchors, read_chain
from studyvault.verify.history import History
from studyvault.verify.report import CheckMessages, CheckResult, Report, UnsoundBundleError, sanitize_text

MAX_FAILURES_PER_CHECK = 20
PROTOCOL_CHECKS: dict[str, Callable[[History], CheckMessages]] = {
    "signatures": signatures.check_signatures,
    "auditors": auditors.check_auditors,
    "stages": stages.check_stages,
    "locks": stages.check_locks,
    "exposures": exposures.check_exposures,
    "restores": restores.check_restores,
    "scoring": scoring.check_requests,
    "versions": method_versions.check_method_versions,
    "withdrawals": files.check_withdrawals,
    "split": recomputation.check_split,
    "releases": recomputation.check_releases,
    "models": runnable_models.check_models,
    "tranches": tranches.check_tranches,
    "results": recomputation.check_results,
}


def verify_bundle(
    source: IO[bytes],
    *,
    receipts: Sequence[Receipt] = (),
    fingerprints: Collection[str] = (),
    authorities: Sequence[Certificate] = (),
    runtimes: Runtimes | None = None,
) -> Report:
    """Verify the bundle in `source`, and its origin against `receipts`, `fingerprints` and `authorities`.

    A damaged or forged bundle gives an unsound report. Refusal is raised only if `source` is not a bundle, or
    is one that this version cannot open. Model packages are run only if `runtimes` is given.
    """
    try:
        archive = Archive(source)
    except Refusal:
        raise
    except Exception as error:
        return Report(sound=False, findings=[_build_failure("index", error)])
    index, findings = archive.index, _run_check("index", partial(check_index, archive))
    try:
        public = read_chain(archive, "public")
        staff = read_chain(archive, "staff") if "staff" in index.heads else None
        if index.full and staff is None:
            raise UnsoundBundleError("The bundle claims to be full, but has no staff chain.")
    except Exception as error:
        return Report(sound=False, findings=[*findings, _build_failure("chain", error)])
    history = History(archive, public, staff)
    message = f"All {len(history.headers):,} entries are linked, signed and in order, and none is missing from the end."
    findings.append(CheckResult(check="chain", status="holds", text=message))
    findings += _run_check("anchors", partial(check_anchors, public, staff))
    findings += _run_check("commitments", partial(files.check_commitments, history))
    # These checks read files and anchors, so after an earlier failure they would only repeat it.
    if all(finding.status != "fails" for finding in findings):
        for check_name, check_function in PROTOCOL_CHECKS.items():
            findings += _run_check(check_name, partial(check_function, history))
        findings += _run_check("packages", partial(packages.check_packages, history, runtimes))
    findings += _run_check("origin", partial(origin.check_origin, history, receipts, fingerprints))
    findings += _run_check("time-stamps", partial(timestamps.check_timestamps, history, authorities))
    if any(finding.status == "fails" for finding in findings):
        return Report(sound=False, findings=findings)
    return Report(
        sound=True,
        origin=origin.classify_origin(history, receipts, fingerprints),
        study=sanitize_text(
            str(history.list_entries("study.created", "study.renamed")[-1].facts.get("name"))
        ),
        full=index.full,
        fingerprint=compute_fingerprint(index.public_key),
        redacted=len(archive.redacted),
        restores=len(list_lossy_restores(public.headers)),
        unaccounted=bool(list_unaccounted(public.headers)),
        findings=findings,
    )


def _run_check(check_name: str, iter_messages: Callable[[], CheckMessages]) -> list[CheckResult]:
    """Return a check's failures if it has any, and otherwise all of its results."""
    results = []
    try:
        for status, text in iter_messages():
            results.append(CheckResult(check=check_name, status=status, text=sanitize_text(text)))
    # A malicious bundle can make a check raise any exception, and each must count as a failure.
    except Exception as error:
        results.append(_build_failure(check_name, error))
    failures = [finding for finding in results if finding.status == "fails"]
    if failures[MAX_FAILURES_PER_CHECK:]:
        failures[MAX_FAILURES_PER_CHECK:] = [
            _build_failure(
                check_name, UnsoundBundleError(f"And {len(failures) - MAX_FAILURES_PER_CHECK:,} more faults.")
            )
        ]
    return failures or results


def _build_failure(check_name: str, error: Exception) -> CheckResult:
    cause = f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
    text = (
        str(error)
        if isinstance(error, UnsoundBundleError)
        else f"The bundle is malformed, so this check stopped ({cause})."
    )
    return CheckResult(check=check_name, status="fails", text=sanitize_text(text))
