"""A lab's routes of its shipment."""

from django.http import HttpResponse
from ninja import File, Router, UploadedFile

from studyvault.apps.preparation.actions import shipments
from studyvault.apps.preparation.computations.arrivals import count_statuses
from studyvault.apps.preparation.computations.barcodes import LABEL_STOCKS
from studyvault.apps.preparation.models import Layout
from studyvault.apps.preparation.report.specimens import describe_run_order
from studyvault.apps.preparation.selectors.downloads import build_layout_file, list_label_parts
from studyvault.apps.preparation.selectors.layouts import get_own_layout, read_plate_map, read_statuses
from studyvault.apps.studies.models import Role
from studyvault.display import Section
from studyvault.records.base import Record
from studyvault.web.common.api.auth import ApiRequest, get_action_kwargs
from studyvault.web.common.api.schemas import FILE_RESPONSE
from studyvault.web.common.responses import build_download_response

router = Router()


class ShipmentOut(Record):
    """Counts of tubes, and the names of the files that the caller may download."""

    tubes: int
    arrived: int
    missing: int
    failed: int
    unrecorded: int
    files: list[str]
    sections: list[Section]


class ArrivalsIn(Record):
    """Every other tube has arrived."""

    missing: list[str] = []
    failed: list[str] = []


def present_shipment(request: ApiRequest, layout: Layout) -> ShipmentOut:
    viewer = request.viewer
    plates, files = read_plate_map(viewer, layout), ["shipping-list.csv", "plate-map.pdf", "plate-map.xlsx"]
    if viewer.is_coordinator:
        parts = list_label_parts(plates)
        files += [
            "pick-list.csv",
            *(f"labels-{paper}-{part}.pdf" for paper in LABEL_STOCKS for part in parts),
        ]
    return ShipmentOut(
        **count_statuses(plates, read_statuses(viewer, layout)),
        files=files,
        sections=[describe_run_order(viewer, layout)] if viewer.is_staff else [],
    )


@router.get("/shipment", operation_id="preparation.shipment", response=ShipmentOut)
def get_shipment(request: ApiRequest) -> ShipmentOut:
    """For an investigator: what your lab has recorded of its tubes."""
    return present_shipment(request, get_own_layout(request.viewer))


@router.put("/shipment", operation_id="preparation.record_arrivals", response=ShipmentOut)
def record_arrivals(request: ApiRequest, payload: ArrivalsIn) -> ShipmentOut:
    """Replace your lab's record."""
    shipments.record_arrivals(**get_action_kwargs(request), missing=payload.missing, failed=payload.failed)
    return get_shipment(request)


@router.post("/shipment", operation_id="preparation.upload_arrivals", response=ShipmentOut)
def upload_arrivals(request: ApiRequest, file: File[UploadedFile]) -> ShipmentOut:
    """Update it from the shipping list, with arrived, missing or failed in its status column."""
    shipments.upload_arrivals(
        **get_action_kwargs(request, Role.INVESTIGATOR), content=b"".join(file.chunks())
    )
    return get_shipment(request)


@router.get(
    "/shipment/{shipment_file}", operation_id="preparation.shipment_file", openapi_extra=FILE_RESPONSE
)
def download_shipment_file(request: ApiRequest, shipment_file: str) -> HttpResponse:
    """shipping-list.csv, plate-map.pdf or plate-map.xlsx."""
    return build_download_response(
        build_layout_file(request.viewer, get_own_layout(request.viewer), shipment_file)
    )
