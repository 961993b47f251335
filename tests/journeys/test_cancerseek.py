"""A blinded study of CancerSEEK's 39 proteins with their limit marks, through the product's actions."""

import csv

import pytest

from studyvault.apps.studies.models import Stage
from studyvault.records.drafts import MappedColumn, Mapping
from studyvault.records.model import Model
from studyvault.tables import write_csv
from tests.support import workbench
from tests.support.bundles import export_bundle
from tests.support.cancerseek import ID_COLUMN, SOURCE, compute_gehan_auc, parse_cell, read_patients
from tests.support.forgery import get_failures
from tests.support.measurements import get_download, get_leaks, propose_upload, upload_measurements
from tests.support.shared import get_shared_path
from tests.support.world import World

MAPPING = Mapping(
    source_id="tube",
    outcome="status",
    case=["cancer"],
    columns=[MappedColumn(name="CA125", role="comparator")],
)
COMPARATOR, IL_6, IL_8, OPG = "CA-125 (U/ml)", "IL-6 (pg/ml)", "IL-8 (pg/ml)", "OPG (ng/ml)"
REDACTED_MARKS = {"<": "< LOD", ">": "> ULOQ"}


def parse_shared_cell(cell):
    return cell if cell in REDACTED_MARKS.values() else parse_cell(cell)


def download_rows(world, user):
    return {
        row["code"]: row for row in csv.DictReader(get_download(world, user, "csv").decode().splitlines())
    }


def lock_protein(world, user, protein):
    rows = [[code, row[protein], row[protein]] for code, row in download_rows(world, user).items()]
    model = Model(name=protein, description="The protein as the lab reported it.", markers=[protein])
    world.lock_predictions(user, model, write_csv(["code", "score", protein], rows))


def get_scored_auc(world, name):
    return workbench.get_scored_model(world, name).binary.windows[0].auc.value


@pytest.mark.long
def test_a_blinded_study_of_proteins_with_limit_marks(db):
    patients, proteins = read_patients()
    is_case = {source_id: row["Tumor type"] != "Normal" for source_id, row in patients.items()}

    def get_expected_auc(protein, source_ids=patients):
        cells = [patients[source_id][protein] for source_id in source_ids]
        return pytest.approx(compute_gehan_auc(map(is_case.get, source_ids), cells), abs=0.02)

    manifest = {
        source_id: {"status": "cancer" if is_case[source_id] else "normal", "CA125": row[COMPARATOR]}
        for source_id, row in patients.items()
    }
    world = World.build(manifest, MAPPING).advance_to(Stage.STEP1_OPEN, require_registration=False)
    excluded = ["CancerSEEK Logistic Regression Score", "Age"]
    uploaded = upload_measurements(
        world, get_shared_path(SOURCE).read_bytes(), id_column=ID_COLUMN, exclude=excluded
    )

    # Limits were set for each run, and many runs held one class. They are withheld, and no protein is stopped.
    proposal = propose_upload(world, uploaded)
    assert get_leaks(world, proposal) == []
    world.approve_proposal(proposal)

    for user in (world.ada, world.bea):
        source_ids, rows = world.get_source_ids(world.get_team(user)), download_rows(world, user)
        assert len(rows) == 1817
        for code, row in rows.items():
            assert list(row) == ["code", *proteins]
            expected = [patients[source_ids[code]][protein] for protein in proteins]
            assert [parse_shared_cell(row[protein]) for protein in proteins] == [
                REDACTED_MARKS.get(cell[:1]) or parse_cell(cell) for cell in expected
            ]

    lock_protein(world, world.ada, IL_6)
    lock_protein(world, world.bea, OPG)
    world.advance_stage()
    for name, protein in ((IL_6, IL_6), (OPG, OPG), ("CA125", COMPARATOR)):
        assert get_scored_auc(world, name) == get_expected_auc(protein)

    world.advance_stage()
    run = workbench.complete_run(world, world.ada, name="Panel", selection="none")
    workbench.lock_draft(world, world.ada, workbench.create_draft(world, world.ada, run))
    release, source_ids = world.read_release(world.bea), world.get_source_ids(world.beta)
    parts = zip(release.text("code"), release.text("part"), strict=True)
    validation_ids = [source_ids[code] for code, part in parts if part == "validation"]
    lock_protein(world, world.bea, IL_8)
    world.advance_stage()
    assert get_scored_auc(world, IL_8) == get_expected_auc(IL_8, validation_ids)
    assert workbench.get_scored_model(world, "Panel").reproduced
    assert get_scored_auc(world, "Panel") > 0.9

    world.advance_to(Stage.RESULTS_RELEASED)
    assert not get_failures(export_bundle(world, world.statistician))
