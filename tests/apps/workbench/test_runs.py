"""Workbench runs on a binary outcome: fitting, privacy, and drafts of their models."""

import numpy as np
import pytest
from scipy.stats import mannwhitneyu

from studyvault.apps.studies import gate
from studyvault.apps.studies.actions import locks
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Read, Stage
from studyvault.apps.studies.selectors import drafts, exports
from studyvault.apps.workbench import actions, selectors, sheets
from studyvault.discovery.detection_limits import CensoredValue
from studyvault.discovery.fitting import fit
from studyvault.discovery.reproduction import ATTACHMENT_NAMES, find_unreproduced_codes
from studyvault.errors import Forbidden
from studyvault.records.drafts import MappedColumn
from studyvault.records.measurements import Measurements
from studyvault.records.model import Predictions
from studyvault.records.release import Sheet
from studyvault.tables import read_table, write_csv
from tests.support.api import assert_ok, create_api_client
from tests.support.measurements import share_measurements, upload_measurements
from tests.support.refusals import raises_refusal
from tests.support.workbench import (
    build_marker_table,
    complete_run,
    create_draft,
    get_scored_model,
    lock_draft,
    read_job_error,
    start_run,
)
from tests.support.world import MAPPING, World, simulate_specimens


def test_a_run_becomes_a_reproduced_lock_that_is_scored(study):
    run = complete_run(study, study.ada, name="Panel", covariates=["age", "smoker"], selection="none")
    assert {read.file.kind for read in Read.objects.filter(user=study.ada)} == {
        "release",
        "measurements",
        "measurement_label",
        "workbench",
    }

    # The same fit from the team's download and the lab's own table, with no workbench between them.
    release, tubes = study.read_release(study.ada), study.get_source_ids(study.alpha)
    table, codes = read_table(build_marker_table(study)), release.text("code")
    values = dict(
        zip(table.text("tube"), np.array(table.get_first_rows(999))[:, 1:].astype(float), strict=True)
    )
    measurements = Measurements(
        codes, ["m", "score", "=1+1"], np.array([values[tubes[code]] for code in codes])
    )
    outcomes = {
        code: cell == "case" for code, cell in zip(codes, release.text("outcome"), strict=True) if cell
    }
    covariates = {
        "age": {code: float(study.rows[tubes[code]]["age"]) for code in codes},
        "smoker": {code: study.rows[tubes[code]]["smoker"] for code in codes},
    }
    expected, report = fit(selectors.read_request(study.ada, run).recipe, measurements, covariates, outcomes)
    assert selectors.read_model(study.alan, run) == expected

    locked = lock_draft(study, study.alan, create_draft(study, study.alan, run))
    assert (
        exports.export_attachment(study.ada, locked, 0).content
        == selectors.read_model_file(study.ada, run).content
    )
    predictions = gate.load_document(Predictions, study.ada, locked.file, "test")
    assert predictions.model.markers == ["m", "score", "=1+1"]
    assert predictions.model.internal_estimate == report.estimates.cross_validated.auc

    study.advance_to(Stage.STEP2_CLOSED)
    scores = {True: [], False: []}
    for code, score in zip(predictions.codes, predictions.scores.values, strict=True):
        if code not in outcomes:
            scores[study.rows[tubes[code]]["status"] == "malignant"].append(score)
    auc = mannwhitneyu(scores[True], scores[False]).statistic / len(scores[True]) / len(scores[False])
    result = get_scored_model(study, "Panel")
    assert result.reproduced and result.binary.windows[0].auc.value == pytest.approx(auc) and auc > 0.7
    with raises_refusal("wrong_stage"):
        start_run(study, study.ada, "released")


def test_an_altered_draft_is_not_reproduced(study):
    draft = create_draft(study, study.ada, complete_run(study, study.ada))
    request, report = drafts.read_draft(study.ada, study.study, draft)
    assert "The frozen model reproduces every prediction from the attached measurements." in report.notes
    predictions = gate.load_document(Predictions, study.ada, draft.files["parsed"], "test")
    files = [gate.read_file(study.ada, draft.files[f"attachment/{number}"], "test") for number in range(3)]
    assert set(Measurements.from_bytes(files[1]).features) == set(predictions.model.markers)

    def find_unreproduced(files=files, **changes):
        return find_unreproduced_codes(
            predictions.model_copy(update=changes), ATTACHMENT_NAMES, files.__getitem__
        )

    row, values = predictions.failed.index(None), list(predictions.scores.values)
    values[row] += 1e-4
    assert find_unreproduced() == []
    assert find_unreproduced(scores=predictions.scores.model_copy(update={"values": values})) == [
        predictions.codes[row]
    ]
    assert find_unreproduced(
        calls=[not call if index == row else call for index, call in enumerate(predictions.calls)]
    ) == [predictions.codes[row]]
    for number in range(3):
        assert find_unreproduced([*files[:number], b"{}", *files[number + 1 :]]) == predictions.codes
    assert find_unreproduced_codes(predictions, ["protocol.pdf"], files.__getitem__) is None

    changed_request = request.model_copy(update={"model": request.model.model_copy(update={"cutoff": -9.0})})
    second_draft = locks.upload_predictions(
        **study.get_action_kwargs(study.ada), request=changed_request, content=draft
    )
    study.run_jobs()
    second_draft.refresh_from_db()
    assert (
        gate.load_document(Predictions, study.ada, second_draft.files["parsed"], "test").reproduced is False
    )


