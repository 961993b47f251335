import pytest
from sklearn.metrics import roc_auc_score

from studyvault.apps.accounts.credentials import Credentials
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.actions import proposals
from studyvault.apps.studies.actions.changes.stage import propose_stage
from studyvault.apps.studies.models import Role, Stage
from studyvault.apps.studies.selectors import exports, results, statements
from studyvault.apps.studies.signatures import Signature
from studyvault.demo.driver import sign_statement
from studyvault.records.drafts import MappedColumn
from studyvault.tables import read_table
from tests.support.refusals import raises_refusal
from tests.support.studies import get_confirmatory_by_team, read_main_result
from tests.support.world import MAPPING, MODEL, World, simulate_specimens


def list_stage_events():
    entries = Entry.objects.filter(event__startswith="stage.").order_by("position")
    return [entry.event.removeprefix("stage.") for entry in entries]


def compute_expected_auc(world, source_ids):
    rows = [world.rows[source_id] for source_id in source_ids]
    rows = [row for row in rows if row["group"] == "general" or (row["days"] or 999) <= 365]
    return roc_auc_score([row["status"] == "malignant" for row in rows], [row["m"] for row in rows])


def test_each_step_is_scored_on_its_own_specimens(world):
    world.skip_to(Stage.STEP2_OPEN)
    release, source_ids = world.read_release(world.ada), world.get_source_ids(world.alpha)
    parts = dict(zip(release.text("code"), release.text("part"), strict=True))
    for code, outcome, days in zip(*map(release.text, ("code", "outcome", "days")), strict=True):
        row = world.rows[source_ids[code]]
        expected = ("case", str(row["days"])) if row["days"] else ("control", "")
        assert (outcome, days.removesuffix(".0")) == (expected if parts[code] == "training" else ("", ""))
    assert release.columns == ["code", "part", "outcome", "days", "group", "age", "smoker"]

    world.advance_to(Stage.CLOSED)
    validation = [source_ids[code] for code, part in parts.items() if part == "validation"]
    assert len(validation) == 60
    for step, scored_ids in ((1, world.rows), (2, validation)):
        aucs = [
            model.binary.primary.auc.value
            for model in read_main_result(world, step).models
            if model.role == "model"
        ]
        assert aucs == pytest.approx([compute_expected_auc(world, scored_ids)] * 2 * step)
        assert get_confirmatory_by_team(world, step) == {"Alpha": True, "Beta": True}
    assert read_main_result(world, 3).pooled.candidates == ["Alpha:m", "Beta:m"]


@pytest.mark.parametrize(("omitted_setting", "step"), [("step1", 2), ("step2", 1)])
def test_a_plan_may_omit_a_step(world, omitted_setting, step):
    world.skip_to(Stage.STEP3, **{omitted_setting: False})
    assert list_stage_events() == [
        f"step{step}_opened",
        f"step{step}_closed",
        "results_released",
        "step3_opened",
    ]
    assert get_confirmatory_by_team(world, step) == {"Alpha": True, "Beta": True}
    assert "Alpha" in results.read_summary(world.bea, world.study).model_dump_json()
    assert world.study.exposures.filter(user=world.bea).exists() == (step == 2)


def test_a_step_closes_without_a_team_only_with_a_reason(world):
    world.skip_to(Stage.STEP1_OPEN).lock_default_model(world.ada)
    with raises_refusal("teams_not_locked", team_names=["Beta"]):
        world.advance_stage()
    world.advance_stage(absent={world.beta.id: "The freezer failed"})
    assert get_confirmatory_by_team(world, 1) == {"Alpha": True}
    with raises_refusal("wrong_stage", stage=Stage.STEP1_CLOSED):
        world.lock_default_model(world.bea)
    world.advance_to(Stage.RESULTS_RELEASED)
    assert get_confirmatory_by_team(world, 2) == {"Alpha": True, "Beta": True}


def test_a_study_with_no_locks_at_all_can_be_closed(world):
    world.skip_to(Stage.STEP1_OPEN, step2=False)
    world.advance_stage(absent={world.alpha.id: "Gone", world.beta.id: "Gone"})
    assert get_confirmatory_by_team(world.advance_to(Stage.CLOSED), 1) == {}


def test_nothing_opens_before_the_plan_is_signed(world):
    with raises_refusal("transition_blocked") as caught:
        world.advance_stage()
    (failure,) = caught.value.values["failures"]
    assert "plan" in failure
    refusal = Entry.objects.get(event="refused")
    assert (refusal.chain, refusal.actor_id) == ("staff", world.coordinator.id)
    assert not world.study.proposals.exists()


