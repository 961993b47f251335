"""The statistician's signed responses to serious findings, which the release of results requires."""

from collections.abc import Iterator
from dataclasses import dataclass

from studyvault.apps.accounts.models import User
from studyvault.apps.scans.models import Response, Scan
from studyvault.apps.scans.selectors import scans, schedule
from studyvault.apps.studies import gate
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Role, Stage, Study
from studyvault.apps.studies.permissions import require_member, require_not_closed
from studyvault.apps.studies.signatures import Statement
from studyvault.apps.vault.selectors import get_sealed_files
from studyvault.errors import Refusal
from studyvault.records.release import Note
from studyvault.scans.report import Finding

FAILED_SCAN_NUMBER = 0
GUARDED_STAGES = (Stage.RESULTS_RELEASED, Stage.CLOSED)
SCANS_UNFINISHED = "The bias scans have not finished."
RESPONSES_OUTSTANDING = "The statistician has not yet responded to every serious finding or failed scan."


@dataclass(frozen=True)
class SignedResponse:
    """`is_carried_over` marks a response that was signed for the same finding in an earlier scan."""

    text: str
    signer: str
    time: str
    is_carried_over: bool


def list_unanswered_numbers(scan: Scan) -> list[int]:
    due_numbers = (
        [FAILED_SCAN_NUMBER] if scan.has_failed and not scan.author_id else range(1, scan.serious + 1)
    )
    answered = set(scan.responses.values_list("number", flat=True)) if due_numbers else set()
    return [number for number in due_numbers if number not in answered]


def list_outstanding_responses(study: Study) -> list[tuple[Scan, int]]:
    """Return the scan and finding number of every response that the study is waiting for."""
    started_scans = [scan for scan in schedule.list_due_scans(study) if not scan._state.adding]
    return [(scan, number) for scan in started_scans for number in list_unanswered_numbers(scan)]


def get_guard_failures(study: Study) -> Iterator[str]:
    """The coordinator also reads these messages, so they do not name the team that a finding concerns."""
    if any(scan._state.adding or scan.job.pending for scan in schedule.list_due_scans(study)):
        yield SCANS_UNFINISHED
    if list_outstanding_responses(study):
        yield RESPONSES_OUTSTANDING


def build_response_statement(user: User, study: Study, scan: Scan, number: int) -> Statement:
    """Build the statement without the response, which is typed on the signing page and added on signing."""
    require_member(user, study, Role.STATISTICIAN)
    require_not_closed(study)
    scan = scans.get_visible_scan(Viewer(user, study.id), scan.id)
    if number not in list_unanswered_numbers(scan):
        raise Refusal(
            "That finding does not exist, or already has its response.",
            code="response_not_due",
            number=number,
        )
    facts = {"scan": scan.id, "finding": number}
    if number == FAILED_SCAN_NUMBER:
        return Statement(study, "finding.answered", "I let the study go on without this scan", facts)
    files = get_sealed_files({"findings": scan.files["findings"]})
    return Statement(
        study, "finding.answered", "I have read this finding, and this is my response", facts, files
    )


def load_finding(user: User, scan: Scan, number: int) -> Finding | None:
    """Return the serious finding with this `number`, or None for the number of a failed scan."""
    return None if number == FAILED_SCAN_NUMBER else scans.load_findings(user, scan).serious[number - 1]


def load_responses(user: User, scan: Scan) -> dict[int, SignedResponse]:
    """Return the scan's responses by finding number."""
    return {
        response.number: _load_response(user, response) for response in scan.responses.select_related("entry")
    }


def _load_response(user: User, response: Response) -> SignedResponse:
    signature = response.entry.header.signatures[0]
    text = gate.load_document(Note, user, response.file_id, "view").reason
    is_carried_over = response.entry.header.facts["scan"] != response.scan_id
    return SignedResponse(text, signature.name, signature.time, is_carried_over)
