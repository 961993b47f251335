"""Locking a package with the team's own marker values, and entering a locked model in a follow-on study."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from studyvault.apps.packages.actions import reenter_model
from studyvault.apps.studies import gate
from studyvault.apps.studies.actions.locks import upload_predictions
from studyvault.apps.studies.models import Stage
from studyvault.apps.studies.selectors.drafts import read_draft
from studyvault.packages.runtimes import Runtimes
from studyvault.records.drafts import DraftRequest
from studyvault.records.model import Predictions
from studyvault.tables import write_csv
from tests.support import workbench
from tests.support.api import assert_ok, create_api_client
from tests.support.bundles import export_bundle
from tests.support.forgery import format_findings, verify_content
from tests.support.html_forms import create_client
from tests.support.measurements import share_measurements
from tests.support.packages import (
    check_package,
    lock_draft,
    packages_enabled,  # noqa: F401
    read_checked_draft,
    requires_bubblewrap,
    write_package,
)
from tests.support.refusals import raises_refusal
from tests.support.world import MODEL, World

PACKAGE_MODEL = MODEL.model_copy(update={"formula": ""})


def write_markers(world, user):
    return write_csv(["code", "m"], [[code, marker] for code, _, marker in world.build_predictions(user)])


def test_packages_are_off_by_default(world):
    world.skip_to(Stage.STEP1_OPEN)
    with raises_refusal("packages_disabled"):
        check_package(world, world.ada, write_package(), b"", PACKAGE_MODEL)


@requires_bubblewrap
@pytest.mark.long
@pytest.mark.usefixtures("packages_enabled")
def test_a_package_is_checked_locked_verified_and_entered_again(world, run_command, tmp_path):
    world.skip_to(Stage.STEP1_OPEN)
    content = write_csv(["code", "score", "m"], world.build_predictions(world.ada))
    for options, expected in [
        ({"score": "3 * m"}, "does NOT reproduce the predictions for 120 codes"),
        ({"score": "m - sum(values) / len(values)"}, "normalises"),
        ({"prelude": "sys.exit('no such model')"}, "It printed: no such model"),
    ]:
        _, report = check_package(world, world.ada, write_package(**options), content, PACKAGE_MODEL)
        assert expected in " ".join(map(str, [*report.notes, *report.problems]))

    client, base_url = create_client(world.bea), f"/studies/{world.study.id}"
    files = {"package": write_package(), "file": write_markers(world, world.bea)}
    fields = {
        "name": "Page",
        "description": "Twice m.",
        "direction": "higher",
        "operator": ">=",
        "risk_reference": "sample",
    }
    uploads = {name: SimpleUploadedFile(name, data) for name, data in files.items()}
    assert client.get(f"{base_url}/packages/upload/").status_code == 200
    client.handler.enforce_csrf_checks = False
    response = client.post(f"{base_url}/packages/upload/", fields | uploads)
    world.run_jobs()
    assert "The model is frozen" in client.get(response.url).text

    (tmp_path / "model.zip").write_bytes(write_package())
    (tmp_path / "scores.csv").write_bytes(content)
    output = run_command(
        world.ada, "submit scores.csv --package model.zip --name Twice --description 2m --cutoff 1"
    )
    assert "The package reproduces every prediction" in output
    assert "Python 3." in run_command(world.ada, "packages")
    lock = world.alpha.locks.get()

    world.advance_to(Stage.STEP1_CLOSED)
    bundle = export_bundle(world, world.statistician)
    assert "was not run. To run it" in format_findings(verify_content(bundle), "unchecked")
    assert "gives all 120 predictions" in format_findings(
        verify_content(bundle, runtimes=Runtimes()), "holds"
    )

    follow_on = World.build(name="Follow-on").advance_to(Stage.STEP1_OPEN)
    assert reenter_and_lock(
        follow_on, lock, write_markers(follow_on, world.ada)
    ).scores.values == pytest.approx([score for _, score, _ in follow_on.build_predictions(world.ada)])


def reenter_and_lock(world, earlier_lock, content):
    """Return the predictions of Ada's new lock, after checking that they follow from the unchanged model."""
    request = DraftRequest(file_name="markers.csv")
    draft = reenter_model(
        **world.get_action_kwargs(world.ada), lock_id=earlier_lock.id, request=request, content=content
    )
    draft, report = read_checked_draft(world, world.ada, draft)
    assert earlier_lock.entry.hash in " ".join(report.notes), report.problems

    request = read_draft(world.ada, world.study, draft)[0]
    changed = request.model_copy(update={"model": request.model.model_copy(update={"cutoff": 0.123})})
    recheck = upload_predictions(**world.get_action_kwargs(world.ada), request=changed, content=draft)
    assert "entered unchanged" in str(read_checked_draft(world, world.ada, recheck)[1].problems[0])

    predictions = gate.load_document(Predictions, world.ada, lock_draft(world, world.ada, draft).file, "test")
    assert predictions.reproduced
    report = verify_content(export_bundle(world, world.ada))
    assert report.sound, format_findings(report, "fails")
    assert earlier_lock.entry.hash in format_findings(report, "unchecked")
    return predictions


