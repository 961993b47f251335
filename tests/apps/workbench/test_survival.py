"""A survival team takes Chen's lung genes from its release to a scored lock."""

import csv

import pytest

from studyvault.apps.studies import gate
from studyvault.apps.workbench import actions, selectors
from studyvault.records.drafts import MappedColumn, Mapping
from studyvault.records.model import Predictions
from studyvault.tables import write_csv
from tests.support.measurements import share_measurements, upload_measurements
from tests.support.refusals import raises_refusal
from tests.support.shared import get_shared_path, load_reference_values
from tests.support.workbench import complete_run, create_draft, get_scored_model, lock_draft, start_run
from tests.support.world import World

MAPPING = Mapping(
    source_id="tube",
    outcome="d.vec",
    time="t.vec",
    case=["1"],
    columns=[MappedColumn(name="train", role="cohort")],
)


@pytest.mark.long
def test_from_the_lung_release_to_a_scored_lock(db, client):
    with next(get_shared_path("data/lung-chen2007").glob("*.csv")).open() as file:
        patients = {f"P{number}": row for number, row in enumerate(csv.DictReader(file))}
    clinical, genes = list(patients["P0"])[:3], list(patients["P0"])[3:]
    world = World.build(
        {tube: {name: row[name] for name in clinical} for tube, row in patients.items()}, MAPPING
    )
    world.sign_plan(step1=False, split_by="cohort", training_cohorts=["TRUE"])
    world.advance_stage()
    share_measurements(
        world, write_csv(["tube", *genes], [[tube, *map(row.get, genes)] for tube, row in patients.items()])
    )

    run_without_model = complete_run(world, world.ada, fdr=0.001)
    assert (
        selectors.read_headline(world.ada, run_without_model).refusal
        == "No model: no feature passed the screen."
    )
    with raises_refusal("run_has_no_model"):
        actions.apply_run(**world.get_action_kwargs(world.ada), run=run_without_model)
    for settings, code in (
        ({"model": "forest"}, "option_not_applicable"),
        ({"covariates": ["time"]}, "column_not_usable"),
    ):
        with raises_refusal(code):
            start_run(world, world.ada, **settings)

    # R's model is of the genes whose Wald p is below 0.05, so a table of those gives its score.
    expected = load_reference_values()["lung"]
    selected_genes = expected["chosen_at_wald_p_below_0.05"]
    rows = [
        [code, *map(patients[tube].get, selected_genes)]
        for code, tube in world.get_source_ids(world.alpha).items()
    ]
    team_upload = upload_measurements(world, write_csv(["code", *selected_genes], rows), world.ada)
    run = complete_run(
        world, world.ada, team_upload.id, "Signature", top=len(selected_genes), log=False, standardise=False
    )
    report = selectors.read_report(world.ada, run)
    assert report.apparent == pytest.approx(expected["z_weighted_score"]["training"]["c"], abs=1e-9)
    client.force_login(world.ada)
    for path, expected_text in (
        (f"runs/{run.id}/", "Risk groups, frozen"),
        (f"runs/{run_without_model.id}/", "came nearest"),
        ("new/", "False discovery"),
    ):
        assert expected_text in client.get(f"/studies/{world.study.id}/workbench/{path}").content.decode()

    locked = lock_draft(world, world.ada, create_draft(world, world.ada, run))
    assert (
        gate.load_document(Predictions, world.ada, locked.file, "test").model.risk_bounds
        == report.risk_bounds
    )
    world.advance_stage(absent={world.beta.id: "No model"})
    result = get_scored_model(world, "Signature")
    assert result.reproduced and len(result.survival.primary.groups) == 3
    for part, actual in (("training", result.survival.training), ("test", result.survival.primary)):
        expected_part = expected["z_weighted_score"][part]
        assert (actual.harrell_c.value, actual.harrell_c.se) == pytest.approx(
            (expected_part["c"], expected_part["se"]), abs=1e-6
        )
