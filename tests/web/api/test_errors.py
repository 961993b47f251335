from studyvault.apps.jobs.runner import run_waiting_jobs
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.models import Stage
from studyvault.demo import PASSWORD
from tests.support.api import assert_ok, create_api_client

MALFORMED_BODIES = ("{", '{"a": NaN}', '{"a": "\\u0000"}', '{"a": "\\ud800"}')


def test_token_alone_cannot_sign_and_errors_share_one_schema(world):
    ada = create_api_client(world.skip_to(Stage.STEP1_OPEN).ada, world.study)
    rows = world.build_predictions(world.ada)
    valid_path = f"drafts/{assert_ok(ada.upload_predictions(rows))['id']}"
    invalid_path = f"drafts/{assert_ok(ada.upload_predictions([[rows[0][0], 'high', 1], *rows[1:]]))['id']}"
    run_waiting_jobs()
    problems = assert_ok(ada.get(invalid_path))["report"]["problems"]
    assert [(problem["row"], problem["column"]) for problem in problems] == [(2, "score")]

    signature = ada.build_signature(f"{valid_path}/statement")
    lock_path = f"{valid_path}/lock"
    missing_password_response = ada.post(lock_path, {"digest": signature["digest"]})
    cases = [
        (422, missing_password_response),
        (422, ada.post(lock_path, signature | {"code": [PASSWORD]})),
        (409, ada.post(lock_path, signature | {"password": ""})),
        (409, ada.post(lock_path, signature | {"digest": "0" * 64})),
        (409, ada.post(f"{invalid_path}/lock", signature)),
        (403, ada.get("manifest")),
        (404, ada.get("nothing")),
        (405, ada.delete("status")),
        *((400, ada.post(lock_path, body)) for body in MALFORMED_BODIES),
    ]
    for expected_status, response in cases:
        assert response.status_code == expected_status, response.text
        assert response.json().keys() == {"code", "message", "problems"}
        assert PASSWORD not in response.text
    assert missing_password_response.json()["problems"][0]["column"] == "password"
    assert (Entry.objects.filter(event="refused").count(), world.study.locks.count()) == (4, 0)
