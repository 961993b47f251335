"""The only way to open a sealed file.

It authorizes every read, records each user's first read of a file, and refuses a read that would be a first
exposure until the user has accepted it.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import IO, cast

from django.db import transaction
from pydantic import BaseModel

from studyvault.apps.accounts.models import User
from studyvault.apps.jobs.models import Job
from studyvault.apps.studies.audit import append_ledger_entry, lock_study, record_refusals
from studyvault.apps.studies.entitlement import FILE_KINDS, Viewer, can_job_open
from studyvault.apps.studies.exposure import ExposureNotAccepted, record_exposure
from studyvault.apps.studies.models import Exposure, Read
from studyvault.apps.vault.models import SealedFile
from studyvault.apps.vault.unseal import unseal_file, unseal_to_tempfile
from studyvault.errors import Forbidden
from studyvault.protocol.source_ids import SourceIdFinder
from studyvault.records.manifest import Identities

Reader = User | Job


def read_file(reader: Reader, file: SealedFile | str, purpose: str) -> bytes:
    return read_file_with_salt(reader, file, purpose)[1]


def load_document[D: BaseModel](
    document_class: type[D], reader: Reader, file: SealedFile | str, purpose: str
) -> D:
    return document_class.model_validate_json(read_file(reader, file, purpose))


def read_earlier_version(user: User, earlier: SealedFile, current: SealedFile, purpose: str) -> bytes | None:
    """Return the file that `current` replaced, to compare the two. None if `user` neither can nor did open it.

    A replaced file may be closed because it holds a withdrawn subject, so the caller must not pass it on whole.
    """
    _authorize_read(user, current, purpose)
    if Read.objects.filter(user=user, file=earlier).exists():
        return unseal_file(earlier)[1]
    return read_file(user, earlier, purpose) if Viewer(user, earlier.study_id).can_open(earlier) else None


def stream_file(user: User, file_id: str, purpose: str) -> AbstractContextManager[IO[bytes]]:
    """For a file that may be too large to hold in memory."""
    file = SealedFile.objects.get(id=file_id)
    _authorize_read(user, file, purpose)
    return unseal_to_tempfile(file)


def read_cached_metadata[T](
    extract: Callable[[bytes], T], user: User, file: SealedFile | str, purpose: str
) -> T:
    """Return `extract(content)`, cached in this process so that a page need not decrypt a large file each time.

    `user` is authorized on every call. The cache outlives a withdrawal, so the value must describe no specimen.
    """
    if isinstance(file, str):
        file = SealedFile.objects.get(id=file)
    _authorize_read(user, file, purpose)
    return cast(T, _extract_metadata(extract, file, file.commitment))


@lru_cache(1000)
def _extract_metadata(extract: Callable[[bytes], object], file: SealedFile, commitment: str) -> object:
    return extract(unseal_file(file)[1])


def read_file_with_salt(reader: Reader, file: SealedFile | str, purpose: str) -> tuple[bytes, bytes]:
    """Return the salt and the content. With the salt, the content can be checked against the ledger's commitment."""
    if isinstance(file, str):
        file = SealedFile.objects.get(id=file)
    if isinstance(reader, User):
        _authorize_read(reader, file, purpose)
    elif not can_job_open(reader, file):
        raise Forbidden(
            f"Job {reader.id} may not open file {file.id}.",
            code="job_file_forbidden",
            job_id=reader.id,
            file_id=file.id,
        )
    return unseal_file(file)


def load_source_id_finder(viewer: Viewer) -> SourceIdFinder | None:
    """Return a matcher for text that `viewer` typed. It shows them no file, so no read is recorded.

    Only staff get one, since a match would confirm anyone else's guess at a source ID.
    """
    if not viewer.is_staff:
        return None
    # Earlier versions have the subjects who withdrew.
    versions = viewer.study.manifests.select_related("identities")
    documents = (Identities.model_validate_json(unseal_file(version.identities)[1]) for version in versions)
    return SourceIdFinder({source_id for document in documents for source_id in document.list_all_ids()})


def needs_consent(viewer: Viewer, file: SealedFile) -> bool:
    """Whether the gate would refuse `file`, which `viewer` can open, until they accept the exposure."""
    return viewer.must_accept_exposure and _reveals_outcomes(viewer, file)


def _reveals_outcomes(viewer: Viewer, file: SealedFile) -> bool:
    kind = FILE_KINDS[file.kind]
    if kind.is_outcome_free is None:
        return kind.reveals_outcomes
    return not kind.is_outcome_free(viewer, file, unseal_file(file)[1])


def _authorize_read(user: User, file: SealedFile, purpose: str) -> None:
    viewer = Viewer(user, file.study_id)
    with record_refusals(user, viewer.study, purpose):
        if not viewer.can_open(file):
            raise Forbidden("That file is not open to you at this stage.", code="file_forbidden")
    if not Read.objects.filter(user=user, file=file).exists():
        _record_first_read(viewer, file, purpose)


def _record_first_read(viewer: Viewer, file: SealedFile, purpose: str) -> None:
    study, user = viewer.study, viewer.user
    facts: dict[str, object] = {"file": file.id, "kind": file.kind, "purpose": purpose}
    exposes = viewer.has_staff_access and not viewer.knows_all_outcomes
    exposes = exposes and FILE_KINDS[file.kind].reveals_outcomes
    if exposes and not _reveals_outcomes(viewer, file):
        # Without this fact, the verifier infers an exposure from the file's kind.
        exposes, facts["outcome_free"] = False, True
    if exposes and viewer.must_accept_exposure:
        raise ExposureNotAccepted
    # Durable, since a caller's rollback must not erase the record of a read.
    with transaction.atomic(durable=True), lock_study(study):
        _, created = Read.objects.get_or_create(user=user, file=file)
        if not created:
            return
        append_ledger_entry(study, "staff", "read", user, facts)
        if exposes:
            reason = f"opened a {file.kind.replace('_', ' ')} file"
            record_exposure(study, user, Exposure.Extent.ALL, file, reason)
