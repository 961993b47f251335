"""A blinded study trains on Rotterdam and validates on GBSG. Expected values: rotterdam.R, with survival 3.5.3."""

import csv
from math import log1p

import numpy as np
from pytest import approx

from analysis import compound_score
from studyvault.apps.studies import analyses
from studyvault.apps.studies.actions.changes.amendment import propose_plan
from studyvault.apps.studies.selectors import results
from studyvault.demo.driver import StudyDriver
from studyvault.display import text
from studyvault.evaluation import describe
from studyvault.records.drafts import MappedColumn, Mapping
from studyvault.records.model import Model
from studyvault.tables import write_csv
from tests.support.refusals import raises_refusal
from tests.support.shared import get_shared_path

MAPPING = Mapping(
    source_id="id",
    outcome="relapse",
    case=["1"],
    time="days",
    time_unit="days",
    columns=[MappedColumn(name="study", role="cohort"), MappedColumn(name="nodes", role="comparator")],
)
GRADE = Model(name="Grade", description="Tumour grade.")


def read_patients():
    """The manifest, and the features of each patient."""
    rows, features = [], {}
    for study in ("rotterdam", "gbsg"):
        for row in csv.DictReader(
            get_shared_path(f"data/rotterdam-gbsg/{study}.csv").read_text().splitlines()
        ):
            if study == "gbsg":
                time, event, large = row["rfstime"], row["status"], float(row["size"]) > 20
            else:
                time, large = row["rtime" if row["recur"] == "1" else "dtime"], row["size"] != "<=20"
                event = max(row["recur"], row["death"])
            rows.append([name := f"{study}-{row['pid']}", study, time, event, row["nodes"]])
            features[name] = [
                log1p(int(row["nodes"])),
                log1p(int(row["pgr"])),
                int(row["grade"]),
                float(large),
            ]
    return write_csv(["id", "study", "days", "relapse", "nodes"], rows), features


def test_train_on_rotterdam_and_validate_on_gbsg(db):
    manifest, features = read_patients()
    driver = StudyDriver.create("Breast cancer")
    driver.supply_manifest(manifest, MAPPING)
    team = driver.add_team("Alpha", "Ada")
    ada = driver.get_investigator(team)
    driver.sign_plan(split_by="cohort", training_cohorts=["rotterdam"], horizon=1825, minimum_c=0.6)
    swapped = driver.study.plan.settings.model_copy(update={"training_cohorts": ["gbsg"]})
    with raises_refusal("split_settings_fixed"):
        propose_plan(
            **driver.get_action_kwargs(driver.statistician), plan=swapped, reason="The other way round"
        )
    driver.register_model(ada, GRADE)
    driver.advance_stage()
    assert list(driver.read_release(ada).columns) == ["code"]
    sources = driver.get_source_ids(team)
    driver.lock_predictions(
        ada,
        GRADE,
        write_csv(["code", "score"], [[code, features[name][2]] for code, name in sources.items()]),
    )
    driver.advance_stage()
    driver.advance_stage()

    release = driver.read_release(ada)
    assert list(release.columns) == ["code", "part", "time", "event"]
    codes, part, time, event = (np.array(release.text(name)) for name in release.columns)
    is_training = part == "training"
    assert is_training.tolist() == [sources[code].startswith("rotterdam") for code in codes]
    assert {*time[~is_training], *event[~is_training]} == {""}
    feature_matrix = np.array([features[sources[code]] for code in codes])
    fit = compound_score(
        time[is_training].astype(float), event[is_training].astype(float) == 1, feature_matrix[is_training]
    )
    model = Model(name="Compound", description="Four features.", risk_bounds=[0, 30], internal_estimate=0.67)
    driver.lock_predictions(
        ada,
        model,
        write_csv(
            ["code", "score"], list(zip(codes.tolist(), fit.predict(feature_matrix).tolist(), strict=True))
        ),
    )
    driver.advance_stage()

    run = analyses.list_main_results(driver.study)[1]
    with raises_refusal("file_forbidden"):
        results.read_result(ada, run)
    result = results.read_result(driver.statistician, run)
    compound = result.models[0]
    figures, primary = compound.survival, compound.survival.primary
    assert (compound.confirmatory, figures.success, primary.events, primary.censored) == (
        True,
        True,
        299,
        387,
    )
    assert figures.training.harrell_c.value == approx(0.6744724174)
    assert (primary.harrell_c.value, primary.harrell_c.se) == approx((0.6687732957, 0.0161679346))
    assert primary.uno_c.value == approx(0.65292264)
    ratio = primary.hazard_ratio_per_sd
    assert (ratio.value, ratio.low, ratio.high) == approx((1.855011852, 1.639661986, 2.098645330))
    assert {c.kind: (c.contrasts[0].b, c.contrasts[0].z) for c in result.comparisons} == {
        "comparator": approx((0.6452446796, 1.9975910182)),
        "steps": approx((0.5772288686, 6.0399160361)),
    }
    assert primary.log_rank.chi_square == approx(86.5403983)
    assert [(g.at_horizon.value, g.at_horizon.low, g.at_horizon.high) for g in primary.groups] == [
        approx((0.6293982923, 0.5532076512, 0.6962250184)),
        approx((0.5008855965, 0.4231796966, 0.5735878023)),
        approx((0.2715208155, 0.1938865449, 0.3548416590)),
    ]
    assert result.follow_up.ticks == [0, 500, 1000, 1500, 2000, 2500]
    assert [group.at_risk for group in primary.groups] == [
        [251, 218, 151, 105, 42, 4],
        [263, 221, 152, 83, 30, 2],
        [172, 114, 49, 26, 3, 0],
    ]
    (comparison_table,) = describe(result)[1].blocks
    assert [cell.split()[0] for cell in comparison_table.rows[0][1:4]] == ["0.674", "0.670", "0.669"]
    assert "apparent, exploratory" in comparison_table.columns[1]

    driver.advance_stage()
    assert [figure.value for figure in results.read_summary(ada, driver.study).steps[1].rows[0].figures] == [
        0.67,
        0.65,
    ]
    driver.advance_stage()
    driver.unblind_user(ada)
    full = driver.read_release(ada)
    assert (len(full), sum(map(float, full.text("event"))), full.text("time").count("")) == (
        2982 + 686,
        1713 + 299,
        0,
    )
    pooled = results.read_result(ada, analyses.list_main_results(driver.study)[2])
    assert "There is no pooled model" in text.render(describe(pooled))
    # A new model that has seen the times: the shorter, the higher its risk.
    leaked_scores = [
        [code, -float(days)] for code, days in zip(full.text("code"), full.text("time"), strict=True)
    ]
    driver.lock_predictions(ada, GRADE, write_csv(["code", "score"], leaked_scores))
    (new, _) = results.read_result(ada, driver.study.results.get(basis="new_model")).models
    assert (new.confirmatory, new.survival.primary.harrell_c.value) == (False, approx(1, abs=1e-3))
