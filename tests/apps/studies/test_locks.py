import pytest

from studyvault.apps.jobs.models import Job
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies import gate
from studyvault.apps.studies.actions import locks
from studyvault.apps.studies.models import Stage
from studyvault.apps.studies.selectors import drafts, exports, statements
from studyvault.demo.driver import sign_statement
from studyvault.errors import BadInput, Forbidden
from studyvault.records.drafts import DraftRequest
from studyvault.tables import ReadOptions, read_table, write_csv
from tests.support.refusals import raises_refusal
from tests.support.studies import get_confirmatory_by_team, read_main_result
from tests.support.world import MODEL


def write_predictions_csv(world, user):
    return write_csv(["code", "score", "m"], world.build_predictions(user))


def test_codes_are_released_only_after_registration(world):
    world.sign_plan(resamples=200)
    world.advance_stage()
    with raises_refusal("file_forbidden"):
        exports.export_sealed_file(world.ada, world.study, world.alpha.releases.get().file)
    world.register_model(world.alan, MODEL.model_copy(update={"cutoff": 3.0}))
    template = read_table(exports.export_predictions_template(world.ada, world.study).content)
    assert template.text("code") == sorted(world.get_source_ids(world.alpha))
    with raises_refusal("already_registered"):
        world.register_model(world.ada, MODEL)

    lock = world.lock_default_model(world.ada)
    world.advance_stage(absent={world.beta.id: "Never registered"})
    (departure,) = read_main_result(world, 1).model(lock.id).departures
    assert "3" in departure.registered and "1" in departure.locked


def test_an_invalid_upload_changes_nothing_and_an_earlier_draft_can_be_locked(world):
    world.skip_to(Stage.STEP1_OPEN)
    valid_draft = world.check_predictions(world.ada, MODEL, write_predictions_csv(world, world.ada))
    entry_count = Entry.objects.filter(chain="public").count()
    with pytest.raises(BadInput) as caught:
        world.check_predictions(world.ada, MODEL, write_predictions_csv(world, world.bea))
    problem = caught.value.problems[0]
    assert (problem.row, problem.column) == (2, "code")
    assert world.build_predictions(world.bea)[0][0] in problem.message and "another team" in problem.message
    with raises_refusal("bad_input"):
        world.check_predictions(world.ada, MODEL, b"\x89PNG\r\n\x1a\n\0\0")
    assert Entry.objects.filter(chain="public").count() == entry_count
    action_kwargs = world.get_action_kwargs(world.alan)
    for invalid_draft in world.study.drafts.filter(team=world.alpha).exclude(id=valid_draft.id):
        with raises_refusal("draft_not_passed"):
            statements.build_lock_statement(**action_kwargs, draft=invalid_draft)
    lock = locks.sign_lock(
        **action_kwargs,
        draft=valid_draft,
        signature=sign_statement(statements.build_lock_statement(**action_kwargs, draft=valid_draft)),
    )
    assert lock.entry.receipt.is_genuine()


def test_an_upload_can_be_parsed_with_other_options_and_keeps_its_bytes(world):
    world.skip_to(Stage.STEP1_OPEN)
    content = (
        write_predictions_csv(world, world.ada)
        .decode("utf-8-sig")
        .replace("score,m", "score,µ")
        .encode("cp1252")
    )
    request = DraftRequest(
        file_name="p.csv",
        model=MODEL.model_copy(update={"formula": "", "markers": []}),
        attachment_names=["a.R"],
    )
    first = locks.upload_predictions(
        **world.get_action_kwargs(world.ada), request=request, content=content, attachments=[b"glm()"]
    )
    world.run_jobs()
    first.refresh_from_db()
    assert "encoding" in str(drafts.read_draft(world.ada, world.study, first)[1].problems[0]).lower()
    request = request.model_copy(update={"options": ReadOptions(encoding="windows-1252")})
    action_kwargs = world.get_action_kwargs(world.ada) | {
        "draft": locks.upload_predictions(
            **world.get_action_kwargs(world.ada), request=request, content=first
        )
    }
    world.run_jobs()
    lock = locks.sign_lock(
        **action_kwargs, signature=sign_statement(statements.build_lock_statement(**action_kwargs))
    )
    assert gate.read_file(world.ada, lock.entry.header.files["upload"].id, "test") == content
    assert exports.export_attachment(world.ada, lock, 0).content == b"glm()"
    assert read_table(exports.export_locked_predictions(world.ada, lock).content).columns[-1] == "µ"


def test_a_team_cannot_lock_twice_or_after_the_step_closes(world):
    world.skip_to(Stage.STEP1_OPEN)
    spare_draft = world.check_predictions(world.ada, MODEL, write_predictions_csv(world, world.ada))
    world.lock_default_model(world.ada)
    with raises_refusal("lock_limit_reached", max_count=1):
        statements.build_lock_statement(world.ada, world.study, spare_draft)
    world.advance_to(Stage.STEP2_OPEN)
    with raises_refusal("step_closed", step=1):
        statements.build_lock_statement(world.ada, world.study, spare_draft)


def test_only_the_first_of_several_models_is_confirmatory(world):
    world.skip_to(Stage.STEP1_OPEN, models_per_team=2)
    first, second = world.lock_default_model(world.ada), world.lock_default_model(world.alan)
    result = read_main_result(world.advance_to(Stage.STEP1_CLOSED), 1)
    assert [result.model(lock.id).confirmatory for lock in (first, second)] == [True, False]


def test_outside_knowledge_makes_this_and_later_locks_exploratory(world):
    world.skip_to(Stage.STEP1_OPEN).lock_default_model(
        world.alan, outside_knowledge="I treated three of these patients"
    )
    world.advance_to(Stage.STEP2_CLOSED)
    assert (
        get_confirmatory_by_team(world, 1)
        == get_confirmatory_by_team(world, 2)
        == {"Alpha": False, "Beta": True}
    )


def test_a_lock_opens_to_each_role_only_at_its_stage(world):
    lock = world.skip_to(Stage.STEP1_OPEN).lock_default_model(world.ada)
    scorer = Job(kind="score", study_id=world.study.id)

    def list_readers():
        names = []
        for name, reader in {
            "statistician": world.statistician,
            "coordinator": world.coordinator,
            "Bea": world.bea,
            "scorer": scorer,
        }.items():
            try:
                gate.read_file(reader, lock.file, "test")
                names.append(name)
            except Forbidden:
                pass
        return names

    assert list_readers() == []
    world.advance_to(Stage.STEP2_CLOSED)
    assert list_readers() == ["statistician", "scorer"]
    world.advance_stage()
    assert list_readers() == ["statistician", "coordinator", "scorer"]


def test_the_check_names_a_criterion_that_the_lock_cannot_answer(world):
    world.skip_to(Stage.STEP1_OPEN, minimum_sensitivity=0.5, minimum_specificity=0.5)
    for cutoff, expected_count in ((None, 2), (1.0, 0)):
        request = DraftRequest(file_name="p.csv", model=MODEL.model_copy(update={"cutoff": cutoff}))
        draft = locks.upload_predictions(
            **world.get_action_kwargs(world.ada),
            request=request,
            content=write_predictions_csv(world, world.ada),
        )
        world.run_jobs()
        draft.refresh_from_db()
        _, report = drafts.read_draft(world.ada, world.study, draft)
        assert sum("NOT meet" in note for note in report.notes) == expected_count
