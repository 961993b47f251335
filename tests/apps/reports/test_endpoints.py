"""Subtypes, origin, weights and absolute risk through a blinded study, and the table that goes back to R."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from pytest import approx

from studyvault.apps.reports import actions, selectors
from studyvault.apps.studies.actions.changes.amendment import propose_manifest
from studyvault.apps.studies.actions.changes.stage import propose_stage
from studyvault.apps.studies.analyses import list_main_results
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Stage
from studyvault.apps.studies.selectors import results, reviews
from studyvault.cli import main
from studyvault.errors import BadInput
from studyvault.records.drafts import MappedColumn, Mapping
from studyvault.records.model import Model
from studyvault.tables import write_csv
from tests.support.bundles import export_bundle
from tests.support.cancerseek import read_patients
from tests.support.forgery import get_failures
from tests.support.measurements import share_measurements
from tests.support.refusals import raises_refusal
from tests.support.shared import get_shared_path
from tests.support.world import World, simulate_specimens, write_manifest_csv

ONE_STEP = {"step2": False, "require_registration": False, "pooled_model": False}


def lock_columns(world, user, columns, **model):
    """`columns` maps each column of the predictions file to one of `world.rows`."""
    source_ids = world.get_source_ids(world.get_team(user))
    rows = [
        [code, *(world.rows[source_id][name] for name in columns.values())]
        for code, source_id in source_ids.items()
    ]
    world.lock_predictions(
        user, Model(name="Panel", description="A model.", **model), write_csv(["code", *columns], rows)
    )


def read_main_result(world):
    world.accept_exposure(world.statistician)
    return results.read_result(world.statistician, list_main_results(world.study)[0])


def download_table(world, user):
    table = actions.request_result_table(
        **world.get_action_kwargs(user), result=list_main_results(world.study)[0]
    )
    world.run_jobs()
    table.refresh_from_db()
    return selectors.read_table_file(user, table).content


def test_a_weighted_study_of_subtypes_with_a_shared_comparator(db, tmp_path):
    rows, rng = simulate_specimens(), np.random.default_rng(1)
    for row in rows.values():
        is_case, lung = row["status"] == "malignant", round(rng.random(), 3)
        row |= {
            "type": rng.choice(["lung", "colon"]) if is_case else "normal",
            "w": 1 if is_case else row["age"] // 5,
        }
        row |= {
            "stage": rng.choice(["I", "II", "III"]) if is_case else None,
            "lung": lung,
            "colon": round(1 - lung, 3),
        }
    roles = {"type": "subtype", "stage": "subtype", "w": "weight"}
    columns = [MappedColumn(name=name, role=role, release="with_outcome") for name, role in roles.items()]
    mapping = Mapping(
        source_id="tube", outcome="status", case=["malignant"], columns=[*columns, MappedColumn(name="age")]
    )
    plan = {
        "primary_subtype_column": "stage",
        "primary_subtype_levels": ["I", "II"],
        "shared_comparator": "HE4",
    }
    plan |= {
        "origin_column": "type",
        "origin_classes": ["colon", "lung"],
        "further_comparators": [{"column": "age"}],
    }
    world = World.build(rows, mapping).advance_to(Stage.STEP1_OPEN, target_specificity=0.9, **ONE_STEP | plan)

    with pytest.raises(BadInput, match="is not a class of origin"):
        lock_columns(world, world.ada, {"score": "m", "origin": "status"})
    lock_columns(world, world.ada, {"score": "m", "origin:Lung": "lung", "origin:colon": "colon"}, cutoff=1)
    lock_columns(world, world.bea, {"score": "m"})
    proposal = propose_stage(**world.get_action_kwargs(world.coordinator))
    world.run_jobs()
    proposal.refresh_from_db()
    assert "The comparator is missing" in [
        item.title for item in reviews.read_review(world.coordinator, proposal).sections
    ]
    share_measurements(
        world,
        write_csv(["tube", "HE4"], [[key, row["CA125"]] for key, row in rows.items()]),
        id_column="tube",
    )
    assert not reviews.read_review(world.coordinator, proposal).sections
    world.approve_proposal(proposal)

    result = read_main_result(world)
    model, comparator = result.models[0].binary, result.model("comparator").binary
    detected = [row for row in rows.values() if row["status"] == "malignant" and row["m"] >= 1]
    assert (model.origin.top1.k, model.origin.top1.n) == (
        sum((row["lung"] > row["colon"]) == (row["type"] == "lung") for row in detected),
        len(detected),
    )
    early = [row for row in rows.values() if row["stage"] in ("I", "II")]
    controls = [row for row in rows.values() if row["status"] == "healthy"]
    for figures, name in ((model, "m"), (comparator, "CA125")):
        wins = [np.mean([case[name] > control[name] for case in early]) for control in controls]
        assert figures.primary.auc.value == approx(np.average(wins, weights=[row["w"] for row in controls]))
    assert [item.kind for item in result.comparisons].count("further_comparator") == 2

    with raises_refusal("file_forbidden"):
        download_table(world, world.ada)
    world.advance_to(Stage.STEP3)
    world.unblind_user(world.ada)
    tables = {user: download_table(world, user) for user in (world.statistician, world.ada)}
    staff_header, team_header = (
        set(table.decode("utf-8-sig").splitlines()[0].split(",")) for table in tables.values()
    )
    assert staff_header - team_header == {"age", "score: age (further comparator)", "score: Beta: Panel"}
    (path := Path(tmp_path, "data.csv")).write_bytes(tables[world.ada])
    options = (
        "--outcome outcome --case case --weight w --subtype stage --primary-subtype I --primary-subtype II"
    )
    command = [
        "evaluate",
        str(path),
        "--score",
        "score: Alpha: Panel",
        *options.split(),
        "--specificity",
        "0.9",
        "--json",
    ]
    (marker,) = json.loads(CliRunner().invoke(main, command, catch_exceptions=False).stdout)[
        "markers"
    ].values()
    assert marker["auc"] == approx(model.primary.auc.value)
    assert marker["sensitivity_at_specificity"] == approx(model.primary.sensitivity_at_specificity.value)

    withdrawn = next(iter(rows))
    draft = world.check_manifest(
        write_manifest_csv({key: row for key, row in rows.items() if key != withdrawn}), mapping
    )
    assert get_failures(export_bundle(world, world.statistician)) == ""
    world.approve_proposal(
        propose_manifest(**world.get_action_kwargs(world.coordinator), draft=draft, reason="Consent")
    )
    assert not selectors.list_own_tables(Viewer(world.ada, world.study.id))
    assert len(download_table(world, world.ada).splitlines()) == len(rows)
    assert get_failures(export_bundle(world, world.statistician)) == ""


@pytest.mark.long
def test_cancerseek_by_type_and_stage_equals_a_direct_count(db):
    patients, _ = read_patients()
    rows = {
        source_id: {
            "status": "normal" if row["Tumor type"] == "Normal" else "cancer",
            "type": row["Tumor type"],
            "stage": row["AJCC Stage"],
            "m": float(row["CancerSEEK Logistic Regression Score"]),
            "call": row["CancerSEEK Test Result"],
        }
        for source_id, row in patients.items()
    }
    columns = [MappedColumn(name=name, role="subtype") for name in ("type", "stage")]
    world = World.build(rows, Mapping(source_id="tube", outcome="status", case=["cancer"], columns=columns))
    world.advance_to(Stage.STEP1_OPEN, target_specificity=0.99, **ONE_STEP)
    lock_columns(world, world.ada, {"score": "m", "call": "call"})
    world.advance_stage(absent={world.beta.id: "Left"})
    figures = read_main_result(world).models[0].binary
    assert (figures.primary.sensitivity.k, figures.primary.cases) == (626, 1005)
    assert (figures.primary.specificity.k, figures.primary.controls) == (812 - 7, 812)
    cut = sorted(row["m"] for row in rows.values() if row["status"] == "normal")[-9]
    assert len(figures.subtypes) == 8 + 3 + 24
    for subtype in figures.subtypes:
        scores = [row["m"] for row in rows.values() if subtype.levels.items() <= row.items()]
        estimate = subtype.accuracy.sensitivity_at_specificity
        assert (estimate.k, estimate.n) == (sum(score > cut for score in scores), len(scores))


@pytest.mark.long
@pytest.mark.parametrize("name", ["gbsg", "rotterdam_competing"])
def test_absolute_risk_in_a_blinded_study_matches_risk_regression(db, name):
    expected = json.loads(get_shared_path("reference/prognosis.json").read_text())[name]
    source = "reference/gbsg_risks.csv" if name == "gbsg" else "data/rotterdam-gbsg/rotterdam.csv"
    rows = {f"P{row['pid']}": row for row in csv.DictReader(get_shared_path(source).read_text().splitlines())}
    for row in rows.values() if name != "gbsg" else ():
        nodes, pgr, has_recurred = (
            0.7 * np.log1p(int(row["nodes"])),
            0.1 * np.log1p(int(row["pgr"])),
            row["recur"] == "1",
        )
        row |= {
            "time": row["rtime" if has_recurred else "dtime"],
            "event": 1 if has_recurred else 2 * int(row["death"]),
        }
        row |= {"clinical": 1 / (1 + np.exp(1 - nodes)), "with_pgr": 1 / (1 + np.exp(0.6 + pgr - nodes))}
    follow_up = {"outcome": "event", "case": ["1"], "time": "time", "competing": ["2"] * (name != "gbsg")}
    mapping = Mapping(
        source_id="tube", columns=[MappedColumn(name="clinical", role="comparator")], **follow_up
    )
    plan = {"horizon": 1826, "absolute_risk": True, "primary_c": "horizon_auc", "comparator_is_risk": True}
    world = World.build(rows, mapping).advance_to(Stage.STEP1_OPEN, **ONE_STEP | plan)
    lock_columns(world, world.ada, {"score": "with_pgr"}, scores_are_risks=True, risk_bounds=[0.4])
    world.advance_stage(absent={world.beta.id: "Left"})
    result = read_main_result(world)
    for model, auc, brier in zip(result.models[::-1], expected["auc"], expected["brier"][1:], strict=True):
        figures = model.survival.primary.horizon_auc, model.survival.absolute_risk.brier
        assert [item.value for item in figures] == approx([auc["AUC"], brier["Brier"]], abs=1e-6)
        assert [item.se for item in figures] == approx([auc["se"], brier["se"]], rel=0.01)
    assert result.comparisons[0].contrasts[0].p == approx(expected["auc_contrast"][0]["p"], rel=0.01)
    assert result.get_finding(result.comparisons[0]) == "better"
    world.advance_to(Stage.STEP3)
    assert get_failures(export_bundle(world, world.statistician)) == ""
