"""Requesting, reading and responding to the scans of a test study."""

from typing import Any

from studyvault.apps.accounts.models import User
from studyvault.apps.scans import actions, presenters
from studyvault.apps.scans.documents import Options, ScanRequest
from studyvault.apps.scans.models import Response, Scan
from studyvault.apps.scans.selectors import responses
from studyvault.apps.scans.selectors.scans import load_scan_report
from studyvault.apps.studies.actions.changes.stage import propose_stage
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Proposal
from studyvault.demo.driver import StudyDriver, sign_statement
from studyvault.scans.report import ScanReport
from tests.support.measurements import list_sets


def get_viewer(world: StudyDriver, user: User) -> Viewer:
    return Viewer(user, world.study.id)


def load_report(world: StudyDriver, scan: Scan, user: User | None = None) -> ScanReport:
    return load_scan_report(user or world.statistician, world.study, scan)


def list_serious_ids(world: StudyDriver, scan: Scan) -> list[str]:
    return [finding.id for finding in load_report(world, scan).serious]


def render_scan_sections(world: StudyDriver, user: User) -> str:
    return "".join(
        section.model_dump_json() for section in presenters.describe_scans(get_viewer(world, user))
    )


def request_scan(world: StudyDriver, user: User, set_index: int = 0, **options: Any) -> Scan:
    request = ScanRequest(set_id=list_sets(world, user)[set_index].id, options=Options(**options))
    scan = actions.request_scan(**world.get_action_kwargs(user), request=request)
    world.run_jobs()
    return Scan.objects.get(id=scan.id)


def sign_response(
    world: StudyDriver, scan: Scan, number: int, text: str, user: User | None = None
) -> Response:
    action_kwargs = world.get_action_kwargs(world.statistician) | {"scan": scan, "number": number}
    signature = sign_statement(responses.build_response_statement(**action_kwargs))
    return actions.sign_response(
        **action_kwargs | {"user": user or world.statistician}, text=text, signature=signature
    )


def propose_release(world: StudyDriver) -> Proposal:
    return propose_stage(**world.get_action_kwargs(world.coordinator))
