"""Studies and their pages. `LAST` holds the steps that end a stage, after those of every other app."""

from django.core.files.uploadedfile import SimpleUploadedFile

from studyvault.apps.jobs.models import Job
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.actions import locks
from studyvault.apps.studies.actions.changes.amendment import propose_manifest
from studyvault.apps.studies.actions.changes.disclosure import propose_disclosure
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Stage
from studyvault.apps.studies.selectors import statements
from studyvault.apps.vault.models import SealedFile
from studyvault.demo import PASSWORD
from studyvault.demo.driver import sign_statement
from studyvault.errors import Refusal
from studyvault.records.drafts import DraftRequest, MappedColumn
from studyvault.tables import write_csv
from tests.blinding.crawler import UNKNOWN_ID
from tests.blinding.rules import INVESTIGATORS, MEMBERS, NO_ONE, SIGNED_IN, STAFF, TEAM, allow, get_latest_ids
from tests.blinding.scenario import Scenario
from tests.support.world import MAPPING, simulate_specimens, write_manifest_csv

ORDER = 0
REPLAYED = [
    "studyvault.apps.studies.tasks.split.draw_split",
    "studyvault.apps.studies.actions.releases.blind_safe_summary",
]
_, STEP1_OPEN, STEP1_CLOSED, STEP2_OPEN, STEP2_CLOSED, RELEASED, STEP3, CLOSED = Stage


def simulate_subtypes():
    """The stage and the weight follow the outcome."""
    return {
        source_id: row
        | {
            "stage": ("I", "II", "III")[row["age"] % 3] if row["days"] else None,
            "weight": 1 if row["days"] else row["age"] // 5,
        }
        for source_id, row in simulate_specimens().items()
    }


DESIGN_COLUMNS = [
    MappedColumn(name="stage", role="subtype", release="with_outcome"),
    MappedColumn(name="weight", role="weight"),
]
SCENARIOS = [
    Scenario(
        "binary",
        simulate_rows=simulate_subtypes,
        mapping=MAPPING.model_copy(update={"columns": MAPPING.columns + DESIGN_COLUMNS}),
        hidden_columns=(*Scenario.hidden_columns, "stage", "weight"),
        plan={
            "origin_column": "stage",
            "origin_classes": ["I", "II", "III"],
            "further_comparators": [{"column": "age"}],
        },
    )
]


def register_models(world):
    for user in (world.ada, world.bea):
        world.register_model(user, world.scenario.model)


def _upload_predictions(world, user, rows, model=None, attachment=b"Our protocol"):
    model = model or world.scenario.model
    request = DraftRequest(file_name="predictions.csv", model=model, attachment_names=["protocol.txt"])
    content = write_csv(["code", "score", "m"], rows)
    draft = locks.upload_predictions(
        **world.get_action_kwargs(user), request=request, content=content, attachments=[attachment]
    )
    world.run_jobs()
    draft.refresh_from_db()
    return draft


def _build_prediction_rows(world, user):
    if world.study.stage == STEP3:
        return [
            [code, 2 * (row % 7), row % 7] for row, code in enumerate(world.read_release(user).text("code"))
        ]
    return world.build_predictions(user)


def _sign_lock(world, user, draft):
    action_kwargs = world.get_action_kwargs(user) | {"draft": draft}
    locks.sign_lock(
        **action_kwargs, signature=sign_statement(statements.build_lock_statement(**action_kwargs))
    )


def lock_blind_predictions(world):
    for user in (world.ada, world.bea):
        _sign_lock(world, user, _upload_predictions(world, user, world.build_predictions(user)))


def create_drafts(world):
    world.bad_draft = _upload_predictions(
        world, world.ada, world.build_predictions(world.ada)[5:] + world.build_predictions(world.bea)[:2]
    )
    world.draft = _upload_predictions(world, world.ada, world.build_predictions(world.ada))


def _quote_rows(rows):
    """Omit the subject's ID, which free text may not contain."""
    return repr([{name: cell for name, cell in row.items() if name != "person"} for row in rows])


def disclose_specimens(world):
    """Bea's specimen is the same in both runs. Alan's are not."""
    all_ids = list(world.rows)
    for user, source_ids in ((world.bea, all_ids[:1]), (world.alan, all_ids[1:20])):
        disclosure = {
            "member": world.get_member(user),
            "specimens": source_ids,
            "reason": _quote_rows([world.rows[source_ids[-1]]]),
        }
        world.approve_proposal(propose_disclosure(**world.get_action_kwargs(world.coordinator), **disclosure))


