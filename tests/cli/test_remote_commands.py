"""The commands that the whole-study journey does not reach. Passwords come through a pipe."""

import pytest

from studyvault.apps.studies.models import Stage
from studyvault.apps.studies.tasks.comparisons import start_comparisons
from studyvault.demo.driver import get_administrator
from studyvault.tables import read_table, write_csv
from tests.support.earlier_method import WRONG_AUC, advance_with_earlier_method
from tests.support.world import MAPPING, MODEL, write_manifest_csv


def test_amendments_an_emergency_and_an_absent_team(world, run_command, tmp_path):
    coordinator, statistician = world.skip_to(Stage.STEP1_OPEN).coordinator, world.statistician
    assert "0.9" in run_command(
        statistician,
        "plan amend --set 'measures=[\"auc\"]' --set target_specificity=0.9 --reason Power --preview",
    )
    assert "“Password, to sign”" in run_command(statistician, "sign", 2, stdin="")
    run_command(statistician, "sign")
    assert "Reason: Power" in run_command(coordinator, "countersign")
    assert run_command(world.ada, "plan show --json")["measures"] == ["auc"]

    (tmp_path / "new.csv").write_bytes(
        write_manifest_csv(world.rows | {"SRC-0001": world.rows["SRC-0001"] | {"age": 99}})
    )
    draft = run_command(coordinator, "manifest upload new.csv --json")["id"]
    assert "SRC-0001" in run_command(coordinator, f"manifest amend {draft} --reason Typo")
    run_command(statistician, "countersign")
    assert 99 in map(
        float, read_table(tmp_path / run_command(world.ada, "download --json")["files"][0]).text("age")
    )

    assert "neither a source ID" in run_command(
        coordinator, "propose disclosure Bea SRC-9999 --reason Safety", 2
    )
    run_command(coordinator, "propose disclosure Bea SRC-0002 --reason Safety")
    run_command(statistician, "countersign")
    assert len(read_table(tmp_path / run_command(world.bea, "download --disclosure --json")["files"][0])) == 1
    assert "the outcomes of named specimens" in run_command(coordinator, "people exposures")
    assert "You are blind to every outcome" in run_command(coordinator, "status --as-team Alpha")

    (tmp_path / "mine.csv").write_bytes(write_csv(["Tube", "score", "m"], world.build_predictions(world.ada)))
    output = run_command(world.ada, "submit mine.csv --code-column Tube --outside-knowledge 'I saw a chart'")
    assert (
        output.index("I saw a chart") < output.index("Password, to sign") < output.index("The receipt is in")
    )
    assert "declaration" in world.study.locks.get().entry.header.files
    assert "Not yet locked: Beta" in run_command(coordinator, "propose stage", 2)
    run_command(coordinator, "propose stage --absent Beta 'Freezer failure'")
    assert "Beta is recorded as absent: Freezer failure" in run_command(statistician, "countersign")
    assert (
        "unplanned" in run_command(statistician, "explore 1 --set target_specificity=0.8 --json")["standing"]
    )
    for command in (
        "status",
        "drafts",
        "locks",
        "results",
        "ledger",
        "ledger 1",
        "jobs",
        "people list",
        "tokens list",
    ):
        assert run_command(coordinator, command).strip()


def test_the_administrator_countersigns_a_replacement_and_a_member_joins_a_second_study(world, run_command):
    admin, coordinator = get_administrator(), world.coordinator
    run_command(
        coordinator,
        "propose members --remove Statistician --invite new@example.org --role statistician --reason Retired",
    )
    assert list(run_command(admin, "admin countersign 'Test study' --json")["links"]) == ["new@example.org"]
    assert "invited" in run_command(admin, "admin members 'Test study'")
    study = run_command(
        admin,
        f"admin create-study Sequel --coordinator {coordinator.email} --statistician s@example.org "
        "--earlier 'Test study' --json",
    )
    run_command(coordinator, f"join {study['links'][coordinator.email]}")
    assert "Say which study" in run_command(coordinator, "status", 2)
    assert run_command(coordinator, "status --study 'Test study' --json")["id"] == world.study.id
    run_command(coordinator, "use sequel")
    assert run_command(coordinator, "status --json")["name"] == "Sequel"
    assert len(run_command(coordinator, "tokens list --study 'Test study' --json")) == 1


def test_a_stopped_release_needs_a_reason_before_any_password_is_asked(world, run_command):
    rows = {
        tube: row | {"age": 90 if row["status"] == "malignant" else 50} for tube, row in world.rows.items()
    }
    world.supply_manifest(write_manifest_csv(rows), MAPPING)
    world.sign_plan()
    run_command(world.coordinator, "propose stage")
    output = run_command(world.statistician, "countersign --accept-exposure", 2)
    assert "The leak check stopped “age”" in output and "Password" not in output
    run_command(world.statistician, "countersign --reason 'Age is known to all'")
    assert run_command(world.ada, "status --json")["stage"] == "Step 1 open"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (MODEL.model_dump_json().encode("utf-16"), "Your model is registered"),
        (b"name: ROMA", "is not JSON"),
        (b'{"name": "ROMA", "description": "x", "cutof": 1}', "cutof"),
    ],
)
def test_a_model_file_is_read_however_it_was_saved_or_refused_with_the_cause(
    world, run_command, tmp_path, content, expected
):
    world.sign_plan()
    (tmp_path / "model.json").write_bytes(content)
    assert expected in run_command(
        world.ada, "register --model model.json", 0 if "registered" in expected else 2
    )


def test_results_from_an_earlier_method_are_previewed_and_scored_again(world, run_command):
    statistician = advance_with_earlier_method(
        world.skip_to(Stage.STEP1_OPEN), Stage.STEP1_CLOSED
    ).statistician
    start_comparisons()
    assert "studyvault rescore --preview" in run_command(statistician, "status")
    assert f"AUC changes from {WRONG_AUC}" in run_command(statistician, "rescore --preview")
    assert "with version 1 of the scoring method" in run_command(statistician, "results 1").splitlines()[0]
    assert [result["method_version"] for result in run_command(statistician, "rescore --json")] == [1, 2]
    assert "with version 2 of the scoring method" in run_command(statistician, "results 1").splitlines()[0]
    assert "superseded" in run_command(statistician, "results")
    assert "No result needs scoring again" in run_command(statistician, "rescore", status=2)
