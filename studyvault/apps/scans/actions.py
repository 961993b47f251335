"""Scheduling and requesting scans, and signing responses to their findings."""

from dataclasses import replace

from studyvault.apps.accounts.models import User
from studyvault.apps.jobs.actions import enqueue_job
from studyvault.apps.ledger.models import Entry
from studyvault.apps.measurements.selectors import get_visible_set
from studyvault.apps.scans.documents import ScanRequest
from studyvault.apps.scans.models import Response, Scan
from studyvault.apps.scans.selectors import scans, schedule
from studyvault.apps.scans.selectors.responses import FAILED_SCAN_NUMBER, build_response_statement
from studyvault.apps.studies.audit import action, append_ledger_entry, lock_study
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.exposure import list_source_file_ids
from studyvault.apps.studies.models import Role, Study
from studyvault.apps.studies.permissions import require_member, require_not_closed
from studyvault.apps.studies.signatures import Signature, Signer
from studyvault.apps.vault.actions import save_sealed_files, seal_file
from studyvault.errors import Refusal
from studyvault.protocol.shared_comparator import SHARED_EVENT
from studyvault.records.release import Note

TRIGGER_EVENTS = {
    "manifest.adopted",
    "manifest.amended",
    "plan.amended",
    "stage.step1_closed",
    "stage.step2_opened",
    "stage.step2_closed",
    SHARED_EVENT,
}


@action("request_scan")
def request_scan(*, user: User, study: Study, request: ScanRequest) -> Scan:
    """Start an exploratory scan, which uses only the outcomes that `user` may see."""
    require_member(user, study, Role.STATISTICIAN, Role.INVESTIGATOR)
    viewer = Viewer(user, study.id)
    measurement_set, team = get_visible_set(viewer, request.set_id), viewer.team
    scan = Scan(study=study, author=user, team=team)
    if team:
        scans.get_outcomes_file_id(viewer, measurement_set)  # Refuses if the team has no outcomes yet.
        sources = {*list_source_file_ids(user, study), *measurement_set.file.sources}
        scan.request = seal_file(
            request, study_id=study.id, kind="team_scan", team_id=team.id, sources=sources
        )
    else:
        scan.share_id, scan.request = (
            measurement_set.id,
            seal_file(request, study_id=study.id, kind="scan_request"),
        )
    with lock_study(study):
        require_not_closed(study)
        assert study.manifest is not None
        save_sealed_files(scan.request)
        scan.manifest, scan.regions = study.manifest, schedule.get_planned_regions(study)
        scan.job = enqueue_job(
            "team_scan" if team else "scan", study_id=study.id, subject_id=scan.id, owner_id=user.id
        )
        scan.save()
        append_ledger_entry(study, "staff", "scan.requested", user, {"scan": scan.id, "team": scan.team_id})
    return scan


def schedule_scans(study: Study, entry: Entry) -> None:
    """A ledger listener. It runs before the entry's change is applied, so a job decides what is due."""
    if entry.chain == "public" and entry.event in TRIGGER_EVENTS:
        enqueue_job("start_scans", study_id=study.id, subject_id=study.id)


@action("respond")
def sign_response(
    *, user: User, study: Study, scan: Scan, number: int, text: str, signature: Signature
) -> Response:
    build_response_statement(user, study, scan, number)
    if not text.strip():
        raise Refusal("Give a response. It goes into the report.", code="response_blank")
    signer = Signer(user, signature)
    if number != FAILED_SCAN_NUMBER:
        # Record the read, since signing for a file counts as having seen it.
        scans.load_findings(user, Scan.objects.get(id=scan.id))
    kind = "marker_findings" if scan.lock_id else "findings"
    file = seal_file(Note(reason=text.strip()), study_id=study.id, kind=kind, owner_id=user.id)
    with lock_study(study):
        displayed_statement = build_response_statement(user, study, scan, number)
        statement = replace(displayed_statement, files={**displayed_statement.files, "response": file})
        signed_record = signer.sign(displayed_statement).model_copy(update={"digest": statement.digest})
        # The staff chain, since the existence of a finding depends on the outcomes.
        entry = append_ledger_entry(
            study,
            "staff",
            statement.event,
            user,
            statement.facts,
            statement.files,
            signatures=[signed_record],
        )
        return Response.objects.create(scan=scan, number=number, file=file, entry=entry)
