"""Uploading measurements and sharing them with the teams."""

import io
import zipfile

import numpy as np

from studyvault.apps.measurements import selectors
from studyvault.apps.measurements.models import Share
from studyvault.apps.studies import gate
from studyvault.apps.studies.actions import proposals
from studyvault.apps.studies.actions.changes.amendment import propose_manifest
from studyvault.apps.studies.models import Stage
from studyvault.loading.measurements import load_measurements
from studyvault.tables import write_csv
from tests.support.measurements import (
    get_download,
    get_leaks,
    get_upload_check,
    list_sets,
    load_set,
    propose_upload,
    share_measurements,
    simulate_spectra,
    upload_measurements,
    write_spectra_archive,
    write_spectra_table,
)
from tests.support.refusals import raises_refusal
from tests.support.world import MAPPING, MODEL, write_manifest_csv


def test_teams_get_the_right_spectra_with_no_trace_of_names_order_or_batch(step1_world):
    world, values = step1_world, simulate_spectra(step1_world.rows)
    by_outcome = sorted(values, key=lambda tube: world.rows[tube]["status"])
    names = {tube: f"{world.rows[tube]['status']}/run {index}.csv" for index, tube in enumerate(by_outcome)}
    sheet = write_csv(
        ["tube", "file", "plate"], [[tube, names[tube], world.rows[tube]["status"]] for tube in by_outcome]
    )
    share_measurements(
        world,
        write_spectra_archive({names[tube]: values[tube] for tube in by_outcome}),
        sheet=sheet,
        batch_column="plate",
    )
    share_measurements(world, write_spectra_archive({f"{tube}.csv": row for tube, row in values.items()}))

    tubes, actual = world.get_source_ids(world.alpha), load_set(world, world.ada)
    assert actual.keys == sorted(tubes)
    assert np.array_equal(actual.values, [values[tubes[code]] for code in actual.keys])
    first, second = (
        gate.read_file(world.ada, measurement_set.file, "test")
        for measurement_set in list_sets(world, world.ada)
    )
    assert first == second
    for file_format in ("csv", "zip"):
        assert get_download(world, world.ada, file_format) == get_download(world, world.ada, file_format, 1)
        reloaded = load_measurements(get_download(world, world.ada, file_format), ids=tubes).measurements
        assert np.array_equal(reloaded.take(range(120), reloaded.keys).values, actual.values)
        assert np.array_equal(reloaded.mz, actual.mz)
    archive = zipfile.ZipFile(io.BytesIO(get_download(world, world.ada, "zip")))
    assert archive.namelist() == [f"{code}.csv" for code in sorted(tubes)]


def test_nothing_opens_before_both_signatures_or_before_registration(world):
    world.sign_plan()
    upload = upload_measurements(world, write_spectra_table(simulate_spectra(world.rows)))
    with raises_refusal("sharing_before_first_step"):
        propose_upload(world, upload)
    world.advance_stage()
    world.register_model(world.ada, MODEL)
    proposal = propose_upload(world, upload)
    alpha, beta = (proposal.files[f"measurements/{team.id}"] for team in (world.alpha, world.beta))
    with raises_refusal("file_forbidden"):
        gate.read_file(world.ada, alpha, "test")
    world.approve_proposal(proposal)
    assert [len(list_sets(world, user)) for user in (world.ada, world.bea, world.statistician)] == [1, 0, 1]
    forbidden_reads = [(world.bea, beta), (world.ada, beta), (world.ada, proposal.files["measurements"])]
    forbidden_reads += [
        (user, file) for user in (world.ada, world.statistician) for file in upload.files.values()
    ]
    for user, file in forbidden_reads:
        with raises_refusal("file_forbidden"):
            gate.read_file(user, file, "test")
    with raises_refusal("registration_required"):
        upload_measurements(world, b"code,x\n", world.bea)
    world.register_model(world.bea, MODEL)
    assert load_set(world, world.bea).keys == sorted(world.get_source_ids(world.beta))


def test_the_leak_check_stops_missingness_replicate_counts_and_copies_of_the_outcome(step1_world):
    world = step1_world
    is_case = {tube: row["status"] == "malignant" for tube, row in world.rows.items()}
    rows = [
        [
            tube,
            row["m"],
            None if is_case[tube] and index % 2 else index,
            int(is_case[tube]),
            None if index % 4 == 0 else 1 + index,
        ]
        for index, (tube, row) in enumerate(world.rows.items())
    ]
    upload = upload_measurements(world, write_csv(["tube", "m", "gappy", "type", "fair"], rows))
    stopped_proposal = propose_upload(world, upload)
    assert list(dict(get_leaks(world, stopped_proposal))) == ["type", "gappy"]
    with raises_refusal("leak_detected", columns=["type", "gappy"]):
        world.approve_proposal(stopped_proposal)
    proposals.withdraw_proposal(**world.get_action_kwargs(world.coordinator), proposal=stopped_proposal)
    world.approve_proposal(propose_upload(world, upload, withheld=["gappy", "type"]))
    assert load_set(world, world.ada).features == ["m", "fair"]

    replicate_rows = [
        [tube, replicate, row["m"] + replicate]
        for tube, row in world.rows.items()
        for replicate in range(1 + is_case[tube])
    ]
    upload = upload_measurements(world, write_csv(["tube", "n", "m"], replicate_rows), replicate_column="n")
    assert "It has 2 rows in 40 specimens, all of them cases" in str(
        get_leaks(world, propose_upload(world, upload))
    )


