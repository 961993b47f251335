"""Uploading and adopting the coordinator's manifest."""

from studyvault.apps.accounts.models import User
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.actions import uploads
from studyvault.apps.studies.audit import action, append_ledger_entry, lock_study
from studyvault.apps.studies.models import Draft, ManifestVersion, Role, Study
from studyvault.apps.studies.permissions import require_member, require_not_closed
from studyvault.apps.vault.models import SealedFile
from studyvault.apps.vault.selectors import get_sealed_files
from studyvault.errors import Refusal
from studyvault.records.drafts import DraftRequest


@action("upload_manifest")
def upload_manifest(
    *, user: User, study: Study, request: DraftRequest, content: uploads.Content | Draft
) -> Draft:
    def get_basis() -> str:
        require_member(user, study, Role.COORDINATOR)
        require_not_closed(study)
        return study.manifest.file_id if study.plan and study.manifest else ""

    return uploads.create_draft(Draft(study=study, author=user), request, content, [], get_basis)


@action("adopt_manifest")
def adopt_manifest(*, user: User, study: Study, draft: Draft) -> ManifestVersion:
    """Until the plan is signed, the coordinator alone can replace the manifest."""
    with lock_study(study):
        require_member(user, study, Role.COORDINATOR)
        if study.plan:
            raise Refusal(
                "The plan is signed, so the manifest changes only by an amendment with two signatures.",
                code="manifest_needs_amendment",
            )
        files = get_manifest_files(study, draft)
        if study.manifest and study.manifest.file == files["manifest"]:
            return study.manifest
        entry = append_ledger_entry(study, "public", "manifest.adopted", user, {}, files)
        return add_manifest_version(study, entry)


def get_manifest_files(study: Study, draft: Draft) -> dict[str, SealedFile]:
    draft = study.drafts.get(id=draft.id)
    if draft.team_id or not draft.passed:
        raise Refusal("That upload is not a manifest that has passed its check.", code="manifest_not_checked")
    file_ids = {name: draft.files[name] for name in ("upload", "outline", "identities")}
    return get_sealed_files(file_ids | {"manifest": draft.files["parsed"]})


def add_manifest_version(study: Study, entry: Entry) -> ManifestVersion:
    files = entry.header.files
    study.manifest = ManifestVersion.objects.create(
        study=study,
        number=study.manifests.count() + 1,
        file_id=files["manifest"].id,
        outline_id=files["outline"].id,
        identities_id=files["identities"].id,
        entry=entry,
    )
    study.save(update_fields=["manifest"])
    return study.manifest