def lock_with_known_outcomes(world):
    """Alan writes all that he could know wherever he can."""
    outcomes_text = repr([row[world.scenario.hidden_columns[0]] for row in world.rows.values()])
    model = world.scenario.model.model_copy(
        update={"name": outcomes_text[:100], "description": outcomes_text}
    )
    _sign_lock(
        world,
        world.alan,
        _upload_predictions(
            world, world.alan, _build_prediction_rows(world, world.alan), model, outcomes_text.encode()
        ),
    )


def _amend_manifest(world, rows):
    world.rows, action_kwargs = rows, world.get_action_kwargs(world.coordinator)
    draft = world.check_manifest(write_manifest_csv(rows), world.scenario.mapping)
    world.approve_proposal(
        propose_manifest(
            **action_kwargs, draft=draft, reason=f"Review found {_quote_rows(list(rows.values())[1:9])}"
        )
    )


def align_training_outcomes(world):
    """Until now every outcome differed. Those about to be released are amended to agree."""
    _amend_manifest(world, world.build_manifest_rows(unchanged_ids=world.get_training_ids()))


def correct_hidden_outcome(world):
    rows, hidden, training = world.rows, world.scenario.hidden_columns, world.get_training_ids()
    source_id, *others = [source_id for source_id in list(rows)[1:] if source_id not in training][
        :: -1 if world.is_second else 1
    ]
    donor = next(rows[other] for other in others if rows[other][hidden[0]] != rows[source_id][hidden[0]])
    _amend_manifest(world, rows | {source_id: rows[source_id] | {name: donor[name] for name in hidden}})


STEPS = {
    STEP1_OPEN: [register_models],
    STEP3: [lambda world: world.unblind_user(world.alan)],
    CLOSED: [lambda world: world.unblind_user(world.people["analyst"])],
}
LAST = {
    STEP1_OPEN: [lock_blind_predictions, create_drafts, disclose_specimens, lock_with_known_outcomes],
    STEP1_CLOSED: [align_training_outcomes],
    STEP2_OPEN: [correct_hidden_outcome, lock_blind_predictions, create_drafts],
    STEP3: [lock_with_known_outcomes],
}


def get_masks(world):
    masks = {}
    for name in ("investigator", "rival", "analyst"):
        try:
            masks[f"statement put to the {name}"] = statements.build_unblinding_statement(
                **world.get_action_kwargs(world.people[name])
            ).digest
        except Refusal:
            continue
    return masks


def _list_file_ids(world):
    """Alpha's release, all else that Ada or Bea may open, and one of every other kind."""
    files = list(SealedFile.objects.filter(study_id=world.study.id).order_by("created_at", "id"))
    viewers = [Viewer(user, world.study.id) for user in (world.ada, world.bea)]
    signed = [release.file_id for release in world.study.releases.exclude(team=world.beta)]
    return (signed or [UNKNOWN_ID]) + get_latest_ids(
        files, lambda file: (file.kind, *(viewer.can_open(file) for viewer in viewers))
    )


def _list_draft_ids(world):
    own_ids = [world.draft.id, world.bad_draft.id] if hasattr(world, "draft") else []
    return (
        own_ids + get_latest_ids(world.study.drafts.all(), lambda draft: draft.author_id) if own_ids else []
    )


def _list_job_ids(world):
    jobs = Job.objects.filter(study_id=world.study.id).order_by("created_at", "id")
    own_ids = [world.draft.job_id] if hasattr(world, "draft") else [UNKNOWN_ID]
    return own_ids + get_latest_ids(jobs, lambda job: (job.kind, job.owner_id == world.alan.id))


def _list_positions(world):
    """The entries since the last stage. An entry never changes, and the list and its CSV show them all."""
    entries = Entry.objects.filter(study_id=world.study.id, chain="public").order_by("position")
    start = max((entry.position for entry in entries if entry.event.startswith("stage.")), default=1)
    recent = entries[max(start - 3, 0) :]
    return list({(entry.event, entry.actor_id): entry.position for entry in recent}.values())


def _list_proposal_ids(world):
    first = world.study.proposals.filter(proposer=world.ada).first()
    return [first.id, *get_latest_ids(world.study.proposals.all(), lambda proposal: proposal.kind)]


def _list_lock_ids(world):
    first = [lock.id for lock in world.alpha.locks.all()[:1]]
    return first + get_latest_ids(world.study.locks.all(), lambda lock: lock.entry.actor_id)


def _list_manifest_draft_ids(world):
    return [world.study.drafts.filter(team=None).last().id]


