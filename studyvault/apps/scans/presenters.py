"""Scans, responses and benchmark rules as lists, reports and signing previews show them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from studyvault.apps.jobs.models import Job
from studyvault.apps.scans.documents import FittedRules
from studyvault.apps.scans.models import Scan
from studyvault.apps.scans.selectors import benchmarks, responses, scans
from studyvault.apps.studies import gate
from studyvault.apps.studies.entitlement import Viewer, can_see_results
from studyvault.apps.studies.models import Proposal
from studyvault.apps.studies.stages import TRANSITIONS_BY_EVENT
from studyvault.display import Block, Paragraph, Section
from studyvault.display.numbers import format_count
from studyvault.scans.charts import build_profile_chart
from studyvault.scans.describing import describe_finding, describe_rule
from studyvault.scans.report import Finding

FAILED_SCAN_TEXT = "The scan failed."
STATUS_LABELS = {
    "assay_type_needed": "No conclusion: the assay type is needed",
    "nothing_checked": "Nothing was checked",
    "partly_checked": "Partly checked, with no serious finding",
    "checked": "No serious finding",
    "": "Done by an earlier version: open it to see what was checked",
}


@dataclass(frozen=True)
class ScanRow:
    """A scan as both pages and the API list it. `job` is None if the viewer may not follow it."""

    scan: Scan
    state: str
    is_current: bool
    job: Job | None

    @property
    def is_replaced(self) -> bool:
        return not self.scan.author_id and not self.is_current


def build_scan_rows(viewer: Viewer, visible_scans: list[Scan]) -> list[ScanRow]:
    current_ids = scans.list_current_scan_ids(viewer.study) if viewer.has_staff_access else set()
    rows = []
    for scan in visible_scans:
        is_current = scan.id in current_ids
        state = _format_state(viewer, scan, is_current)
        rows.append(ScanRow(scan, state, is_current, scans.get_followed_job(viewer, scan)))
    return rows


def _format_state(viewer: Viewer, scan: Scan, is_current: bool) -> str:
    """For a blind statistician, the text does not depend on the findings."""
    unanswered_count = len(responses.list_unanswered_numbers(scan)) if is_current else 0
    if not scan.files:
        return "Failed" + ", without a response" * bool(unanswered_count) if scan.has_failed else "Running"
    if viewer.is_blind_statistician or scan.team_id:
        return "Done"
    if not scan.serious:
        return STATUS_LABELS[scan.status]
    suffix = f", {unanswered_count} without a response" if unanswered_count else ""
    return format_count(scan.serious, "serious finding") + suffix


def format_response(response: responses.SignedResponse | None) -> str:
    if response is None:
        return "The statistician has signed no response."
    origin = ", to this finding in an earlier scan" * response.is_carried_over
    return f"Response, signed by {response.signer} on {response.time[:10]}{origin}: {response.text}"


def describe_scans(viewer: Viewer) -> Iterator[Section]:
    """Yield the full report's sections on scans and benchmark rules."""
    if not (viewer.member and (viewer.holds_outcomes or viewer.is_unblinded)):
        return
    current_ids, blocks = scans.list_current_scan_ids(viewer.study), list[Block]()
    for scan in scans.list_study_scans(viewer):
        # A scan that an amendment replaced stays in the report if it had a finding or a response.
        is_unresolved = scan.serious or scan.status == "assay_type_needed"
        if scan.id in current_ids or scan.responses.exists() or (is_unresolved and not scan.author_id):
            blocks += _describe_scan(viewer, scan, scan.id in current_ids)
    if blocks:
        yield Section(title="Bias scans", blocks=blocks)
    yield from describe_benchmarks(viewer)


def _describe_scan(viewer: Viewer, scan: Scan, is_current: bool) -> Iterator[Block]:
    signed_responses = responses.load_responses(viewer.user, scan)
    qualifier = "" if is_current else " (an unplanned scan)" if scan.author_id else " (since replaced)"
    if not scan.files:
        state = "has not finished."
        if scan.has_failed:
            state = f"failed. {format_response(signed_responses.get(responses.FAILED_SCAN_NUMBER))}"
        yield Paragraph(text=f"{scan.title}{qualifier}: the scan {state}", tone="warning")
        return
    findings = scans.load_findings(viewer.user, scan)
    yield findings.summary.describe_headline(f"{findings.subject}{qualifier}: ")
    for number, finding in enumerate(findings.findings, 1):
        yield describe_finding(finding)
        if finding.serious:
            yield Paragraph(text=format_response(signed_responses.get(number)), tone="note")
    yield from findings.summary.describe_unchecked()
    if findings.profile and findings.profile.is_mz:
        yield build_profile_chart(findings.profile, math.log10(findings.threshold))


def describe_for_signing(viewer: Viewer, proposal: Proposal) -> Iterator[Section]:
    """Yield each visible scan's conclusion, for a proposal to release the results or close the study."""
    if (
        proposal.kind != "stage"
        or TRANSITIONS_BY_EVENT[proposal.event].target_stage not in responses.GUARDED_STAGES
    ):
        return
    if viewer.is_blind_statistician:
        text = "You have not read the bias scans, which show outcomes. They may have checked nothing."
        yield Section(title="Bias scans", blocks=[Paragraph(text=text, tone="warning")])
        return
    current_ids, blocks = scans.list_current_scan_ids(viewer.study), list[Block]()
    for scan in scans.list_visible_scans(viewer):
        if scan.id in current_ids and scan.files:
            findings = scans.load_findings(viewer.user, scan)
            blocks.append(findings.summary.describe_headline(f"{findings.subject}: "))
            blocks += (describe_finding(finding, brief=True) for finding in findings.findings)
            blocks += findings.summary.describe_unchecked()
        elif scan.id in current_ids:
            text = f"{scan.title}: Nothing was checked, since the scan has no result."
            blocks.append(Paragraph(text=text, tone="warning"))
    if blocks:
        yield Section(title="Bias scans", blocks=blocks)


def describe_benchmarks(viewer: Viewer) -> Iterator[Section]:
    if not (can_see_results(viewer) and viewer.study.has_closed(2)):
        return
    blocks: list[Block] = []
    for benchmark in benchmarks.list_entered_benchmarks(viewer.study):
        if benchmark.files:
            fitted = gate.load_document(FittedRules, viewer.user, benchmark.files["rules"], "view")
            for rule in fitted.rules:
                name = f"{rule.name} on {fitted.title}"
                blocks.append(describe_rule(rule, name, caption=name))
        elif benchmark.job.state != Job.State.DONE:
            blocks.append(Paragraph(text="The rules of one shared set could not be fitted.", tone="warning"))
    if blocks:
        intro = (
            "Routine statistics on the shared measurements, fitted on the training part and scored in Step 2 as "
            f"“{benchmarks.BENCHMARK_TEAM}”. They are never confirmatory. "
            "A model has shown little unless it beats both rules."
        )
        yield Section(title="Benchmark rules", blocks=[Paragraph(text=intro), *blocks])


def describe_response_statement(scan: Scan, finding: Finding | None) -> list[Section]:
    """Describe what a response is signed for. `finding` is None for a scan that failed."""
    if finding is None:
        text = f"{FAILED_SCAN_TEXT} See why, or try again. Otherwise say why the study can go on without it."
        return [Section(title=scan.title, blocks=[Paragraph(text=text, tone="warning")])]
    advice = "Say what caused it, what was done, and what it means for the results. A signed response cannot be changed."
    return [
        Section(
            title=scan.title, blocks=[Paragraph(text=finding.message, tone="serious"), Paragraph(text=advice)]
        )
    ]
