"""Crawls as people whom the scenario does not have: both kinds of auditor, and a statistician who is still blind.

Each is admitted inside a transaction that is rolled back, so that they add nothing to the other crawls.
"""

from contextlib import contextmanager
from copy import copy
from unittest import mock

from studyvault.apps.jobs.models import Job
from studyvault.apps.studies import audit
from studyvault.apps.studies.entitlement import FILE_KINDS, Viewer
from studyvault.apps.studies.models import Role, Stage
from studyvault.apps.vault.actions import save_sealed_files, seal_file
from studyvault.apps.vault.models import SealedFile
from studyvault.verify.auditors import AUDITOR_EVENTS
from tests.blinding import apps
from tests.blinding.comparison import get_masks
from tests.blinding.crawler import CrawlClient, list_crawlable_routes
from tests.support.studies import admit_member
from tests.support.transactions import roll_back_on_exit

# An auditor may be served only what this person is, and the timeline.
PEER_BY_ROLE = {Role.BLIND_AUDITOR: "analyst", Role.UNBLINDED_AUDITOR: "statistician"}
_COMMON_PAGES = {"overview", "timeline", "ledger", "entry", "plan", "members", "report"}
REQUIRED_PAGES = {
    Role.BLIND_AUDITOR: _COMMON_PAGES,
    Role.UNBLINDED_AUDITOR: _COMMON_PAGES | {"result", "lock", "lock_predictions", "scans"},
}


@contextmanager
def admit_reader(world, role, seed):
    """Yield a new member's `CrawlClient`, and the list of the ledger entries that are appended from then on."""
    entries, world = [], copy(world)
    world.study, world.requests = copy(world.study), {}
    with roll_back_on_exit():
        world.source.reseed(f"{world.study.stage} {role} {seed}")
        # The name seeds each request's IDs, so it must differ from that of the scenario's statistician.
        name = f"new {role}"
        world.people = {name: admit_member(world, "Newcomer", role)}
        with mock.patch.object(
            audit, "LISTENERS", [*audit.LISTENERS, lambda _, entry: entries.append(entry)]
        ):
            yield CrawlClient(world, name), entries


def iter_study_requests(world, client, path_limit=None):
    value_cache = {}
    for route in list_crawlable_routes():
        if "study_id" in route.parameters:
            paths = route.list_paths(world, value_cache)
            for method in client.get_methods(route, paths[0]):
                has_variants = method == "GET" and "position" not in route.parameters
                for path in paths[: path_limit if has_variants else 1]:
                    yield route, method, path


def iter_auditor_violations(world):
    """Files are checked at every stage, and routes while results are under embargo."""
    stage = Stage(world.study.stage)
    for role, peer in PEER_BY_ROLE.items():
        with admit_reader(world, role, "access") as (client, entries):
            yield from _iter_file_violations(world, client.user, role)
            if stage != Stage.STEP2_CLOSED:
                continue
            served_routes = set()
            for route, method, path in iter_study_requests(world, client, path_limit=1):
                # One guard refuses the writes of both kinds of auditor.
                if method != "GET" and role == Role.BLIND_AUDITOR:
                    continue
                (response,) = client.request(path, method)
                is_allowed = (peer, stage) in route.get_rule(method) or "timeline" in route.names[0]
                if response.status >= 500 or (response.is_served and not is_allowed):
                    yield f"{role} gets {response.status} for {method} {route.names[0]}"
                served_routes.update(route.names if response.is_served else ())
            yield from (
                f"{role} is not served {page}"
                for page in REQUIRED_PAGES[role]
                if f"study:{page}" not in served_routes
            )
            yield from (
                f"{role} caused {event}" for event in {entry.event for entry in entries} - AUDITOR_EVENTS
            )


def _iter_file_violations(world, auditor, role):
    viewer, statistician = (Viewer(user, world.study.id) for user in (auditor, world.statistician))
    for file in SealedFile.objects.filter(study_id=world.study.id):
        if file.kind == "summary":
            expected = world.study.releases.filter(file=file).exists()
        else:
            is_personal = file.kind in ("export", "job_error")
            expected = role == Role.UNBLINDED_AUDITOR and not is_personal and statistician.can_open(file)
        if viewer.can_open(file) != expected:
            yield f"{Stage(world.study.stage).label}: {role} may {'not ' * expected}open a {file.kind} file"


def crawl_as_blind_auditor(world):
    """Return the responses, by request, that only an auditor gets or that differ from an analyst's."""
    home = f"/studies/{world.study.id}/"
    paths = [home, f"{home}timeline/", f"/api/v1{home}timeline"]
    with admit_reader(world, Role.BLIND_AUDITOR, "twins") as (client, _):
        responses = {f"blind auditor: GET {path}": client.request(path)[0] for path in paths}
        assert all(response.status == 200 for response in responses.values())
        return responses, get_masks(world)


def iter_consent_violations(world):
    """A blind statistician requests every route but the one that accepts the exposure."""
    with admit_reader(world, Role.STATISTICIAN, "consent") as (client, entries):
        error = seal_file(b"The cause quotes an outcome", study_id=world.study.id, kind="job_error")
        save_sealed_files(error)
        Job.objects.filter(study_id=world.study.id, owner_id="").update(state=Job.State.FAILED, error=error)
        asking_routes = set()
        for route, method, path in iter_study_requests(world, client):
            if method == "POST" and any(name.endswith(":accept_exposure") for name in route.names):
                continue
            for response in client.request(path, method, follow=True):
                if response.status >= 500 or b"The cause quotes an outcome" in response.body:
                    yield f"a blind statistician gets {response.status}, or a failure's cause, from {route.names[0]}"
                if (
                    b"exposure_not_accepted" in response.body
                    or b"Do you want to see outcomes?" in response.body
                ):
                    asking_routes.add(route.names[0])
            for entry in entries:
                facts = entry.header.facts
                is_revealing_read = entry.event == "read" and FILE_KINDS[facts["kind"]].reveals_outcomes
                if entry.event == "exposed" or (is_revealing_read and not facts.get("outcome_free")):
                    yield f"{method} {route.names[0]} exposes a blind statistician"
            entries.clear()
        expected_routes = set(apps.merge_declarations("CONSENT_ROUTES"))
        yield from (
            f"{name} asks for consent, or no longer does" for name in sorted(asking_routes ^ expected_routes)
        )
