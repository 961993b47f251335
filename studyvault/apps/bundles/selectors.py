"""Reads a user's own bundles and check reports."""

from datetime import timedelta

from django.conf import settings
from django.db.models import OuterRef, QuerySet, Subquery
from django.utils import timezone

from studyvault.apps.bundles.models import Bundle
from studyvault.apps.ledger.models import Entry
from studyvault.apps.ledger.selectors import get_signing_key
from studyvault.apps.studies import gate
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Exposure, Study
from studyvault.apps.studies.selectors.exports import Download
from studyvault.errors import Refusal
from studyvault.records.ledger import compute_fingerprint
from studyvault.verify.report import Report


def is_blind_staff(viewer: Viewer) -> bool:
    """Return whether the viewer is a staff member who has seen no outcome or result of this study."""
    extents = [exposure.extent for exposure in viewer.exposures if exposure.study_id == viewer.study.id]
    return viewer.is_staff and Exposure.Extent.ALL not in extents


def list_own_bundles(viewer: Viewer) -> QuerySet[Bundle]:
    """Return the viewer's bundles and checks, newest first."""
    return Bundle.objects.filter(study=viewer.study, owner=viewer.user).select_related("file").reverse()


def is_stale(viewer: Viewer, bundle: Bundle) -> bool:
    """Return whether the manifest has changed since the bundle was built."""
    return bundle.file_id is not None and bundle.manifest_id != viewer.study.manifest_id


def get_bundle_download(viewer: Viewer, bundle: Bundle) -> Download:
    if bundle.file is None or bundle.is_check:
        raise Refusal(
            "There is no bundle here to download. A worker may still be building it.", code="bundle_not_ready"
        )
    if is_stale(viewer, bundle):
        raise Refusal(
            "The manifest has changed since, and a subject may have withdrawn. Export a new bundle.",
            code="bundle_stale",
        )
    content = gate.read_file(viewer.user, bundle.file, "download")
    return Download(f"bundle-{bundle.id}.zip", content, "application/zip")


def get_check_report(viewer: Viewer, bundle: Bundle) -> Report | None:
    if not (bundle.is_check and bundle.file):
        return None
    return gate.load_document(Report, viewer.user, bundle.file, "view")


def get_site_fingerprint() -> str:
    return compute_fingerprint(bytes(get_signing_key().verify_key).hex())


def list_unstamped_heads() -> QuerySet[Entry]:
    """Each study's public head that has no time-stamp. Empty unless `settings.TSA_URL` is set."""
    if not settings.TSA_URL:
        return Entry.objects.none()
    entries = Entry.objects.filter(study_id=OuterRef("id"), chain="public").order_by("-position")
    heads = Study.objects.annotate(head=Subquery(entries.values("id")[:1])).values("head")
    return Entry.objects.filter(id__in=heads, timestamp=None)


def list_overdue_heads() -> QuerySet[Entry]:
    """The unstamped heads for which workers have had time to make 20 requests."""
    return list_unstamped_heads().filter(
        time__lt=timezone.now() - timedelta(seconds=5 * settings.JOB_LEASE_SECONDS)
    )
