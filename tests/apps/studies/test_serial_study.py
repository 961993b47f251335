"""Studies of serial draws, from the manifest to the verified bundle."""

from io import BytesIO
from itertools import groupby

import numpy as np
import pytest

from analysis import compare_histories, fit_peb, match_histories
from studyvault.apps.studies import analyses, gate
from studyvault.apps.studies.models import Stage
from studyvault.demo.driver import StudyDriver
from studyvault.demo.serial_study import CASE_COUNT, build_serial_study
from studyvault.evaluation import Results
from studyvault.records.model import Model
from studyvault.tables import write_csv
from studyvault.verify.verifier import verify_bundle
from tests.support import workbench
from tests.support.bundles import export_bundle
from tests.support.measurements import share_measurements
from tests.support.serial import SERIAL_MAPPING, load_caret, score_by_definition, simulate_serial_rows
from tests.support.study_pages import get_page
from tests.support.world import World


def write_peb_scores(world, user, parameters, reverse=False):
    """Score each series of the team's release. With `reverse`, a score uses the later draws instead."""
    release, source_ids = world.read_release(user), world.get_source_ids(world.get_team(user))
    draws = sorted(
        zip(release.text("series"), map(float, release.text("draw")), release.text("code"), strict=True),
        reverse=reverse,
    )
    rows = []
    for _, history in groupby(draws, key=lambda draw: draw[0]):
        codes = [code for *_, code in history]
        values = [world.rows[source_ids[code]]["m"] for code in codes]
        rows += zip(codes, score_by_definition(values, *parameters), values, strict=True)
    return write_csv(["code", "score", "m"], rows)


def build_peb_model(parameters, name="PEB"):
    return Model(
        name=name,
        description="PEB.",
        markers=["m"],
        formula=f"score = peb(m, {', '.join(map(repr, parameters))})",
    )


def load_results(world):
    result = analyses.list_main_results(world.study)[0]
    return result, gate.load_document(Results, world.statistician, result.file, "test")


def test_only_a_reproduced_model_is_proved_to_ignore_later_draws(db, client):
    world, parameters = World.build(simulate_serial_rows(), SERIAL_MAPPING), (0.0, 1.0, 0.09)
    world.advance_to(Stage.STEP1_OPEN, step2=False, require_registration=False, comparator_cutoff=None)
    assert world.read_release(world.ada).columns == ["code", "series", "draw", "time_since_first_draw"]
    for user, reverse in ((world.ada, False), (world.bea, True)):
        world.lock_predictions(
            user, build_peb_model(parameters), write_peb_scores(world, user, parameters, reverse)
        )
    world.advance_to(Stage.STEP1_CLOSED)
    world.accept_exposure(world.statistician)
    result, results = load_results(world)
    honest, reversed_order, comparator = (model.binary.serial for model in results.models)
    assert [serial.is_causal for serial in (honest, reversed_order, comparator)] == [True, False, None]
    assert honest.model.screen_specificity.k == honest.threshold.screen_specificity.k
    assert honest.sensitivity_gain.low > 0
    page = get_page(client, world.study, world.statistician, f"results/{result.id}/").text
    assert "Single threshold beside Alpha: PEB" in page
    assert page.count("UNCHECKED") == 1


@pytest.mark.long
def test_blinded_caret_study_compares_the_rule_with_a_single_threshold(db):
    subject, outcome, years, _ = columns = load_caret()
    assert min(compare_histories(outcome, subject, years).values()) < 0.01
    is_kept = years < 0
    is_kept[is_kept] = match_histories(outcome[is_kept], subject[is_kept], years[is_kept])
    rows = {
        f"SRC-{index}": {
            "person": f"WHO-{person:g}",
            "status": "malignant" if is_case else "healthy",
            "days": round(-365.25 * time) if is_case else None,
            "CA125": value,
            "clock": time,
            "m": float(np.log(value)),
        }
        for index, (person, is_case, time, value) in enumerate(np.transpose(columns)[is_kept].tolist())
    }
    world = World.build(rows, SERIAL_MAPPING)
    settings = {"time_windows": [1461], "target_specificity": 0.9, "comparator_cutoff": None}
    world.advance_to(Stage.STEP2_OPEN, step1=False, **settings)
    share_measurements(world, workbench.build_marker_table(world, ["m"]))
    run = workbench.complete_run(world, world.ada, name="Workbench", model="peb", log=False)
    workbench.lock_draft(world, world.ada, workbench.create_draft(world, world.ada, run))

    release, source_ids = world.read_release(world.bea), world.get_source_ids(world.beta)
    labels = zip(release.text("code"), release.text("outcome"), strict=True)
    controls = [rows[source_ids[code]] for code, label in labels if label == "control"]
    parameters = tuple(vars(fit_peb(*([row[name] for row in controls] for name in ("m", "person")))).values())
    world.lock_predictions(
        world.bea, build_peb_model(parameters), write_peb_scores(world, world.bea, parameters)
    )
    world.advance_to(Stage.STEP3)

    frozen, formula, *_ = load_results(world)[1].models
    assert frozen.binary.primary.auc.value == pytest.approx(formula.binary.primary.auc.value)
    for model in (frozen, formula):
        serial = model.binary.serial
        assert (model.confirmatory, serial.is_causal) == (True, True)
        assert serial.threshold.screen_specificity.k >= serial.model.screen_specificity.k
        validation_ids = [
            source_ids[code]
            for code, part in zip(release.text("code"), release.text("part"), strict=True)
            if part == "validation"
        ]
        in_window = [
            row for row in map(rows.get, validation_ids) if row["days"] is not None and row["days"] <= 1461
        ]
        detected = {row["person"] for row in in_window if row["CA125"] > serial.cut}
        assert serial.threshold.subject_sensitivity.k == len(detected)
    report = verify_bundle(BytesIO(export_bundle(world, world.statistician)))
    assert report.sound, report


@pytest.mark.long
def test_the_demo_study_with_tranches_verifies(db):
    driver = StudyDriver(build_serial_study(lambda _: None))
    driver.accept_exposure(driver.statistician)
    serial = load_results(driver)[1].models[0].binary.serial
    assert serial.is_causal
    assert serial.model.subject_sensitivity.n == CASE_COUNT
    assert serial.sensitivity_gain.value > 0
    report = verify_bundle(BytesIO(export_bundle(driver, driver.statistician)))
    assert report.sound, report
