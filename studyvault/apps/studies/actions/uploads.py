"""Drafts. An upload is sealed and checked by a worker, and changes nothing until it is adopted or locked."""

from collections.abc import Callable, Iterable, Sequence

from pydantic import BaseModel

from studyvault.apps.jobs.actions import enqueue_job
from studyvault.apps.studies.audit import append_ledger_entry, lock_study
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.exposure import list_source_file_ids
from studyvault.apps.studies.models import Draft
from studyvault.apps.studies.selectors.drafts import can_see_draft
from studyvault.apps.vault.actions import save_sealed_files, seal_file
from studyvault.apps.vault.models import SealedFile
from studyvault.apps.vault.selectors import get_file_ids, get_sealed_files
from studyvault.errors import Forbidden
from studyvault.records.drafts import DraftRequest

Content = bytes | Iterable[bytes]


def create_draft(
    draft: Draft,
    request: DraftRequest,
    content: Content | Draft,
    attachments: Sequence[Content],
    get_basis: Callable[[], str],
) -> Draft:
    """Save `draft` and queue its check. `content` may be an earlier draft, to parse its upload with other options.

    `get_basis` returns the ID of the file to check the upload against, and refuses if the upload is not allowed.
    It is called before the files are sealed, and again inside `lock_study`.
    """
    study, user = draft.study, draft.author
    get_basis()
    sources = list_source_file_ids(user, study) if draft.team else []
    if isinstance(content, Draft):
        if not (can_see_draft(Viewer(user, study.id), content) and content.team_id == draft.team_id):
            raise Forbidden("That draft is not open to you.", code="draft_forbidden")
        files = get_sealed_files(content.uploaded_file_ids)
        sources = list({*sources, *content.request.sources})
    else:
        uploads = {"upload": content} | {
            f"attachment/{index}": data for index, data in enumerate(attachments)
        }
        files = {
            name: seal_draft_file(draft, data, sources, uploader_id=user.id) for name, data in uploads.items()
        }
    draft.request = seal_draft_file(draft, request, sources)
    with lock_study(study):
        draft.basis, draft.files = get_basis(), get_file_ids(files)
        save_sealed_files(draft.request, *files.values())
        kind = "check_predictions" if draft.team else "check_manifest"
        if request.has_package or request.provenance:
            kind = "check_package" if request.has_package else "check_reentry"
        draft.job = enqueue_job(kind, study_id=study.id, subject_id=draft.id, owner_id=user.id)
        draft.save()
        append_ledger_entry(
            study, "staff", "draft.uploaded", user, {"draft": draft.id, "team": draft.team_id}
        )
    return draft


def seal_draft_file(
    draft: Draft, content: Content | BaseModel, sources: list[str], kind: str = "", uploader_id: str = ""
) -> SealedFile:
    kind = kind or ("team_work" if draft.team_id else "manifest_draft")
    return seal_file(
        content,
        study_id=draft.study_id,
        kind=kind,
        team_id=draft.team_id or "",
        sources=sources,
        uploader_id=uploader_id,
    )
