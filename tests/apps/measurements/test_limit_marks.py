"""Limit marks, from an upload to a team's download."""

import csv
import io

import pytest
from django.urls import reverse

from studyvault.apps.measurements import selectors
from studyvault.apps.measurements.changes import LIMITS_WITHHELD_NOTE
from studyvault.apps.measurements.documents import Label
from studyvault.apps.measurements.models import Upload
from studyvault.apps.studies import gate
from studyvault.apps.studies.models import Stage
from studyvault.apps.studies.selectors import reviews
from studyvault.apps.vault.actions import save_sealed_files, seal_file
from studyvault.tables import write_csv
from tests.support.api import assert_ok, create_api_client
from tests.support.bundles import withdraw_specimens
from tests.support.measurements import (
    get_download,
    list_sets,
    load_set,
    propose_upload,
    share_measurements,
    simulate_spectra,
    upload_measurements,
    write_spectra_table,
)
from tests.support.refusals import raises_refusal


def get_cells(world, user):
    """The team's download as text, by source ID."""
    source_ids = world.get_source_ids(world.get_team(user))
    _, *rows = csv.reader(io.StringIO(get_download(world, user, "csv").decode()))
    return {source_ids[code]: cells for code, *cells in rows}


def write_marker_table(cells, features=("x",)):
    return write_csv(["tube", *features], [[source_id, *row] for source_id, row in cells.items()])


def test_teams_download_every_cell_as_uploaded_and_can_upload_it_again(step1_world):
    world = step1_world
    texts = ["<5.0", "<100.0", "< LOD", ">90.0", "> ULOQ", "", "0.0", "6.125", "<1e-05", "<-1.234", "51.0"]
    cells = {
        source_id: [texts[index % 11], "< LOD", repr(index + 0.5), texts[index % 7]]
        for index, source_id in enumerate(world.rows)
    }
    upload = upload_measurements(world, write_marker_table(cells, ["x", "undetected", "dropped", "y"]))
    proposal = propose_upload(world, upload, withheld=["dropped"])
    section = reviews.read_review(world.statistician, proposal).sections[0]
    first_rows, summary = (block for block in section.blocks if hasattr(block, "rows"))
    assert {row[2] for row in first_rows.rows} == {"< LOD"}
    assert summary.rows[1:] == [
        ["undetected", "120", "< LOD", "0", ""],
        ["y", "52", "<5.0, <100.0, < LOD", "34", ">90.0, > ULOQ"],
    ]
    world.approve_proposal(proposal)
    for user in (world.ada, world.bea):
        assert get_cells(world, user) == {key: [*row[:2], row[3]] for key, row in cells.items()}
    assert list_sets(world, world.ada)[0].label.shape.endswith("with 283 values beyond a detection limit")

    assert upload_measurements(world, get_download(world, world.ada, "csv"), world.ada).passed
    assert load_set(world, world.ada, 1).to_bytes() == load_set(world, world.ada, 0).to_bytes()


def test_limits_that_follow_the_outcome_are_withheld_by_default(step1_world):
    world = step1_world

    def build_cells(case_mark, control_mark):
        return {
            source_id: [
                repr(20.0 + index)
                if index % 2
                else case_mark
                if row["status"] == "malignant"
                else control_mark
            ]
            for index, (source_id, row) in enumerate(world.rows.items())
        }

    upload = upload_measurements(world, write_marker_table(build_cells("<5.0", "<5.5")))
    proposal = propose_upload(world, upload)
    check = reviews.read_review(world.statistician, proposal).leak_check
    assert (check.leaks, check.notes) == ([], [LIMITS_WITHHELD_NOTE])
    world.approve_proposal(proposal)
    assert get_cells(world, world.ada) == build_cells("< LOD", "< LOD")
    assert set(load_set(world, world.statistician).limits.values) == {5, 5.5}
    # Nothing of the limits is left in a team's stored copy, not even in the fills.
    world.approve_proposal(
        propose_upload(
            world,
            upload_measurements(world, write_marker_table(build_cells("<9", "<2"))),
            withhold_limits=True,
        )
    )
    first, second = (
        gate.read_file(world.ada, measurement_set.file, "test")
        for measurement_set in list_sets(world, world.ada)
    )
    assert first == second


@pytest.mark.parametrize("interface", ["page", "api"])
def test_the_page_and_the_api_can_withhold_limits(step1_world, client, interface):
    world = step1_world
    upload = upload_measurements(world, write_marker_table({source_id: ["<5"] for source_id in world.rows}))
    body = {"withhold_limits": True}
    if interface == "api":
        assert_ok(
            create_api_client(world.coordinator, world.study).post(
                f"measurement-uploads/{upload.id}/share", body
            )
        )
    else:
        client.force_login(world.coordinator)
        client.post(reverse("study:share_measurements", args=[world.study.id, upload.id]), body)
    world.approve_proposal(world.study.proposals.get(kind="measurements"))
    assert get_cells(world, world.ada)["SRC-0000"] == ["< LOD"]


def test_a_withdrawn_subjects_value_leaves_no_trace_in_the_fills(step1_world):
    world = step1_world
    cells = {source_id: [10.0 + index] for index, source_id in enumerate(world.rows)}
    cells |= {"SRC-0000": ["< LOD"], "SRC-0005": [3.0], "SRC-0006": [4.0]}
    upload = upload_measurements(world, write_marker_table(cells))
    withdraw_specimens(world, "SRC-0005")
    world.approve_proposal(propose_upload(world, upload))
    assert load_set(world, world.ada).values.min() == 4 / 2
    withdraw_specimens(world, "SRC-0006")
    world.advance_to(Stage.STEP3).unblind_user(world.alan)
    assert load_set(world, world.alan).values.min() == 11 / 2


def test_spectra_with_marks_download_only_as_a_table(step1_world):
    world = step1_world
    values = {source_id: list(row) for source_id, row in simulate_spectra(world.rows).items()}
    values["SRC-0003"][7] = "<2.0"
    share_measurements(world, write_spectra_table(values))
    assert get_cells(world, world.ada)["SRC-0003"][7] == "<2.0"
    with raises_refusal("archive_cannot_hold_limit_marks"):
        get_download(world, world.ada, "zip")


def test_a_table_that_release_0_1_0_read_is_read_again_before_sharing(step1_world):
    world = step1_world
    upload = upload_measurements(world, write_marker_table({source_id: ["<5"] for source_id in world.rows}))
    old_json = b'{"format":1,"title":"Serum","specimens":120,"rows":120,"features":1,"spectra":false}'
    old_label = seal_file(old_json, study_id=world.study.id, kind="source_measurements")
    save_sealed_files(old_label)
    Upload.objects.filter(id=upload.id).update(files=upload.files | {"label": old_label.id})
    with raises_refusal("upload_predates_limit_marks"):
        propose_upload(world, upload)
    assert (
        "read by release 0.1.0"
        in selectors.load_upload_details(world.coordinator, world.study, upload)[2].shape
    )
    assert not Label.model_validate_json(old_json.replace(b"false", b"true")).predates_limit_marks
    share_measurements(world, upload)
    assert get_cells(world, world.ada)["SRC-0000"] == ["<5.0"]
