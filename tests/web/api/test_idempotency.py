from studyvault.apps.jobs.runner import run_waiting_jobs
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.models import Stage
from studyvault.apps.tokens.models import IdempotencyRecord
from studyvault.demo import PASSWORD
from studyvault.web.common import idempotency
from tests.support.api import assert_ok, create_api_client
from tests.support.world import MODEL


def send_twice(send_request):
    """Assert that a repeated request gets the same body and adds no ledger entry, and return the body."""
    entries = Entry.objects.exclude(event="read")
    body = assert_ok(send_request())
    entry_count = entries.count()
    assert assert_ok(send_request()) == body
    assert entries.count() == entry_count
    run_waiting_jobs()
    return body


def sign_twice(api_client, statement_path, sign_path):
    signature = api_client.build_signature(statement_path)
    return send_twice(lambda: api_client.post(sign_path, signature))


def test_every_request_of_a_step_is_idempotent(world):
    coordinator, statistician, ada = (
        create_api_client(user, world.study) for user in (world.coordinator, world.statistician, world.ada)
    )
    plan = assert_ok(statistician.get("plan"))["plan"]
    assert_ok(statistician.put("plan", plan | {"models_per_team": 2}))
    sign_twice(statistician, "plan/statement", "plan/sign")

    path = "proposals/" + send_twice(lambda: coordinator.post("propose/stage"))["id"]
    sign_twice(coordinator, f"{path}/statement", f"{path}/sign")
    sign_twice(statistician, f"{path}/statement", f"{path}/countersign")
    assert world.study.releases.count() == 2

    model = MODEL.model_dump()
    digest = assert_ok(ada.post("registration/statement", model))["digest"]
    signature = {"digest": digest, "password": PASSWORD}
    send_twice(lambda: ada.post("registration", signature | {"model": model}))
    assert ada.post("registration", signature | {"model": model | {"cutoff": 2}}).status_code == 409

    rows = world.build_predictions(world.ada)
    path = "drafts/" + send_twice(lambda: ada.upload_predictions(rows))["id"]
    signature = ada.build_signature(f"{path}/statement")
    lock = send_twice(lambda: ada.post(f"{path}/lock", signature))
    assert lock["receipt"] == world.study.locks.get().entry.receipt.model_dump()
    assert assert_ok(ada.upload_predictions(rows))["lock"] == lock["id"]
    assert ada.post(f"{path}/lock", signature | {"outside_knowledge": "One case"}).status_code == 409
    assert create_api_client(world.alan, world.study).post(f"{path}/lock", signature).status_code == 409
    assert assert_ok(ada.upload_predictions(rows[::-1]))["lock"] is None


def test_concurrent_duplicate_request_creates_nothing(world, monkeypatch):
    ada = create_api_client(world.skip_to(Stage.STEP1_OPEN).ada, world.study)
    rows = world.build_predictions(world.ada)
    first_body = assert_ok(ada.upload_predictions(rows))
    # The duplicate's first lookup finds nothing, as if the first request had not yet committed.
    stale_lookups = iter([lambda *args: None])
    get_recorded_row = idempotency.get_recorded_row
    monkeypatch.setattr(
        idempotency, "get_recorded_row", lambda *args: next(stale_lookups, get_recorded_row)(*args)
    )
    assert assert_ok(ada.upload_predictions(rows)) == first_body
    assert (world.alpha.drafts.count(), IdempotencyRecord.objects.count()) == (1, 1)
    assert Entry.objects.filter(event="draft.uploaded", actor_id=world.ada.id).count() == 1


def test_withdrawn_proposal_can_be_proposed_again(world):
    coordinator = create_api_client(world.coordinator, world.study)
    payload = {"email": "x@example.org", "role": "statistician", "reason": "Cover"}
    proposal_id = send_twice(lambda: coordinator.post("propose/members", payload))["id"]
    send_twice(lambda: coordinator.post(f"proposals/{proposal_id}/withdraw"))
    assert assert_ok(coordinator.post("propose/members", payload))["id"] != proposal_id