PARAMETERS = {
    "study_id": lambda world: [world.study.id],
    "job_id": _list_job_ids,
    "file_id": _list_file_ids,
    "member_id": lambda world: [world.get_member(world.bea).id],
    "team_id": lambda world: [world.alpha.id],
    "draft_id": _list_draft_ids,
    "study:amend_manifest draft_id": _list_manifest_draft_ids,
    "study:manifest_draft draft_id": _list_manifest_draft_ids,
    "proposal_id": _list_proposal_ids,
    "lock_id": _list_lock_ids,
    "study:lock_attachment number": lambda world: [0],
    "result_id": lambda world: get_latest_ids(world.study.results.all(), lambda run: (run.step, run.basis)),
    "chain": lambda world: ["public", "staff"],
    **{f"study:{page} chain": lambda world: ["public"] for page in ("entry", "receipt")},
    "position": _list_positions,
    "study:receipt position": lambda world: _list_positions(world)[-1:],
}

LOCK_READERS = allow(TEAM, STEP1_OPEN) | allow("statistician", STEP1_CLOSED) | allow("coordinator", RELEASED)
UNBLINDED = allow("teammate", STEP3) | allow("analyst", CLOSED)
RESULT_READERS = allow("statistician", STEP1_CLOSED) | allow("coordinator", RELEASED) | UNBLINDED
OUTCOME_HOLDERS = allow("coordinator") | allow("statistician", STEP1_OPEN)
PREDICTING = (
    allow(INVESTIGATORS, STEP1_OPEN, STEP1_OPEN)
    | allow(INVESTIGATORS, STEP2_OPEN, STEP2_OPEN)
    | allow("teammate", STEP3, STEP3)
)

ROUTES = {
    "home": allow(SIGNED_IN),
    "new_study": allow("administrator"),
    "study:administer": allow("administrator"),
    **{
        f"study:{page}": allow(MEMBERS)
        for page in ("overview", "members", "plan", "results", "ledger", "ledger_csv", "entry", "receipt")
    },
    "study:job": allow("investigator", STEP1_OPEN),
    "study:retry_job": allow("investigator", STEP1_OPEN),
    "study:file": allow(f"{STAFF} {TEAM}", STEP1_OPEN),
    "study:change_members": allow(f"{STAFF} {INVESTIGATORS}"),
    "study:renew_invitation": allow("coordinator"),
    "study:remove_investigator": allow("coordinator", until=Stage.SETUP),
    "study:code_key": allow("coordinator", STEP1_OPEN),
    "study:team_preview": allow(STAFF),
    "study:disclose": allow("coordinator"),
    "study:manifest": allow(STAFF),
    "study:manifest_draft": allow("coordinator"),
    "study:amend_manifest": allow("coordinator"),
    "study:edit_plan": allow("statistician", until=STEP3),
    "study:sign_plan": allow("statistician", until=Stage.SETUP),
    "study:propose_stage": allow("coordinator", STEP1_OPEN, STEP3),
    # The first proposal is Ada's, for an analyst, and has taken effect.
    "study:proposal": allow(f"{STAFF} investigator"),
    "study:withdraw": NO_ONE,
    "study:team": allow(INVESTIGATORS),
    "study:register": allow(INVESTIGATORS, until=Stage.SETUP),
    "study:template": PREDICTING,
    "study:upload": PREDICTING,
    "study:draft": allow(TEAM, STEP1_OPEN),
    "study:problems": allow(TEAM, STEP1_OPEN),
    "study:sign_lock": allow(TEAM, STEP1_OPEN, STEP1_OPEN) | allow(TEAM, STEP2_OPEN, STEP2_OPEN),
    "study:lock": LOCK_READERS,
    "study:lock_predictions": LOCK_READERS,
    "study:lock_attachment": LOCK_READERS,
    "study:unblind": allow("investigator rival", STEP3) | allow("analyst", STEP3, STEP3),
    "study:explore": allow("statistician", STEP1_OPEN),
    "study:result": RESULT_READERS,
    "study:summary": allow(MEMBERS, RELEASED),
}


def _build_upload_requests(world, user):
    def build_request(content):
        model = {"name": "Mine", "description": "A try", "direction": "higher", "operator": ">="}
        return {"method": "POST", "data": model | {"file": SimpleUploadedFile("try.csv", content)}}

    if world.study.open_step not in (1, 2):
        return [build_request(b"code,score\n")]
    codes = [row[:2] for row in world.build_predictions(user)]
    guesses = [[source_id, 1] for source_id in list(world.rows)[:5]]
    return [build_request(write_csv(["code", "score"], rows)) for rows in (codes, codes[9:] + guesses)] + [
        build_request(b"\0\1")
    ]


