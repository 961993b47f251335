"""The API routes of bias scans."""

from collections.abc import Iterable

from django.http import HttpResponse
from ninja import Router
from ninja.pagination import paginate

from studyvault.apps.scans import actions, presenters
from studyvault.apps.scans.documents import Options, ScanRequest
from studyvault.apps.scans.models import Response, Scan
from studyvault.apps.scans.selectors import responses, scans
from studyvault.apps.studies.actions import unblinding
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Role
from studyvault.display import Section
from studyvault.records.base import Record
from studyvault.scans.describing import describe
from studyvault.scans.report import ScanReport
from studyvault.web.common.api.auth import ApiRequest, get_action_kwargs, get_viewer
from studyvault.web.common.api.idempotency import get_or_run, run_idempotently
from studyvault.web.common.api.pagination import OffsetPagination, Paged
from studyvault.web.common.api.schemas import FILE_RESPONSE, Id, JobOut, Reason, SignatureIn, StatementOut
from studyvault.web.common.responses import build_download_response

router = Router()


class ScanIn(Record):
    set: Id
    options: Options = Options()


class ScanLine(Record):
    """The study waits only for its `current` scans. A teammate's scan has no `job`."""

    id: str
    title: str
    state: str
    current: bool
    job: JobOut | None


class FindingResponseOut(Record):
    number: int
    text: str
    signer: str
    time: str
    is_carried_over: bool


class ScanOut(ScanLine):
    """Serious findings are numbered from 1, in the report's order. Number 0 is a failed scan."""

    report: ScanReport | None
    sections: list[Section]
    responses: list[FindingResponseOut]
    unanswered: list[int]


class FindingResponseIn(SignatureIn):
    text: Reason


def _present_scan(viewer: Viewer, scan: Scan) -> ScanLine:
    (row,) = presenters.build_scan_rows(viewer, [scan])
    job = JobOut.from_job(viewer, row.job) if row.job else None
    return ScanLine(id=scan.id, title=scan.title, state=row.state, current=row.is_current, job=job)


@router.get("/scans", operation_id="findings.scans", response=Paged[ScanLine])
@paginate(OffsetPagination, presenter=_present_scan, pass_viewer=True)
def list_scans(request: ApiRequest) -> Iterable[Scan]:
    """The scans that you may open. Listing them opens no outcome."""
    return scans.list_visible_scans(get_viewer(request))


@router.post("/scans", operation_id="findings.request_scan", response=ScanLine)
def request_scan(request: ApiRequest, payload: ScanIn) -> ScanLine:
    """Scan a set of measurements, for the specimens whose outcomes you may see."""
    action_kwargs = get_action_kwargs(request, Role.STATISTICIAN, Role.INVESTIGATOR)
    scan_request = ScanRequest(set_id=payload.set, options=payload.options)
    scan = run_idempotently(
        request,
        request.viewer.study.scans.all(),
        lambda: actions.request_scan(**action_kwargs, request=scan_request),
    )
    return _present_scan(request.viewer, scan)


@router.get("/scans/{scan_id}", operation_id="findings.scan", response=ScanOut)
def get_scan(request: ApiRequest, scan_id: str, accept_exposure: bool = False) -> ScanOut:
    """A scan shows outcomes, so a statistician who is still blind must set `accept_exposure`."""
    viewer, scan = get_viewer(request), _get_scan(request, scan_id, accept_exposure)
    report = scans.load_scan_report(viewer.user, viewer.study, scan) if scan.files else None
    return ScanOut(
        # A new Viewer, since loading the report may have unblinded this one.
        **dict(_present_scan(Viewer(viewer.user, viewer.study.id), scan)),
        report=report,
        sections=describe(report) if report else [],
        responses=list(_present_responses(viewer, scan).values()),
        unanswered=responses.list_unanswered_numbers(scan),
    )


@router.get("/scans/{scan_id}/features.csv", operation_id="findings.features", openapi_extra=FILE_RESPONSE)
def download_features(request: ApiRequest, scan_id: str, accept_exposure: bool = False) -> HttpResponse:
    """The AUC, p and q of every feature."""
    action_kwargs, scan = get_action_kwargs(request), _get_scan(request, scan_id, accept_exposure)
    return build_download_response(scans.read_feature_table(**action_kwargs, scan=scan))


@router.get(
    "/scans/{scan_id}/findings/{int:number}/statement",
    operation_id="findings.statement",
    response=StatementOut,
)
def get_response_statement(
    request: ApiRequest, scan_id: str, number: int, accept_exposure: bool = False
) -> StatementOut:
    """What the statistician signs to respond to a serious finding."""
    viewer, scan = get_viewer(request, Role.STATISTICIAN), _get_scan(request, scan_id, accept_exposure)
    statement = responses.build_response_statement(viewer.user, viewer.study, scan, number)
    finding = responses.load_finding(viewer.user, scan, number)
    return StatementOut.from_statement(
        viewer, statement, presenters.describe_response_statement(scan, finding)
    )


@router.post(
    "/scans/{scan_id}/findings/{int:number}/response",
    operation_id="findings.respond",
    response=FindingResponseOut,
)
def sign_response(
    request: ApiRequest, scan_id: str, number: int, payload: FindingResponseIn
) -> FindingResponseOut:
    """Sign a response. It goes into the report, and cannot be changed."""
    viewer, scan = get_viewer(request, Role.STATISTICIAN), _get_scan(request, scan_id, accept_exposure=False)

    def find_identical_response() -> Response | None:
        signed = responses.load_responses(viewer.user, scan).get(number)
        return scan.responses.get(number=number) if signed and signed.text == payload.text.strip() else None

    def create_response() -> Response:
        return actions.sign_response(
            **get_action_kwargs(request),
            scan=scan,
            number=number,
            text=payload.text,
            signature=payload.signature,
        )

    get_or_run(find_identical_response, create_response)
    return _present_responses(viewer, scan)[number]


def _get_scan(request: ApiRequest, scan_id: str, accept_exposure: bool) -> Scan:
    if (
        accept_exposure
        and scans.get_visible_scan(request.viewer, scan_id).files
        and request.viewer.must_accept_exposure
    ):
        unblinding.accept_exposure(**get_action_kwargs(request))
    return scans.get_readable_scan(Viewer(request.viewer.user, request.viewer.study.id), scan_id)


def _present_responses(viewer: Viewer, scan: Scan) -> dict[int, FindingResponseOut]:
    return {
        number: FindingResponseOut(number=number, **vars(response))
        for number, response in responses.load_responses(viewer.user, scan).items()
    }
