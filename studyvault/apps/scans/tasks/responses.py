"""Carries a signed response over to the scan that replaces its own, so that it is not asked for twice."""

from studyvault.apps.jobs.models import Job
from studyvault.apps.scans.documents import Findings
from studyvault.apps.scans.models import Response, Scan
from studyvault.apps.scans.selectors.responses import FAILED_SCAN_NUMBER
from studyvault.apps.studies import gate


def build_carried_responses(job: Job, scan: Scan, findings: Findings) -> list[Response]:
    """Return an unsaved response for each finding that was answered in an earlier scan of the same data."""
    if scan.author_id or not findings.serious:
        return []
    earlier_responses = Response.objects.filter(
        scan__study=scan.study,
        scan__author=None,
        scan__lock=scan.lock,
        scan__share__upload=scan.share.upload if scan.share else None,
    ).exclude(number=FAILED_SCAN_NUMBER)
    responses_by_finding = {}
    for response in earlier_responses.select_related("scan").order_by("entry__position"):
        earlier_findings = gate.load_document(Findings, job, response.scan.files["findings"], "scan")
        responses_by_finding[earlier_findings.serious[response.number - 1].id] = response
    return [
        Response(scan=scan, number=number, file_id=earlier.file_id, entry_id=earlier.entry_id)
        for number, finding in enumerate(findings.serious, 1)
        if (earlier := responses_by_finding.get(finding.id))
    ]