def _build_signature_requests(world, user):
    wrong_digest = [{"method": "POST", "data": {"digest": "0" * 64, "password": PASSWORD}}]
    if world.study.open_step not in (1, 2):
        return wrong_digest
    digest = statements.build_lock_statement(user, world.study, world.draft).digest
    return [*wrong_digest, {"method": "POST", "data": {"digest": digest, "password": "not the password"}}]


REQUESTS = {
    "study:upload": _build_upload_requests,
    "study:sign_lock": _build_signature_requests,
    "study:job": lambda world, user: [{"headers": {"HX-Request": "true"}}],
    "study:ledger": lambda world, user: [{"query_params": {"event": "result.stored"}}],
    "study:members": lambda world, user: [{"method": "POST", "data": {"name": "Gamma"}}],
}

FULL_REPORT = OUTCOME_HOLDERS | UNBLINDED
KINDS = {
    "secret": NO_ONE,
    "manifest_draft": allow("coordinator"),
    "identities": allow("coordinator"),
    "outline": allow(STAFF),
    **dict.fromkeys(["manifest", "subjects", "preview", "blind_preview"], OUTCOME_HOLDERS),
    **dict.fromkeys(["seed", "split", "leak_check", "note"], FULL_REPORT),
    "code_key": OUTCOME_HOLDERS | UNBLINDED,
    # Ada wrote one, when she named the analyst.
    "reason": allow(f"{STAFF} investigator") | UNBLINDED,
    "release": OUTCOME_HOLDERS | allow(TEAM, STEP1_OPEN),
    "disclosure": OUTCOME_HOLDERS | allow("teammate rival", STEP1_OPEN),
    "summary": allow("statistician", STEP2_CLOSED) | allow(MEMBERS, RELEASED),
    "full_data": allow(STAFF, RELEASED) | UNBLINDED,
    "registration": LOCK_READERS,
    "team_work": LOCK_READERS,
    "result": RESULT_READERS,
    # Each opens to the one person for whom it was made.
    "export": allow(MEMBERS),
    "job_error": allow(MEMBERS),
    "refusal": allow("statistician", STEP1_OPEN),
}

ROW_FIELDS = {"time": "created_at"}
FIELDS = {
    "vault.SealedFile": ROW_FIELDS
    | {
        "id": "id study_id team_id owner_id uploader_id sources",
        "size": "uploaded_bytes",
        "state": "kind",
        "digest": "commitment",
        "secret": "wrapped_key",
    },
    "ledger.Entry": {
        "id": "id study_id actor_id",
        "time": "time",
        "state": "chain position event",
        "public": "text",
        "digest": "hash public_key signature",
    },
    "jobs.Job": {
        "id": "id study_id subject_id owner_id error",
        "time": "due_at created_at started_at",
        "state": "kind state attempt attempts_left progress interruption dismissed",
    },
    "studies.Study": ROW_FIELDS
    | {
        "id": "id earlier family secret manifest plan seed split",
        "name": "name",
        "state": "simulated stage",
        "public": "plan_draft",
    },
    "studies.ManifestVersion": ROW_FIELDS
    | {"id": "id study file outline identities entry", "state": "number"},
    "studies.PlanVersion": ROW_FIELDS
    | {"id": "id study entry", "state": "number blind", "public": "content"},
    "studies.Proposal": ROW_FIELDS
    | {"id": "id study proposer files job signed entry", "state": "kind event state", "public": "facts"},
    "studies.Release": ROW_FIELDS | {"id": "id study team person file entry", "state": "step"},
    "studies.Team": {"id": "id study key", "time": "created_at removed_at", "name": "name prefix"},
    "studies.Member": {"id": "id study invitation user team", "time": "created_at left_at", "state": "role"},
    "studies.Exposure": ROW_FIELDS | {"id": "id study user file entry", "state": "extent reason"},
    "studies.Read": ROW_FIELDS | {"id": "id user file"},
    "studies.Reminder": {"id": "id member", "time": "created_at due", "state": "days_before"},
    "studies.Draft": ROW_FIELDS | {"id": "id study team author request files basis job", "state": "step"},
    "studies.Registration": ROW_FIELDS | {"id": "id team file entry"},
    "studies.Lock": ROW_FIELDS | {"id": "id study team draft file entry", "state": "step number"},
    "studies.Result": ROW_FIELDS
    | {
        "id": "id study manifest job file original",
        "state": "step basis method_version",
        "public": "request",
    },
}
UNRECORDED = {
    "jobs.Job": "A job's progress is no change to the study. Asking for it is recorded.",
    "studies.Reminder": "It only stops an e-mail from being sent twice.",
}
