"""The route of assay precision."""

from ninja import Router

from studyvault.apps.preparation.api.layouts import FlowOut
from studyvault.apps.preparation.documents.precision import AssayPrecision
from studyvault.apps.preparation.presenters.precision import describe_precision
from studyvault.apps.preparation.selectors.precision import read_precision
from studyvault.apps.studies.permissions import STAFF_ROLES
from studyvault.web.common.api.auth import ApiRequest, get_viewer

router = Router()


class PrecisionOut(FlowOut):
    steps: list[AssayPrecision]


@router.get("/precision", operation_id="preparation.assay_precision", response=PrecisionOut)
def get_precision(request: ApiRequest) -> PrecisionOut:
    """For staff: CV, ICC and agreement between labs, in each closed step."""
    steps = read_precision(get_viewer(request, *STAFF_ROLES))
    return PrecisionOut(steps=steps, sections=describe_precision(steps))
