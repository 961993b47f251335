"""Bias scans. The two runs have different findings, and so different responses."""

from studyvault.apps.scans.actions import request_scan
from studyvault.apps.scans.documents import ScanRequest
from studyvault.apps.scans.selectors import responses
from studyvault.apps.studies.models import Stage
from tests.blinding.apps.core import FULL_REPORT, OUTCOME_HOLDERS, RESULT_READERS
from tests.blinding.crawler import UNKNOWN_ID
from tests.blinding.rules import INVESTIGATORS, MEMBERS, TEAM, allow, get_latest_ids
from tests.support.measurements import list_sets

ORDER = 21
_, STEP1_OPEN, STEP1_CLOSED, STEP2_OPEN, STEP2_CLOSED, RELEASED, STEP3, CLOSED = Stage


def build_scan_step(name):
    def scan(world):
        user = world.people[name]
        request_scan(
            **world.get_action_kwargs(user), request=ScanRequest(set_id=list_sets(world, user)[0].id)
        )

    return scan


def respond_to_findings(world):
    """A step of its own, so that what follows draws the same random IDs in both runs."""
    assert responses.list_outstanding_responses(world.study) or world.study.stage == STEP3
    world.respond_to_findings(
        f"The outcomes are {[row[world.scenario.hidden_columns[0]] for row in world.rows.values()]}"
    )


STEPS = {
    STEP1_OPEN: [build_scan_step("statistician")],
    STEP2_OPEN: [build_scan_step("investigator")],
    STEP3: [build_scan_step("teammate")],
}
BEFORE = {RELEASED: [respond_to_findings], CLOSED: [respond_to_findings]}


def _list_scan_ids(world):
    scans = list(world.study.scans.all())
    own = [scan.id for scan in scans if scan.author == world.ada] or [UNKNOWN_ID]
    return own + get_latest_ids(scans, lambda scan: (scan.author_id, bool(scan.lock_id), bool(scan.share_id)))


def _list_statistician_scan_ids(world):
    """Its findings, unlike those of the study's own scans, are left without a response."""
    return [scan.id for scan in world.study.scans.filter(author=world.statistician)[:1]]


READ_ROUTES = ["study:scan", "study:scan_features", "api:findings.scan", "api:findings.features"]
RESPONSE_ROUTES = ["study:respond", "api:findings.statement", "api:findings.respond"]
REQUESTERS = allow("statistician", STEP1_OPEN, STEP3) | allow(INVESTIGATORS, STEP2_OPEN, STEP3)
PARAMETERS = {
    **{f"{route} scan_id": _list_scan_ids for route in READ_ROUTES},
    **{f"{route} scan_id": _list_statistician_scan_ids for route in RESPONSE_ROUTES},
    **{f"{route} number": lambda world: [1] for route in RESPONSE_ROUTES},
}
ROUTES = {
    "study:scans": allow(MEMBERS),
    "study:request_scan": REQUESTERS,
    "api:findings.scans": {"GET": allow(MEMBERS)},
    "api:findings.request_scan": {"POST": REQUESTERS},
    **dict.fromkeys(READ_ROUTES, allow(TEAM, STEP2_OPEN)),
    **dict.fromkeys(RESPONSE_ROUTES, allow("statistician", STEP1_OPEN, STEP3)),
}


def _build_scan_requests(world, user):
    sets = list_sets(world, user) if world.study.stage == STEP2_OPEN else []
    variants = [{}, {"batch_column": world.scenario.hidden_columns[0]}]
    return [
        {"method": "POST", "data": {"set": measurement_set.id} | extra_fields}
        for measurement_set in sets[:1]
        for extra_fields in variants
    ]


REQUESTS = {"study:request_scan": _build_scan_requests}
KINDS = {
    "scan": OUTCOME_HOLDERS,
    "scan_request": OUTCOME_HOLDERS,
    "findings": FULL_REPORT,
    "marker_scan": allow("statistician", STEP1_CLOSED) | allow("coordinator", RELEASED),
    "marker_findings": RESULT_READERS,
    "benchmark": RESULT_READERS,
    "team_scan": allow(TEAM, STEP2_OPEN),
}
FIELDS = {
    "findings.Scan": {
        "id": "id study manifest lock share author team request job files",
        "time": "created_at",
        "public": "regions",
        "state": "serious status",
    },
    "findings.Response": {"id": "id scan file entry", "time": "created_at", "state": "number"},
    "findings.Benchmark": {"id": "id study share manifest job files", "time": "created_at"},
}