def test_columns_that_follow_the_outcome_are_never_inputs(study):
    assert assert_ok(create_api_client(study.ada, study.study).get("workbench"))["columns"] == [
        "age",
        "smoker",
    ]
    for name in ("days", "group", "outcome", "part", "CA125"):
        for choice in ({"covariates": [name]}, {"batch": name}):
            with raises_refusal("column_not_usable", columns=[name]):
                start_run(study, study.ada, **choice)
    assert selectors.read_report(study.ada, complete_run(study, study.ada, "released")).measured == 1


def test_runs_are_private_and_can_be_cancelled_and_compared(study, client):
    first, cancelled_run = complete_run(study, study.ada, name="<b>"), start_run(study, study.ada)
    with pytest.raises(Forbidden, check=lambda refusal: refusal.code == "not_run_author"):
        actions.cancel_run(**study.get_action_kwargs(study.alan), run=cancelled_run)
    actions.cancel_run(**study.get_action_kwargs(study.ada), run=cancelled_run)
    covariate_run = complete_run(study, study.alan, "none", covariates=["age"], batch="smoker")
    cancelled_run.refresh_from_db()
    assert (cancelled_run.job.state, cancelled_run.files) == ("cancelled", {})
    assert [batch.name for batch in selectors.read_report(study.ada, covariate_run).estimates.batches] == [
        "no",
        "yes",
    ]

    [section] = assert_ok(
        create_api_client(study.alan, study.study).get(
            "workbench/comparison", run=[first.id, covariate_run.id]
        )
    )
    rows = {name: cells for name, *cells in section["blocks"][0]["rows"]}
    assert float(rows["Cross-validated AUC"][0]) > 0.7 > float(rows["Cross-validated AUC"][1])
    client.force_login(study.alan)
    page = client.get(f"/studies/{study.study.id}/workbench/").content.decode()
    assert "&lt;b&gt;" in page and "Cancelled" in page

    assert selectors.list_visible_runs(Viewer(study.bea, study.study.id)) == []
    assert create_api_client(study.bea, study.study).get(f"workbench/runs/{first.id}").status_code == 404
    for user in (study.bea, study.statistician, study.coordinator):
        with pytest.raises(Forbidden):
            selectors.read_report(user, first)
    with pytest.raises(Forbidden):
        actions.apply_run(**study.get_action_kwargs(study.bea), run=first)
    for _ in range(actions.MAX_PENDING_RUNS):
        start_run(study, study.ada)
    with raises_refusal("too_many_pending_runs", max_count=5):
        start_run(study, study.ada)


def test_step_3_uses_the_full_data_only_for_those_who_unblind(study):
    before = complete_run(study, study.ada)
    study.advance_to(Stage.STEP3).unblind_user(study.alan)
    blind, full = complete_run(study, study.ada), complete_run(study, study.alan, "pooled")
    training = study.study.releases.filter(step=2, team=study.alpha).get()
    assert selectors.read_report(study.ada, blind) == selectors.read_report(study.ada, before)
    assert blind.basis == training.file and selectors.read_report(study.ada, blind).subjects < 70
    report = selectors.read_report(study.alan, complete_run(study, study.alan))
    assert (report.cases, report.controls) == (40, 80)
    assert selectors.list_visible_runs(Viewer(study.ada, study.study.id)) == [blind, before]
    with pytest.raises(Forbidden):
        selectors.read_headline(study.ada, full)
    with raises_refusal("source_not_available"):
        start_run(study, study.ada, "pooled")
    with raises_refusal("run_step_closed", step=2):
        actions.apply_run(**study.get_action_kwargs(study.alan), run=before)

    sheet = gate.load_document(Sheet, study.alan, full.basis, "test")
    assert sheets.list_usable_columns(sheet) == ["age", "smoker", "Alpha:m", "Beta:m"]
    assert "may be too good" in selectors.read_report(study.alan, full).warnings[-1]
    assert lock_draft(study, study.alan, create_draft(study, study.alan, full)).step == 3

    rows = [[code, study.rows[tube]["m"]] for code, tube in study.get_source_ids(study.alpha).items()]
    upload = upload_measurements(study, write_csv(["code", "own"], rows), study.ada)
    joined = selectors.load_source(Viewer(study.alan, study.study.id), sheet, upload.id)
    expected = dict(zip(sheet.codes, sheet.columns["Beta:m"], strict=True))
    assert dict(zip(joined.keys, joined.values[:, 0], strict=True)) == pytest.approx(expected)
    report = selectors.read_report(study.alan, complete_run(study, study.alan, upload.id))
    assert (report.cases, report.controls) == (40, 80)


