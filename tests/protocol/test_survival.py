"""The rules of a survival study, and of a split by cohort."""

import numpy as np
import pytest

from studyvault.errors import BadInput
from studyvault.protocol.amendment import check_amendment, list_changes
from studyvault.protocol.codes import build_code_key
from studyvault.protocol.leaks import check_columns
from studyvault.protocol.manifest import build_outline, read_manifest
from studyvault.protocol.predictions import describe_predictions, read_predictions
from studyvault.protocol.sheets import build_disclosure_sheet, build_step_sheet
from studyvault.protocol.split import draw_split
from studyvault.records.base import Measured
from studyvault.records.drafts import MappedColumn, Mapping, PredictionColumns
from studyvault.records.manifest import Column
from studyvault.records.model import Model
from studyvault.records.plan import Plan, build_default_plan, check_plan
from studyvault.tables import read_table, write_csv
from tests.support.refusals import raises_refusal

MANIFEST_CSV = "id,subject,t,dead,centre\n" + "".join(
    f"s{i},p{i},{i + 1}.5,{int(i < 4)},{'ABC'[i % 3]}\n" for i in range(12)
)


def parse_manifest(content=MANIFEST_CSV, role="cohort", **overrides):
    settings = {"source_id": "id", "subject": "subject", "outcome": "dead", "case": ["1"], "time": "t"}
    mapping = Mapping(**settings | {"columns": [MappedColumn(name="centre", role=role)]} | overrides)
    return read_manifest(read_table(content.encode()), mapping, b"k" * 32)


def build_step_2_sheet(manifest, **plan):
    split = draw_split(manifest, Plan(**dict(build_default_plan(build_outline(manifest))) | plan), b"seed")
    return build_step_sheet(manifest, build_code_key(b"k" * 32, "AC", manifest.specimens), 2, (), split)


def test_each_time_stays_with_its_specimen_and_everyone_may_have_had_the_event():
    manifest, identities = parse_manifest()
    by_source = dict(zip(map(identities.source_ids.get, manifest.specimens), manifest.time, strict=True))
    assert by_source == {f"s{i}": i + 1.5 for i in range(12)}
    assert set(parse_manifest(MANIFEST_CSV.replace(",0,", ",1,"))[0].outcomes) == {"case"}


@pytest.mark.parametrize(
    ("old", "new", "overrides", "cause"),
    [
        *((",3.5,", f",{cell},", {}, "plain number, 0 or more") for cell in ("-1", ">60")),
        (",3.5,", ",,", {}, "time is missing"),
        (",3.5,", ",soon,", {}, "soon"),
        ("3.5,1", "3.5,2", {}, "“2”"),
        ("s1,p1", "s1,p0", {}, "another cohort"),
        ("3.5,1,C", "3.5,1,", {}, "cohort is blank"),
        ("", "", {"time": "dead"}, "a column each"),
        ("", "", {"other": ["0"]}, "reported apart"),
        ("", "", {"role": "control_group"}, "no control group"),
        ("", "", {"columns": [MappedColumn(name="t", release="step1")]}, "with the outcome or never"),
        ("centre", "Time", {"columns": [MappedColumn(name="Time", release="step1")]}, "Rename"),
    ],
)
def test_an_invalid_manifest_is_refused(old, new, overrides, cause):
    with pytest.raises(BadInput, match=cause):
        parse_manifest(MANIFEST_CSV.replace(old, new), **overrides)


def test_a_random_split_is_stratified_by_event_and_only_training_gets_time_and_event():
    sheet = build_step_2_sheet(parse_manifest()[0])
    rows = list(zip(*(sheet.columns[name] for name in ("part", "time", "event")), strict=True))
    assert sorted(event for part, _, event in rows if part == "training") == [0, 0, 0, 0, 1, 1]
    assert all(event == (time < 5) for part, time, event in rows if part == "training")
    assert [row for row in rows if row[0] != "training"] == [("validation", None, None)] * 6


def test_a_split_by_cohort_takes_whole_cohorts():
    sheet = build_step_2_sheet(parse_manifest()[0], split_by="cohort", training_cohorts=["B"])
    assert sorted(filter(None, sheet.columns["time"])) == [2.5, 5.5, 8.5, 11.5]


