"""Uploading and sharing measurements. Files are sealed on arrival, and a worker parses them."""

from collections.abc import Iterable, Sequence

from pydantic import BaseModel

from studyvault.apps.accounts.models import User
from studyvault.apps.jobs.actions import enqueue_job
from studyvault.apps.measurements.changes import RETIRED_EVENT, RetirementChange, SharingChange
from studyvault.apps.measurements.documents import Label, UploadRequest
from studyvault.apps.measurements.models import Upload
from studyvault.apps.measurements.selectors import (
    get_basis_file_id,
    get_shared_upload_id,
    require_can_upload,
    require_visible_upload,
)
from studyvault.apps.studies import gate
from studyvault.apps.studies.actions.proposals import open_proposal, require_reason
from studyvault.apps.studies.audit import action, append_ledger_entry, lock_study
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.exposure import list_source_file_ids
from studyvault.apps.studies.models import Proposal, Role, Study
from studyvault.apps.studies.permissions import require_member
from studyvault.apps.vault.actions import save_sealed_files, seal_file
from studyvault.apps.vault.models import SealedFile
from studyvault.apps.vault.selectors import get_file_ids, get_sealed_files
from studyvault.errors import Refusal
from studyvault.protocol.shared_comparator import SHARED_EVENT
from studyvault.records.release import Note

Content = bytes | Iterable[bytes]


@action("upload_measurements")
def upload_measurements(
    *,
    user: User,
    study: Study,
    request: UploadRequest,
    content: Content | Upload,
    sheet: Content | None = None,
) -> Upload:
    """`content` may be an earlier upload, whose files are then parsed again with the new `request`."""
    viewer = Viewer(user, study.id)
    require_can_upload(viewer)
    upload = Upload(study=study, team=viewer.team, author=user)
    sources = list_source_file_ids(user, study) if viewer.team else []
    if isinstance(content, Upload):
        require_visible_upload(viewer, content)
        files = get_sealed_files(
            {name: file for name, file in content.files.items() if name in ("upload", "sheet")}
        )
        sources = list({*sources, *content.request.sources})
    else:
        files = {"upload": seal_upload_file(upload, content, sources, uploader_id=user.id)}
    if sheet is not None:
        files["sheet"] = seal_upload_file(upload, sheet, sources, uploader_id=user.id)
    upload.request = seal_upload_file(upload, request, sources)
    with lock_study(study):
        upload.files = get_file_ids(files) | {"basis": get_basis_file_id(Viewer(user, study.id))}
        save_sealed_files(upload.request, *files.values())
        upload.job = enqueue_job(
            "check_measurements", study_id=study.id, subject_id=upload.id, owner_id=user.id
        )
        upload.save()
        append_ledger_entry(
            study, "staff", "measurements.uploaded", user, {"upload": upload.id, "team": upload.team_id}
        )
    return upload


def seal_upload_file(
    upload: Upload, content: Content | BaseModel, sources: list[str], uploader_id: str = ""
) -> SealedFile:
    kind = "team_measurements" if upload.team_id else "source_measurements"
    return seal_file(
        content,
        study_id=upload.study_id,
        kind=kind,
        team_id=upload.team_id or "",
        sources=sources,
        uploader_id=uploader_id,
    )


@action("propose_sharing")
def propose_sharing(
    *,
    user: User,
    study: Study,
    upload: Upload,
    withheld: Sequence[str] = (),
    withhold_limits: bool = False,
    replaces: str = "",
) -> Proposal:
    """Sharing an upload again replaces its earlier copies.

    `withheld` names features that teams do not get. With `withhold_limits`, teams get `< LOD` in place of `<5`.
    `replaces` is the ID of a shared set, which is retired when this one takes effect.
    """
    require_member(user, study, Role.COORDINATOR)
    upload.refresh_from_db()
    if upload.study_id != study.id or upload.team_id or not upload.passed:
        raise Refusal(
            "Only a coordinator's upload that has passed its check can be shared.",
            code="upload_not_shareable",
        )
    if gate.load_document(Label, user, upload.files["label"], "view").predates_limit_marks:
        raise Refusal(
            "Release 0.1.0 read this upload, and overwrote values in any feature with limit marks. "
            "Upload the file again, or choose “Check again” on the upload's page, and share the new upload.",
            code="upload_predates_limit_marks",
        )
    facts = {"upload": upload.id} | ({"retires": get_shared_upload_id(study, replaces)} if replaces else {})
    options = Note(withheld=sorted(set(withheld)), withhold_limits=withhold_limits)
    note = seal_file(options, study_id=study.id, kind="note")
    return open_proposal(SharingChange(), user, study, lambda: (SHARED_EVENT, facts), {"note": note})


@action("propose_retirement")
def propose_retirement(*, user: User, study: Study, set_id: str, reason: str) -> Proposal:
    require_member(user, study, Role.COORDINATOR)
    note = seal_file(Note(reason=require_reason(reason)), study_id=study.id, kind="reason")
    return open_proposal(
        RetirementChange(),
        user,
        study,
        lambda: (RETIRED_EVENT, {"retires": get_shared_upload_id(study, set_id)}),
        {"note": note},
    )
