"""Read assay precision."""

from studyvault.apps.preparation.documents.precision import AssayPrecision
from studyvault.apps.preparation.models import Precision
from studyvault.apps.studies import gate
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.vault.models import SealedFile


def list_precision_runs(viewer: Viewer) -> list[Precision]:
    """Return the latest run of each step, or none if `viewer` may not read them."""
    runs = (
        viewer.study.precisions.select_related("file")
        if viewer.has_staff_access or viewer.is_unblinded
        else []
    )
    return sorted({run.step: run for run in runs}.values(), key=lambda run: run.step)


def read_precision(viewer: Viewer) -> list[AssayPrecision]:
    return [
        gate.load_document(AssayPrecision, viewer.user, run.file, "view")
        for run in list_precision_runs(viewer)
        if run.file
    ]


def can_open_precision(viewer: Viewer, file: SealedFile) -> bool:
    # Precision exists only once its step has closed.
    return viewer.has_staff_access or viewer.is_unblinded
