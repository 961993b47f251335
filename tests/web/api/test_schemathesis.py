"""Generated requests, valid and invalid, from each role. FUZZ_EXAMPLES sets their number, and FUZZ_SEED their seed."""

import json
import os
from collections import Counter

import pytest
import schemathesis
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from studyvault.apps.studies.actions.changes.membership import propose_membership
from studyvault.apps.studies.models import Role, Stage
from studyvault.demo.driver import get_administrator
from studyvault.tables import write_csv
from tests.support.api import create_api_client
from tests.support.transactions import roll_back_on_exit
from tests.support.world import MODEL

EXAMPLE_COUNT = int(os.environ.get("FUZZ_EXAMPLES", 2))
STAGE = Stage[os.environ.get("FUZZ_STAGE", "STEP2_OPEN")]


def create_path_ids(world):
    """Return an existing ID for each path parameter, since random IDs would nearly always get 404."""
    study = world.study
    proposal_kwargs = {"reason": "Cover", "email": "cover@example.org", "role": Role.STATISTICIAN}
    ids = {"team_id": world.alpha.id, "member_id": study.members.last().id, "person_id": world.bea.id}
    ids["proposal_id"] = propose_membership(
        **world.get_action_kwargs(world.coordinator), **proposal_kwargs
    ).id
    ids["draft_id"] = study.drafts.last().id
    if study.open_step in (1, 2):
        draft = world.check_predictions(
            world.ada, MODEL, write_csv(["code", "score", "m"], world.build_predictions(world.ada))
        )
        ids |= {"draft_id": draft.id, "job_id": draft.job_id, "file_id": draft.basis}
    rows = {"lock_id": study.locks.first(), "result_id": study.results.first()}
    return ids | {name: row.id for name, row in rows.items() if row} | {"study_id": study.id}


@pytest.mark.long
def test_no_request_causes_a_server_error_or_violates_the_response_schema(world, request):
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
        request.addfinalizer(lambda signal=signal: signal.connect(close_old_connections))
    ids = create_path_ids(world.skip_to(STAGE) if STAGE else world)
    api_clients = [
        create_api_client(user, world.study)
        for user in (world.coordinator, world.statistician, world.ada, get_administrator())
    ]
    wsgi_app = get_wsgi_application()
    schema = schemathesis.openapi.from_wsgi(
        "/api/v1/openapi.json",
        lambda environ, start_response: wsgi_app(environ | {"REMOTE_ADDR": "127.0.0.1"}, start_response),
    )
    status_counts, failures = Counter(), {}

    for operation in (result.ok() for result in schema.get_all_operations()):
        modes = [GenerationMode.POSITIVE, *[GenerationMode.NEGATIVE] * (EXAMPLE_COUNT > 2)]

        @seed(os.environ.get("FUZZ_SEED", 0))
        @settings(
            max_examples=EXAMPLE_COUNT,
            database=None,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(case=st.one_of([operation.as_strategy(generation_mode=mode) for mode in modes]))
        def send_case(case):
            case.path_parameters = {
                name: ids.get(name, value) for name, value in (case.path_parameters or {}).items()
            }
            for api_client in api_clients:
                with roll_back_on_exit():
                    response = case.call(
                        headers={"Authorization": f"Bearer {api_client.secret}", "Host": "localhost"}
                    )
                status_counts[response.status_code] += 1
                try:
                    case.validate_response(response, checks=[not_a_server_error, response_schema_conformance])
                except BaseException as error:
                    failures[case.operation.label] = (
                        f"{case.body!r:.300} {getattr(error, 'exceptions', error)!s:.600}"
                    )
                if response.status_code not in (403, 404):
                    break

        send_case()
    assert not failures, json.dumps(failures, indent=2)
    assert status_counts[200] > 40 and status_counts[409] > 10, status_counts