def test_the_manifests_own_columns_never_become_features(step1_world):
    upload = share_measurements(step1_world, write_manifest_csv(step1_world.rows))
    assert load_set(step1_world, step1_world.ada).features == ["m"]
    assert "“days”, “group”, “CA125”, “age”" in " ".join(get_upload_check(step1_world, upload).notes)


def test_every_problem_is_listed_and_the_files_can_be_read_again(world):
    rows = [[tube, row["m"], 1.5] for tube, row in world.rows.items()]
    rows[3][1], rows[7][0] = "1.2.3", rows[6][0]
    upload = upload_measurements(world, write_csv(["tube", "m", "k"], rows))
    assert not upload.passed
    assert sorted(problem.row for problem in get_upload_check(world, upload).problems) == [5, 9]
    with raises_refusal("upload_not_shareable"):
        propose_upload(world, upload)

    rows = [[tube, row["m"], 1.5] for tube, row in list(world.rows.items())[1:]] + [["stray", 1, 1]]
    upload = upload_measurements(world, write_csv(["tube", "m", "k"], rows), exclude=["kk"])
    assert "“kk”" in get_upload_check(world, upload).problems[0].message
    sheet = write_csv(["tube", "plate"], [[tube, None] for tube in world.rows])
    blank = upload_measurements(world, upload, sheet=sheet, batch_column="plate")
    assert [problem.column for problem in get_upload_check(world, blank).problems] == ["plate"]
    upload = upload_measurements(world, upload, exclude=["k"])
    assert (
        selectors.load_upload_details(world.coordinator, world.study, upload)[2].shape
        == "119 rows of 1 feature, from 119 specimens"
    )
    assert get_upload_check(world, upload).notes[-2:] == [
        "Left out for matching no specimen: “stray”.",
        "No measurements for 1 specimen: “SRC-0000”.",
    ]


def test_a_teams_peak_table_is_visible_only_to_that_team(step1_world):
    world, codes = step1_world, list(step1_world.get_source_ids(step1_world.alpha))
    peaks = [[245.5, 61.2, *range(120)], [300.25, 75.0, *range(120, 240)]]
    upload = upload_measurements(world, write_csv(["mz", "rt", *codes], peaks), world.ada)
    actual = load_set(world, world.alan)
    assert (actual.keys, actual.retention_time.tolist(), actual.values[5].tolist()) == (
        codes,
        [61.2, 75],
        [5, 125],
    )
    assert get_download(world, world.ada, "csv").splitlines()[0] == b"code,245.5@61.2,300.25@75.0"
    for user in (world.bea, world.coordinator, world.statistician):
        with raises_refusal("measurements_not_visible"):
            selectors.load_set(user, world.study, upload.id)
    with raises_refusal("upload_not_shareable"):
        propose_upload(world, upload)
    with raises_refusal("archive_needs_spectra"):
        get_download(world, world.ada, "zip")
    assert not upload_measurements(world, write_spectra_table(simulate_spectra(world.rows)), world.ada).passed


def test_a_withdrawn_subject_is_left_out_of_later_releases(step1_world):
    world, tubes = step1_world, step1_world.get_source_ids(step1_world.alpha)
    upload = upload_measurements(world, write_spectra_table(simulate_spectra(world.rows)))

    def withdraw_specimen(tube):
        del world.rows[tube]
        draft = world.check_manifest(write_manifest_csv(world.rows), MAPPING)
        world.approve_proposal(
            propose_manifest(
                **world.get_action_kwargs(world.coordinator), draft=draft, reason="Consent withdrawn"
            )
        )

    withdraw_specimen("SRC-0005")
    world.approve_proposal(propose_upload(world, upload))
    assert {tubes[code] for code in load_set(world, world.ada).keys} == world.rows.keys()
    withdraw_specimen("SRC-0006")
    world.advance_to(Stage.STEP3).unblind_user(world.alan)
    assert [measurement_set.keys for measurement_set in list_sets(world, world.alan)] == [
        "pseudonyms",
        "codes",
    ]
    assert [measurement_set.keys for measurement_set in list_sets(world, world.ada)] == ["codes"]
    assert load_set(world, world.alan).keys == world.read_release(world.alan).text("code")
    assert len(load_set(world, world.alan).keys) == 118
    assert Share.objects.count() == 3
