"""The API. A route that mirrors a page serves exactly the people whom the page serves."""

import json

from studyvault.apps.studies.models import Stage
from studyvault.apps.tokens import actions
from tests.blinding.apps import core
from tests.blinding.crawler import UNKNOWN_ID
from tests.blinding.rules import ANYONE, INVESTIGATORS, MEMBERS, NO_ONE, SIGNED_IN, STAFF, allow
from tests.support.world import MODEL


def get_headers(world, user):
    """The outsider has her own study's token, and the former member the one that they had."""
    member = user.memberships.filter(study=world.study).last() or user.memberships.last()
    return {"/api/": {"Authorization": f"Bearer {actions.issue_token(user, member, 'Crawl')[1]}"}}


ROUTES_NAMED_AS_PAGES = """job retry_job file code_key team_preview remove_investigator manifest sign_plan
propose_stage proposal withdraw register template draft sign_lock lock lock_predictions lock_attachment unblind
result summary ledger_csv entry receipt"""
PAGES_BY_ROUTE = {
    "study_status": "overview",
    "teams": "members",
    "plans": "plan",
    "ledger": "ledger",
    "propose_members": "change_members",
    "propose_disclosure": "disclose",
    "propose_manifest": "amend_manifest",
    "propose_plan": "edit_plan",
    "plan_statement": "sign_plan",
    "recheck_manifest": "manifest_draft",
    "own_team": "team",
    "registration_statement": "register",
    "upload_predictions": "upload",
    "recheck_predictions": "sign_lock",
    "draft_problems": "problems",
    "lock_statement": "sign_lock",
    "unblinding_statement": "unblind",
    **{name: name for name in ROUTES_NAMED_AS_PAGES.split()},
}
WITH_A_TOKEN = allow(f"{MEMBERS} outsider administrator")
COORDINATOR, STATISTICIAN, ADMINISTRATOR = allow("coordinator"), allow("statistician"), allow("administrator")

ROUTES = {
    **{f"api:{route}": core.ROUTES[f"study:{page}"] for route, page in PAGES_BY_ROUTE.items()},
    **dict.fromkeys(["api_docs", "api:openapi-json"], allow(ANYONE)),
    **dict.fromkeys(["tokens", "revoke_token"], allow(SIGNED_IN)),
    **dict.fromkeys(["api:api-root", "api:unknown"], NO_ONE),
    **dict.fromkeys(
        [
            "api:read_invitation",
            "api:accept_invitation",
            "api:second_factor_key",
            "api:confirm_second_factor",
        ],
        allow(ANYONE),
    ),
    "api:sign_in": {"POST": allow(ANYONE)},
    "api:list_tokens": {"GET": WITH_A_TOKEN},
    "api:revoke_token": WITH_A_TOKEN,
    "api:me": WITH_A_TOKEN,
    "api:studies": {"GET": WITH_A_TOKEN},
    "api:create_study": {"POST": ADMINISTRATOR},
    "api:accounts": ADMINISTRATOR,
    "api:set_account": ADMINISTRATOR,
    **dict.fromkeys(["api:jobs", "api:releases", "api:locks"], allow(MEMBERS)),
    "api:teams": {"GET": allow(MEMBERS)},
    "api:add_team": {"POST": allow("coordinator", until=Stage.SETUP)},
    "api:members": {"GET": allow(f"{MEMBERS} administrator")},
    "api:invite_investigator": {"POST": allow("coordinator", until=Stage.SETUP)},
    "api:renew_invitation": COORDINATOR,
    "api:exposures": allow(STAFF),
    "api:drafts": allow(f"coordinator {INVESTIGATORS}"),
    "api:upload_manifest": COORDINATOR,
    "api:adopt_manifest": allow("coordinator", until=Stage.SETUP),
    "api:working_plan": {"GET": STATISTICIAN},
    "api:get_plan_assessment": allow(STAFF),
    "api:save_plan": {"PUT": allow("statistician", until=Stage.SETUP)},
    "api:proposals": allow(f"{MEMBERS} administrator"),
    # The first proposal has taken effect.
    **dict.fromkeys(["api:proposal_statement", "api:sign_proposal", "api:countersign"], NO_ONE),
    "api:results": {"GET": allow(MEMBERS)},
    "api:explore": {"POST": core.ROUTES["study:explore"]},
}

PARAMETERS = {
    **dict.fromkeys(["token_id", "person_id"], lambda world: [UNKNOWN_ID]),
    **{
        f"api:{route}_manifest draft_id": core.PARAMETERS["study:manifest_draft draft_id"]
        for route in ("adopt", "recheck")
    },
    "api:lock_attachment number": lambda world: [0],
    **{f"api:{route} chain": lambda world: ["public"] for route in ("entry", "receipt")},
    "api:receipt position": core.PARAMETERS["study:receipt position"],
}


def _build_json_posts(*bodies):
    return [{"method": "POST", "data": body, "content_type": "application/json"} for body in bodies]


def _build_upload_requests(world, user):
    settings = json.dumps({"model": {"name": "Mine", "description": "A try"}})
    files = [request["data"]["file"] for request in core.REQUESTS["study:upload"](world, user)]
    return [{"method": "POST", "data": {"file": file, "settings": settings}} for file in files]


REQUESTS = {
    "api:upload_predictions": _build_upload_requests,
    "api:sign_lock": lambda world, user: _build_json_posts(
        *(request["data"] for request in core.REQUESTS["study:sign_lock"](world, user))
    ),
    "api:recheck_predictions": lambda world, user: _build_json_posts({"model": MODEL.model_dump()}),
    "api:ledger": lambda world, user: [{"query_params": {"event": "result.stored"}}],
    "api:propose_members": lambda world, user: _build_json_posts(
        {"email": "new@example.org", "role": "analyst", "reason": "Help"}
    ),
}

FIELDS = {
    "api.Token": {
        "id": "id user member",
        "time": "created_at expires_at",
        "name": "label",
        "state": "revoked",
        "secret": "secret_hash account_state",
    },
    "api.IdempotencyRecord": {"id": "row_id", "time": "lease_expires_at", "secret": "fingerprint response"},
}
UNRECORDED = {"api.Token": "A token is a way to sign in, and gives nobody more than they had."}
