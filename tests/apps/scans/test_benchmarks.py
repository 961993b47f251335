"""The benchmark rules that are scored in Step 2."""

import csv
import io

import numpy as np
import pytest

from studyvault.apps.scans.documents import FittedRules
from studyvault.apps.scans.selectors import benchmarks, schedule
from studyvault.apps.studies import analyses, gate
from studyvault.apps.studies.models import Stage
from studyvault.apps.studies.selectors import results
from studyvault.demo import survival_study
from studyvault.demo.driver import StudyDriver
from studyvault.tables import write_csv
from tests.support.measurements import share_measurements, simulate_spectra
from tests.support.scans import load_report, request_scan


def test_the_benchmark_rules_are_scored_beside_the_teams_and_stay_out_of_the_summary(biased_world):
    world = biased_world.advance_to(Stage.RESULTS_RELEASED)
    scored = results.read_result(world.statistician, analyses.list_main_results(world.study)[1])
    benchmark_models = {
        model.name: model for model in scored.models if model.team == benchmarks.BENCHMARK_TEAM
    }
    assert sorted(benchmark_models) == ["Benchmark rule on Serum", "Implausible-range rule on Serum"]
    assert not any(model.confirmatory for model in benchmark_models.values())
    assert benchmarks.BENCHMARK_TEAM not in results.read_summary(world.ada, world.study).model_dump_json()

    rule = gate.load_document(
        FittedRules, world.statistician, world.study.benchmarks.get().files["rules"], "test"
    ).rules[1]
    columns = [(int(name[3:]) - 200) // 10 for name in rule.features]
    assert 10 in columns and max(columns) < 30
    sheet = gate.read_file(world.ada, world.alpha.releases.get(step=2).file, "test")
    hidden = {
        tube for code, tube in world.get_source_ids(world.alpha).items() if sheet.count(code.encode()) == 2
    }
    score = {
        tube: row[columns] @ rule.weights
        for tube, row in simulate_spectra(world.rows, 2.5).items()
        if tube in hidden
    }
    cases = [score[tube] for tube in score if world.rows[tube]["days"] and world.rows[tube]["days"] <= 365]
    controls = [score[tube] for tube in score if world.rows[tube]["group"] == "general"]
    assert benchmark_models["Implausible-range rule on Serum"].binary.primary.auc.value == pytest.approx(
        np.mean(np.subtract.outer(cases, controls) > 0)
    )


def test_a_survival_study_is_scanned_on_the_event_and_has_no_benchmark(db):
    manifest, peaks = survival_study.simulate_study_data()
    driver = StudyDriver.create("Survival")
    driver.supply_manifest(manifest, survival_study.MAPPING)
    user = driver.get_investigator(driver.add_team("Alpha", "Ada"))
    driver.sign_plan(**survival_study.PLAN, step1=False)
    driver.advance_stage()
    share_measurements(
        driver, write_csv(["serum", *survival_study.PEAKS], [[serum, *row] for serum, row in peaks.items()])
    )
    events = sum(row["died"] == "1" for row in csv.DictReader(io.StringIO(manifest.decode())))
    assert [load_report(driver, scan).cases for scan in schedule.list_due_scans(driver.study)] == [events] * 2
    assert load_report(driver, request_scan(driver, user), user).cases == driver.read_release(user).text(
        "event"
    ).count("1.0")
    assert not [*benchmarks.list_entrants(driver.study, 2), *benchmarks.get_guard_failures(driver.study)]
