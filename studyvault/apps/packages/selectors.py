"""Reads of packages' records, the markers that a package can use, and the locks that can be entered again."""

from collections.abc import Iterator
from dataclasses import dataclass

from studyvault.apps.accounts.models import User
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies import analyses, gate
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Lock, Member, Role, Study
from studyvault.apps.studies.selectors.locks import list_visible_locks
from studyvault.apps.vault.models import SealedFile
from studyvault.protocol.model_to_data import FEATURE_NAMES_FILE
from studyvault.protocol.shared_comparator import list_shared_entries
from studyvault.records.ledger import Header
from studyvault.records.packages import FeatureNames, PackageRecord, Provenance


@dataclass(frozen=True)
class LockedPackage:
    """`check` is None for a re-entered formula or workbench model.

    `application` is None unless the site has applied the package, and the viewer may know how that went.
    """

    lock: str
    team: str
    step: int
    number: int
    check: PackageRecord | None
    application: PackageRecord | None
    provenance: Provenance | None


@dataclass(frozen=True)
class EarlierLock:
    id: str
    title: str


def can_open_application(viewer: Viewer, file: SealedFile) -> bool:
    """An application exists only once its step has closed."""
    is_own = viewer.team is not None and viewer.team.id == file.team_id
    return viewer.can_see_step(1) or (is_own and viewer.is_unblinded)


def can_open_feature_names(viewer: Viewer, file: SealedFile) -> bool:
    """A team gets the names once the sharing has been countersigned."""
    return viewer.has_staff_access or (
        viewer.team is not None and file.id in _list_feature_file_ids(viewer.study)
    )


def list_public_headers(study: Study) -> list[Header]:
    return [
        entry.header for entry in Entry.objects.filter(study_id=study.id, chain="public").order_by("position")
    ]


def read_feature_names(viewer: Viewer) -> list[str]:
    """Return the features of the sets that are shared under model to data."""
    file_ids = _list_feature_file_ids(viewer.study) if viewer.team or viewer.has_staff_access else []
    documents = (gate.load_document(FeatureNames, viewer.user, file_id, "view") for file_id in file_ids)
    return list(dict.fromkeys(name for document in documents for name in document.names))


def iter_locked_packages(viewer: Viewer) -> Iterator[LockedPackage]:
    for lock in list_visible_locks(viewer):
        file_ids = {name: file.id for name, file in lock.entry.header.files.items()}
        if not file_ids.keys() & {"package_record", "provenance"}:
            continue
        entry = analyses.find_application(lock) if viewer.can_see_step(1) or viewer.is_unblinded else None
        check, application = (
            gate.load_document(PackageRecord, viewer.user, file_id, "view") if file_id else None
            for file_id in (
                file_ids.get("package_record"),
                entry.header.files["record"].id if entry else None,
            )
        )
        provenance_id = file_ids.get("provenance")
        provenance = (
            gate.load_document(Provenance, viewer.user, provenance_id, "view") if provenance_id else None
        )
        yield LockedPackage(lock.id, lock.team.name, lock.step, lock.number, check, application, provenance)


def find_earlier_locks(user: User, study: Study) -> list[Lock]:
    """Return the locks of the user's teams in other studies, where the user can still open them."""
    members = Member.objects.filter(user=user, role=Role.INVESTIGATOR, left_at=None).exclude(study=study)
    return [
        lock
        for member in members.order_by("created_at")
        for lock in list_visible_locks(Viewer(user, member.study_id))
    ]


def list_earlier_locks(viewer: Viewer) -> list[EarlierLock]:
    """No file is opened, so a listing writes nothing to another study's ledger."""
    return [
        EarlierLock(
            lock.id, f"{lock.study.name}: Step {lock.step}, model {lock.number}, {lock.created_at:%Y-%m-%d}"
        )
        for lock in (find_earlier_locks(viewer.user, viewer.study) if viewer.team else [])
    ]


def _list_feature_file_ids(study: Study) -> list[str]:
    if not (study.signed_plan and study.signed_plan.model_to_data):
        return []
    return [
        header.files[FEATURE_NAMES_FILE].id for header in list_shared_entries(3, list_public_headers(study))
    ]