@pytest.mark.parametrize(
    ("content", "plan", "setting"),
    [
        (MANIFEST_CSV.replace("s1,p1", "s1,p0"), {}, "split_by"),
        (MANIFEST_CSV, {"training_cohorts": ["A", "B", "C"]}, "training_cohorts"),
        (MANIFEST_CSV, {"training_cohorts": ["D"]}, "training_cohorts"),
        (MANIFEST_CSV, {"split_by": "cohort"}, "split_by"),
    ],
)
def test_a_plan_that_cannot_give_the_split_is_refused(content, plan, setting):
    settings = {"outcome": "survival", "split_by": "site", "training_cohorts": ["A"]}
    with raises_refusal("plan_invalid", settings=[setting]):
        check_plan(Plan(**settings | plan), build_outline(parse_manifest(content, "site")[0]))


def test_a_binary_plan_is_refused_on_a_survival_manifest():
    with raises_refusal("plan_outcome_mismatch", outcome="binary"):
        check_plan(Plan(), build_outline(parse_manifest()[0]))


def test_an_amendment_and_an_emergency_unblinding_show_the_time():
    (old, identities), (new, _) = parse_manifest(), parse_manifest(MANIFEST_CSV.replace(",3.5,", ",4,"))
    assert list_changes(old, new, identities) == [("s2", "the time", "3.5", "4.0")]
    with pytest.raises(BadInput, match="type of outcome"):
        check_amendment(old, parse_manifest(time=None)[0], identities)
    specimens = [specimen for specimen, source in identities.source_ids.items() if source == "s2"]
    sheet = build_disclosure_sheet(old, build_code_key(b"k" * 32, "AC", old.specimens), specimens)
    assert sheet.columns == {"time": [3.5], "event": [1]}


RNG = np.random.default_rng(8)
TIME, EVENT, NOISE = RNG.exponential(5, 200), RNG.random(200) < 0.5, RNG.normal(size=200)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (NOISE, None),
        (NOISE - np.log(TIME), None),
        (TIME.round(), "follow"),
        (np.where(EVENT, NOISE * 9, TIME), "time of the censored"),
        (TIME > 8, "where follow-up is"),
        (np.where(TIME < 1, np.nan, NOISE), "missing where follow-up is short"),
        (np.where(EVENT, np.nan, NOISE), "all of them events"),
    ],
)
def test_the_leak_check_looks_at_the_time_and_the_event(values, cause):
    numbers = Measured(values=[None if np.isnan(value) else float(value) for value in values])
    column = Column(name="x", role="covariate", release="step1", numbers=numbers)
    leaks = check_columns([column], np.where(EVENT, "case", "control").tolist(), TIME.tolist()).leaks
    assert any(cause in leak.message or "in order" in leak.message for leak in leaks) if cause else not leaks


def parse_predictions(scores, header="score", survival=True, **model):
    sheet = build_step_2_sheet(parse_manifest()[0]).model_copy(update={"survival": survival})
    codes = sorted(sheet.codes, key=lambda code: code not in sheet.to_predict)
    table = read_table(write_csv(["code", header], list(zip(codes, scores, strict=False))))
    return read_predictions(table, PredictionColumns(), Model(name="m", description="d", **model), sheet)


def test_a_draft_shows_its_risk_groups_and_keeps_training_scores_apart():
    predictions = parse_predictions([1, 2, 2, 3, 4, 5, 9], risk_bounds=[2, 4], direction="lower")
    assert describe_predictions(predictions)[1:4] == [
        "Low risk (4 or more): 2 codes.",
        "Middle risk (2 to below 4): 3 codes.",
        "High risk (below 2): 1 code.",
    ]
    assert 9 not in predictions.scores.values and list(filter(None, predictions.training_scores.values)) == [
        9
    ]
    assert "EMPTY" in str(describe_predictions(parse_predictions(range(6), risk_bounds=[50])))


@pytest.mark.parametrize(
    ("scores", "settings", "cause"),
    [
        ([0, 1] * 3, {"header": "call"}, "needs a risk score"),
        (range(6), {"cutoff": 2}, "no calls or cut-off"),
        (["<5", 6, 7, 8, 9, 10], {"risk_bounds": [2]}, "more than one risk group"),
        (range(6), {"risk_bounds": [2], "survival": False}, "for survival studies"),
    ],
)
def test_a_draft_that_does_not_fit_the_outcome_is_refused(scores, settings, cause):
    with pytest.raises(BadInput, match=cause):
        parse_predictions(scores, **settings)
