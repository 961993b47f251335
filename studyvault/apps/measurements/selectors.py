"""The measurements and uploads that a person may open. Other apps use `list_visible_sets` and `load_set`."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from django.db.models import Q, QuerySet

from studyvault.apps.accounts.models import User
from studyvault.apps.measurements.documents import Label, UploadCheck, UploadRequest
from studyvault.apps.measurements.models import Share, Upload
from studyvault.apps.measurements.transforms import take_rows
from studyvault.apps.studies import gate
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Role, Stage, Study
from studyvault.apps.studies.permissions import is_model_to_data, require_member, require_not_closed
from studyvault.apps.vault.models import SealedFile
from studyvault.errors import Forbidden, Refusal
from studyvault.records.measurements import Measurements
from studyvault.records.release import Sheet

UPLOADER_ROLES = Role.COORDINATOR, Role.INVESTIGATOR


@dataclass(frozen=True)
class MeasurementSet:
    """A matrix keyed by the team's codes, or by the pseudonyms of the manifest and Step 3's full data.

    Any file derived from the set must include `file.sources` in its own sources.
    """

    id: str
    label: Label
    shared: bool
    keys: Literal["codes", "pseudonyms"]
    file: SealedFile

    @property
    def title(self) -> str:
        origin = "your team's own" if not self.shared else f"shared, by {self.keys[:-1]}"
        return f"{self.label.title} ({origin})"


def list_visible_sets(viewer: Viewer) -> list[MeasurementSet]:
    """Return the latest copy of each shared set, then the team's own uploads."""
    latest_shares = {
        (share.upload_id, share.team_id): share
        for share in _list_visible_shares(viewer).filter(retirement=None).select_related("file")
    }
    sets = [
        MeasurementSet(
            share.id,
            _load_label(viewer, share.label_id),
            True,
            "codes" if share.team_id else "pseudonyms",
            share.file,
        )
        for share in latest_shares.values()
    ]
    for upload in reversed(list_visible_uploads(viewer) if viewer.team else []):
        if upload.passed:
            file = SealedFile.objects.get(id=upload.files["parsed"])
            sets.append(
                MeasurementSet(upload.id, _load_label(viewer, upload.files["label"]), False, "codes", file)
            )
    return sets


def get_visible_set(viewer: Viewer, set_id: str) -> MeasurementSet:
    for measurement_set in list_visible_sets(viewer):
        if measurement_set.id == set_id:
            return measurement_set
    if _list_visible_shares(viewer).filter(id=set_id, retirement__isnull=False).exists():
        raise Refusal("Those measurements have been retired. Use another set.", code="measurements_retired")
    raise Forbidden("Those measurements are not open to you.", code="measurements_not_visible")


def load_set(user: User, study: Study, set_id: str, purpose: str = "analyse") -> Measurements:
    """Read the set whose `MeasurementSet.id` is `set_id` through the gate, as `user`."""
    viewer = Viewer(user, study.id)
    measurement_set = get_visible_set(viewer, set_id)
    measurements = Measurements.from_bytes(gate.read_file(user, measurement_set.file, purpose))
    if measurement_set.keys == "pseudonyms" and not viewer.has_staff_access:
        # A subject may have withdrawn between the sharing and Step 3.
        current_keys = set(gate.load_document(Sheet, user, get_full_data_file_id(viewer), purpose).codes)
        rows = [row for row, key in enumerate(measurements.keys) if key in current_keys]
        if len(rows) < len(measurements.keys):
            return take_rows(measurements, rows, [measurements.keys[row] for row in rows])
    return measurements


def get_full_data_file_id(viewer: Viewer) -> str:
    return viewer.study.releases.filter(step=3).latest("entry__position").file_id


def list_current_shares(study: Study) -> list[Share]:
    """Return the latest copy by pseudonym of each shared set, retired or not, since teams have had it."""
    shares = Share.objects.filter(upload__study=study, team=None).select_related("upload")
    return list({share.upload_id: share for share in shares}.values())


