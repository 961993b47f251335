"""The quota on uploads."""

from django.conf import settings
from django.db.models import Sum

from studyvault.apps.vault.models import SealedFile
from studyvault.errors import Refusal


def require_quota(file: SealedFile) -> None:
    """Refuse an upload that would exceed its uploader's quota for its study and kind.

    A quota that people shared would reveal the sizes of others' files. One that kinds shared would let
    measurements use up the space for predictions.
    """
    earlier_uploads = SealedFile.objects.filter(
        study_id=file.study_id, kind=file.kind, uploader_id=file.uploader_id
    )
    used_bytes = earlier_uploads.aggregate(total=Sum("uploaded_bytes", default=0))["total"]
    if used_bytes + file.uploaded_bytes > settings.UPLOAD_QUOTA_GIB * 2**30:
        raise Refusal(
            f"This file would take your uploads of its kind past {settings.UPLOAD_QUOTA_GIB:g} GiB, which is your "
            "quota in this study, so it was not stored. The site's administrator can raise the quota.",
            code="upload_quota_exceeded",
            quota_gib=settings.UPLOAD_QUOTA_GIB,
        )