@pytest.mark.long
def test_a_formula_and_a_workbench_model_are_entered_again_by_their_own_team(world):
    world.skip_to(Stage.STEP2_OPEN)
    share_measurements(world, workbench.build_marker_table(world, ["m"]))
    run = workbench.complete_run(world, world.ada)
    workbench_lock = lock_draft(world, world.ada, workbench.create_draft(world, world.ada, run))
    formula_lock = world.alpha.locks.get(step=1)

    follow_on = World.build(name="Follow-on").advance_to(Stage.STEP1_OPEN, models_per_team=2)
    content, rows = write_markers(follow_on, world.ada), follow_on.build_predictions(world.ada)
    with raises_refusal("earlier_lock_forbidden"):
        reenter_model(
            **follow_on.get_action_kwargs(world.bea),
            lock_id=formula_lock.id,
            request=DraftRequest(file_name="a"),
            content=b"",
        )
    assert reenter_and_lock(follow_on, formula_lock, content).scores.values == pytest.approx(
        [row[1] for row in rows]
    )

    original = gate.load_document(Predictions, world.ada, workbench_lock.file, "test")
    repeated = reenter_and_lock(follow_on, workbench_lock, content)
    original_scores, repeated_scores = (
        dict(zip(predictions.markers["m"].values, predictions.scores.values, strict=True))
        for predictions in (original, repeated)
    )
    validation_scores = {marker: score for marker, score in original_scores.items() if score is not None}
    assert len(validation_scores) == 60
    assert {marker: repeated_scores[marker] for marker in validation_scores} == pytest.approx(
        validation_scores
    )


@pytest.mark.long
def test_a_formula_is_entered_again_through_the_page_and_the_api(world):
    world.advance_to(Stage.STEP1_CLOSED)
    lock = world.alpha.locks.get()
    follow_on = World.build(name="Follow-on").advance_to(Stage.STEP1_OPEN)
    content = write_markers(follow_on, world.ada)

    client, url = create_client(world.ada), f"/studies/{follow_on.study.id}/packages/reenter/"
    assert lock.id in client.get(url).text
    assert lock.id not in create_client(world.bea).get(url).text
    client.handler.enforce_csrf_checks = False
    response = client.post(url, {"lock": lock.id, "file": SimpleUploadedFile("markers.csv", content)})
    follow_on.run_jobs()
    assert lock.entry.hash in client.get(response.url).text

    api = create_api_client(world.ada, follow_on.study)
    assert [earlier["id"] for earlier in assert_ok(api.get("packages"))["earlier_locks"]] == [lock.id]
    file, settings = SimpleUploadedFile("markers.csv", content), json.dumps({"lock": lock.id})
    draft_id = assert_ok(api.upload("reentries", file=file, settings=settings))["id"]
    follow_on.run_jobs()
    assert_ok(api.post(f"drafts/{draft_id}/lock", api.build_signature(f"drafts/{draft_id}/statement")))
    predictions = gate.load_document(Predictions, world.ada, follow_on.alpha.locks.get().file, "test")
    assert predictions.scores.values == pytest.approx(
        [row[1] for row in follow_on.build_predictions(world.ada)]
    )