def get_shared_upload_id(study: Study, set_id: str) -> str:
    """Return the ID of the upload behind the shared set `set_id`. Refuse if the set is retired."""
    share = Share.objects.filter(upload__study=study, id=set_id, retirement=None).first()
    if share is None:
        raise Refusal("That is not a set that is now shared.", code="set_not_shared")
    return share.upload_id


def list_retired_sets(viewer: Viewer) -> list[tuple[str, datetime]]:
    """Return the title of each retired set that the viewer had, and when it was retired."""
    shares = _list_visible_shares(viewer).select_related("retirement")
    return [
        (_load_label(viewer, share.label_id).title, share.retirement.created_at)
        for share in {share.upload_id: share for share in shares}.values()
        if hasattr(share, "retirement")
    ]


def can_open_shared_file(viewer: Viewer, file: SealedFile) -> bool:
    return viewer.holds_outcomes or _list_visible_shares(viewer).filter(Q(file=file) | Q(label=file)).exists()


def _list_visible_shares(viewer: Viewer) -> QuerySet[Share]:
    condition = Q(pk__in=[])
    # Under model to data a team's copy has the training rows, which would disclose the split before Step 2.
    is_withheld = is_model_to_data(viewer.study, 1) and viewer.study.stage < Stage.STEP2_OPEN
    if viewer.team and not viewer.must_register and not is_withheld:
        condition |= Q(team=viewer.team)
    if viewer.member and (viewer.holds_outcomes or viewer.is_unblinded):
        condition |= Q(team=None)
    return Share.objects.filter(condition, upload__study=viewer.study)


def _load_label(viewer: Viewer, file_id: str) -> Label:
    return gate.load_document(Label, viewer.user, file_id, "view")


def require_can_upload(viewer: Viewer) -> None:
    get_basis_file_id(viewer)


def get_basis_file_id(viewer: Viewer) -> str:
    """Return the file that lists the specimens the viewer may measure. Refuse if they cannot upload now."""
    require_member(viewer.user, viewer.study, *UPLOADER_ROLES)
    require_not_closed(viewer.study)
    if viewer.team is not None:
        return _get_codes_file_id(viewer)
    if viewer.study.manifest is None:
        raise Refusal(
            "Supply the manifest first. Measurements are matched to its source IDs.", code="manifest_required"
        )
    return viewer.study.manifest.identities_id


def _get_codes_file_id(viewer: Viewer) -> str:
    """Return the latest sheet of an investigator's own codes."""
    release = viewer.team.releases.filter(step__in=(1, 2)).last() if viewer.team else None
    if release is None:
        raise Refusal("Your team gets its codes when the first step opens.", code="codes_not_released")
    if viewer.must_register:
        raise Refusal(
            "Register your model first. Your team gets its codes once it has.", code="registration_required"
        )
    return release.file_id


def list_own_uploads(viewer: Viewer) -> QuerySet[Upload]:
    """Return the uploads of the viewer's team, or those of no team. The gate may still deny their files."""
    return viewer.study.measurement_uploads.filter(team=viewer.team)


def list_visible_uploads(viewer: Viewer) -> list[Upload]:
    """Return the uploads whose request the viewer can open, newest first."""
    uploads = list_own_uploads(viewer).select_related("request", "author", "job")
    return [upload for upload in uploads.reverse() if viewer.can_open(upload.request)]


def read_upload_title(user: User, upload: Upload) -> str:
    request = gate.load_document(UploadRequest, user, upload.request, "view")
    return f"{request.reading.title} ({request.file_name})"


def require_visible_upload(viewer: Viewer, upload: Upload) -> None:
    if not viewer.can_open(upload.request):
        raise Forbidden("That upload is not open to you.", code="upload_not_visible")


def load_upload_details(
    user: User, study: Study, upload: Upload
) -> tuple[UploadRequest, UploadCheck | None, Label | None]:
    """Return the request, the check (None until it has run) and the label (None unless it passed)."""
    require_visible_upload(Viewer(user, study.id), upload)
    files = upload.files
    return (
        gate.load_document(UploadRequest, user, upload.request, "view"),
        gate.load_document(UploadCheck, user, files["check"], "view") if "check" in files else None,
        gate.load_document(Label, user, files["label"], "view") if "label" in files else None,
    )