def test_a_transition_takes_two_people_and_their_passwords(world):
    world.sign_plan()
    with raises_refusal("role_required"):
        propose_stage(**world.get_action_kwargs(world.statistician))
    proposal = propose_stage(**world.get_action_kwargs(world.coordinator))
    world.run_jobs()
    coordinator_kwargs, statistician_kwargs = (
        world.get_action_kwargs(user) | {"proposal": proposal}
        for user in (world.coordinator, world.statistician)
    )
    valid_signature = sign_statement(statements.build_proposal_statement(**coordinator_kwargs))
    for sign_action, action_kwargs, signature, code in [
        (proposals.countersign_proposal, statistician_kwargs, valid_signature, "awaiting_proposer"),
        (proposals.countersign_proposal, coordinator_kwargs, valid_signature, "proposal_not_signed"),
        (
            proposals.sign_proposal,
            coordinator_kwargs,
            Signature(valid_signature.digest, Credentials("wrong")),
            "password_incorrect",
        ),
        (
            proposals.sign_proposal,
            coordinator_kwargs,
            Signature("0" * 64, valid_signature.credentials),
            "statement_changed",
        ),
    ]:
        with raises_refusal(code):
            sign_action(**action_kwargs, signature=signature)
    proposals.sign_proposal(**coordinator_kwargs, signature=valid_signature)
    with raises_refusal("awaiting_countersigner", roles=[Role.STATISTICIAN]):
        proposals.countersign_proposal(**coordinator_kwargs, signature=valid_signature)
    assert world.study.stage == Stage.SETUP
    entry, _ = proposals.countersign_proposal(**statistician_kwargs, signature=valid_signature)
    assert [signed.name for signed in entry.header.signatures] == ["Coordinator", "Statistician"]
    with raises_refusal("proposal_already_applied"):
        proposals.countersign_proposal(**statistician_kwargs, signature=valid_signature)
    assert list_stage_events() == ["step1_opened"]


def test_a_new_lock_makes_the_proposal_to_close_its_step_stale(world):
    world.skip_to(Stage.STEP1_OPEN).lock_default_model(world.ada)
    proposal = propose_stage(**world.get_action_kwargs(world.coordinator), absent={world.beta.id: "Late"})
    world.lock_default_model(world.bea)
    with raises_refusal("proposal_stale"):
        world.approve_proposal(proposal)
    proposals.withdraw_proposal(**world.get_action_kwargs(world.statistician), proposal=proposal)
    world.advance_stage()
    assert get_confirmatory_by_team(world, 1).keys() == {"Alpha", "Beta"}


@pytest.fixture
def leaky_world(db):
    rows = {
        source_id: row | {"stage": "III" if row["days"] else None}
        for source_id, row in simulate_specimens().items()
    }
    columns = [*MAPPING.columns, MappedColumn(name="stage", release="step1")]
    world = World.build(rows, MAPPING.model_copy(update={"columns": columns}))
    world.sign_plan(require_registration=False, resamples=200)
    return world


def test_a_leak_blocks_the_release_until_a_reason_is_signed(leaky_world):
    with raises_refusal("leak_detected", columns=["stage"]):
        leaky_world.advance_stage()
    assert not leaky_world.study.releases.exists()
    action_kwargs = leaky_world.get_action_kwargs(leaky_world.statistician) | {
        "proposal": leaky_world.study.proposals.get()
    }
    proposals.countersign_proposal(
        **action_kwargs,
        signature=sign_statement(statements.build_proposal_statement(**action_kwargs)),
        reason="Known to all",
    )
    assert "stage" in leaky_world.read_release(leaky_world.ada).columns
    assert "stage" in leaky_world.advance_to(Stage.STEP2_OPEN).read_release(leaky_world.ada).columns


def test_a_withheld_column_stays_withheld(leaky_world):
    leaky_world.advance_stage(withheld=["stage"])
    assert leaky_world.read_release(leaky_world.ada).columns == ["code", "age"]
    assert "stage" not in leaky_world.advance_to(Stage.STEP2_OPEN).read_release(leaky_world.ada).columns


def test_each_person_unblinds_alone(world):
    world.skip_to(Stage.RESULTS_RELEASED)
    with raises_refusal("wrong_stage", allowed_stages=(Stage.STEP3, Stage.CLOSED)):
        world.unblind_user(world.ada)
    world.advance_stage()
    world.unblind_user(world.ada)
    data = world.study.releases.get(step=3).file
    full_data = read_table(exports.export_sealed_file(world.ada, world.study, data).content)
    assert full_data.columns == [
        "code",
        "outcome",
        "part",
        "days",
        "group",
        "age",
        "smoker",
        "Alpha:m",
        "Beta:m",
    ]
    expected = {row["m"]: "case" if row["days"] else "control" for row in world.rows.values()}
    assert dict(zip(map(float, full_data.text("Beta:m")), full_data.text("outcome"), strict=True)) == expected

    rows = [
        f"{code},{2 * float(m)},{m}"
        for code, m in zip(full_data.text("code"), full_data.text("Alpha:m"), strict=True)
    ]
    lock = world.lock_predictions(world.ada, MODEL, "\n".join(["code,score,m", *rows]).encode())
    run = world.study.results.get(basis="new_model")
    assert not results.read_result(world.ada, run).model(lock.id).confirmatory
    for blind_user in (world.alan, world.bea):
        for file in (data, run.file, lock.file):
            with raises_refusal("file_forbidden"):
                exports.export_sealed_file(blind_user, world.study, file)

    world.advance_stage()
    world.unblind_user(world.bea)
    assert results.read_result(world.bea, run).step == 3