def test_validation_specimens_may_come_in_a_later_upload(study):
    release, tubes = study.read_release(study.ada), study.get_source_ids(study.alpha)
    parts = dict(zip(release.text("code"), release.text("part"), strict=True))

    def upload_part(part):
        rows = [
            [code, study.rows[tubes[code]]["m"], f"day {index % 2}"]
            for index, code in enumerate(parts)
            if parts[code] == part
        ]
        return upload_measurements(
            study, write_csv(["code", "m", "day"], rows), study.ada, batch_column="day"
        ).id

    run = complete_run(study, study.ada, upload_part("training"))
    assert [batch.name for batch in selectors.read_report(study.ada, run).estimates.batches] == [
        "day 0",
        "day 1",
    ]
    application = actions.apply_run(**study.get_action_kwargs(study.ada), run=run)
    study.run_jobs()
    application.refresh_from_db()
    assert application.draft is None and "can score none of the specimens" in read_job_error(
        study.ada, application.job
    )
    draft = create_draft(study, study.ada, run, source=upload_part("validation"))
    assert gate.load_document(Predictions, study.ada, draft.files["parsed"], "test").reproduced
    assert len(selectors.list_measurement_sources(Viewer(study.bea, study.study.id), 2)) == 1


def test_a_subjects_specimens_are_held_out_together(db):
    """Each subject gives two specimens with one meaningless value, which a forest would memorise."""
    noise = np.random.default_rng(1).normal(size=120).tolist()
    rows = {
        f"{tube}{copy}": row | {"m": value}
        for (tube, row), value in zip(simulate_specimens().items(), noise, strict=True)
        for copy in "ab"
    }
    world = World.build(rows).advance_to(Stage.STEP2_OPEN, step1=False)
    share_measurements(world, build_marker_table(world, ["m"]))
    report = selectors.read_report(
        world.ada, complete_run(world, world.ada, model="forest", trees=30, resamples=0)
    )
    assert report.cases + report.controls == 2 * report.subjects
    assert report.estimates.apparent.auc > 0.95 and report.estimates.cross_validated.auc < 0.7


def test_released_matched_sets_are_held_out_together(db):
    """A pair shares one meaningless value, so a forest that saw one member would miscall the other."""
    noise, rows = np.random.default_rng(1).normal(size=60).tolist(), simulate_specimens(60, 60)
    for status in ("malignant", "healthy"):
        for index, row in enumerate(row for row in rows.values() if row["status"] == status):
            row |= {"pair": index + 1, "m": noise[index]}
    pair = MappedColumn(name="pair", role="matched_set", release="with_outcome")
    world = World.build(rows, MAPPING.model_copy(update={"columns": [*MAPPING.columns, pair]}))
    world.advance_to(Stage.STEP2_OPEN, step1=False, primary_auc="pooled")
    share_measurements(world, build_marker_table(world, ["m"]))
    report = selectors.read_report(
        world.ada, complete_run(world, world.ada, model="forest", trees=30, resamples=0)
    )
    assert (report.matched_sets, report.estimates.cross_validated.auc) == (report.cases, 0.5)


def test_limit_marks_and_empty_cells_reach_a_reproduced_draft(study):
    rows = [
        [tube, "<1" if row["m"] < 0 else round(np.exp(row["m"]), 3), None if index % 12 == 0 else index]
        for index, (tube, row) in enumerate(study.rows.items())
    ]
    share_measurements(study, write_csv(["tube", "m", "noise"], rows), title="Marked")
    source = next(
        source.id
        for source in selectors.list_measurement_sources(Viewer(study.ada, study.study.id), 2)
        if "Marked" in source.title
    )
    run = complete_run(study, study.ada, source, selection="none")
    predictions = gate.load_document(
        Predictions, study.ada, create_draft(study, study.ada, run).files["parsed"], "test"
    )
    assert predictions.reproduced and "<1.0" in predictions.markers["m"].to_cells()
    assert not any("no value" in reason for reason in predictions.failed if reason)
    assert "can promise a specificity of at least" in predictions.model.description


def test_values_beyond_a_limit_stay_numbers():
    cells = {"CRP": [4.0, "<1.0", None, "> ULOQ"], "band": ["<50", "50+", None, "<50"]}
    sheet = Sheet(codes=list("abcd"), columns=cells, to_predict=[])
    below, above = CensoredValue(is_below=True, limit=1), CensoredValue(is_below=False, limit=None)
    table = sheets.build_measurements(sheet, ["CRP"])
    np.testing.assert_array_equal(table.values[:, 0], [4, 0.5, np.nan, 8])
    assert (table.limits.rows.tolist(), table.limits.sides.tolist()) == ([1, 3], [-1, 1])
    assert sheets.get_covariates(sheet, ["CRP", "band"]) == {
        "CRP": {"a": 4.0, "b": below, "c": None, "d": above},
        "band": dict(zip("abcd", cells["band"], strict=True)),
    }
