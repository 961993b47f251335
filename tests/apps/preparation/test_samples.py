"""Drawing a sample from a cohort."""

import pytest

from studyvault.apps.preparation import feature
from studyvault.apps.preparation.actions import samples
from studyvault.apps.preparation.computations.cohort import CohortTable
from studyvault.apps.preparation.documents.samples import SampleDesign
from studyvault.apps.preparation.selectors.samples import read_sample_file, read_summary
from studyvault.apps.studies.actions import manifests
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.selectors import design
from studyvault.demo.driver import StudyDriver
from studyvault.display.text import render
from studyvault.errors import BadInput, Forbidden
from studyvault.tables import read_table
from tests.support.csv_files import parse_csv_rows
from tests.support.refusals import raises_refusal

# Small enough to sample by eye. Only A and B are eligible cases, and only P, Q and R can be their controls.
COHORT = """tube,who,drawn,found,consent,age,level
007,A,2001-01-13,2002-03-01,yes,61,1.5
a2,A,2002-01-20,2002-03-01,yes,62,2.5
a3,A,2002-06-01,2002-03-01,yes,62,2.5
b1,B,2001-05-01,2001-05-11,yes,71,<0.5
c1,C,2001-05-01,2003-01-01,no,61,1.5
p1,P,2002-02-01,,Yes,60,1.25
q1,Q,2002-12-31,,yes,64,1.5
r1,R,2001-07-01,,yes,74,1.5
s1,S,2001-07-01,,yes,64,1.5
t1,T,2001-07-01,,,72,1.5
u1,U,2001-07-01,,yes,72,9.5
"""
DESIGN = {
    "specimen": "tube",
    "subject": "who",
    "drawn": "drawn",
    "diagnosed": "found",
    "rules": [{"column": "consent", "value": "yes"}, {"column": "level", "test": "<", "value": "5"}],
    "groups": [{"name": "general", "ratio": 2}],
    "match": [{"column": "age", "width": 5}, {"column": "year_of_draw"}],
}
EXPECTED_DAYS = {"a2": "40", "b1": "10", "p1": "", "q1": "", "r1": ""}


def draw_rows(text=COHORT, **changes):
    cohort = CohortTable(read_table(text.encode()), SampleDesign(**DESIGN | changes))
    return parse_csv_rows(cohort.write_manifest(cohort.draw_sample(1)))


def test_a_sample_becomes_the_manifest_and_its_seed_repeats_it(db):
    driver = StudyDriver.create("Sampled")
    action_kwargs = driver.get_action_kwargs(driver.coordinator)
    preview = samples.draw_sample(**action_kwargs, content=COHORT.encode(), file_name="cohort.csv")
    unmatched_sample = samples.draw_sample(
        **action_kwargs, content=preview, design=SampleDesign(**DESIGN | {"match": []})
    )
    sample = samples.draw_sample(**action_kwargs, content=preview, design=SampleDesign(**DESIGN))
    driver.run_jobs()
    repeat = samples.repeat_sample(**action_kwargs, sample=unmatched_sample)
    draft = samples.use_sample(**action_kwargs, sample=sample)
    driver.run_jobs()
    for row in (unmatched_sample, sample, repeat):
        row.refresh_from_db()
    summaries = [read_summary(driver.coordinator, row) for row in (unmatched_sample, sample, repeat)]
    assert summaries[2].same and summaries[0].seed == summaries[2].seed != summaries[1].seed
    rows = parse_csv_rows(read_sample_file(**action_kwargs, sample=sample).content)
    assert {row["tube"]: row["days_to_diagnosis"] for row in rows} == EXPECTED_DAYS
    assert [(step.specimens, step.cases, step.others) for step in summaries[1].flow[:3]] == [
        (11, 3, 6),
        (9, 2, 5),
        (8, 2, 4),
    ]

    assert samples.use_sample(**action_kwargs, sample=sample) == draft
    manifests.adopt_manifest(**action_kwargs, draft=draft)
    outline = design.read_outline(**action_kwargs)
    assert (outline.cases, outline.control_groups) == (2, {"general": 3})
    assert not [column for column in outline.columns if column.release in ("step1", "step2")]
    with pytest.raises(Forbidden):
        read_summary(driver.statistician, sample)
    driver.sign_plan(step2=False)
    driver.accept_exposure(driver.statistician)
    text = render(feature.list_report_sections(Viewer(driver.statistician, driver.study.id)))
    assert "Every case has a control in its stratum" in text
    assert "draw 2 of 2" in text and "age: 70 to under 75; year_of_draw: 2001" in text
    with raises_refusal("plan_already_signed"):
        samples.draw_sample(**action_kwargs, content=preview, design=SampleDesign(**DESIGN))


def test_a_european_file_gives_the_same_sample_and_numbers():
    lines = COHORT.replace(",", ";").replace(".", ",").splitlines()
    text = "\r\n".join([lines[0], *reversed(lines[1:])]).replace("2002-01-20", "20/01/2002")
    assert {row["tube"]: row["level"] for row in draw_rows(text)} == {
        row["tube"]: row["level"] for row in draw_rows()
    }


@pytest.mark.parametrize(
    ("rule", "cases"),
    [
        ({"column": "drawn", "test": "<", "value": "2002-01-01"}, ["007", "b1", "c1"]),
        ({"column": "year_of_draw", "value": "2002"}, ["a2"]),
        ({"column": "consent", "test": "is not", "value": "NO"}, ["a2", "b1"]),
        ({"column": "age", "value": "71.0; 62"}, ["a2", "b1"]),
        ({"column": "level", "test": ">=", "value": "0.2"}, ["a2", "c1"]),
        ({"column": "consent", "test": "is recorded"}, ["a2", "b1", "c1"]),
    ],
)
def test_eligibility_rules_select_the_cases(rule, cases):
    assert [row["tube"] for row in draw_rows(rules=[rule]) if row["case_or_control"] == "case"] == cases


def test_a_case_without_a_date_and_a_status_left_out_are_never_controls():
    statuses = dict.fromkeys("ABCP", "ovarian") | {"Q": "breast"}
    header, *lines = COHORT.splitlines()
    text = "\n".join(
        [f"{header},status", *(f"{line},{statuses.get(line.split(',')[1], 'none')}" for line in lines)]
    )
    rows = draw_rows(text, status="status", case=["ovarian"], left_out=["breast"], individual=True)
    assert [row["tube"] for row in rows] == ["a2", "b1", "r1"]
    assert rows[0]["matched_set"] != rows[1]["matched_set"] == rows[2]["matched_set"]


@pytest.mark.parametrize(
    ("changes", "code", "values"),
    [
        (
            {"rules": [{"column": "age", "test": ">", "value": "len('x')"}]},
            "invalid_rule_value",
            {"value": "len('x')"},
        ),
        (
            {"rules": [{"column": "who", "test": "is not", "value": "P"}]},
            "rule_on_id_column",
            {"column": "who"},
        ),
        ({"covariates": ["tube"]}, "matching_on_id_column", {"column": "tube"}),
    ],
)
def test_an_invalid_design_is_refused(changes, code, values):
    with raises_refusal(code, **values):
        draw_rows(**changes)


def test_a_rule_that_leaves_no_case_is_named():
    with raises_refusal("sample_not_drawable") as caught:
        draw_rows(rules=[{"column": "age", "test": ">", "value": "99"}])
    assert "age > 99" in caught.value.values["cause"]


def test_a_misspelt_column_gets_a_suggestion():
    with raises_refusal("column_not_found", suggestion="drawn"):
        draw_rows(drawn="drwan")


@pytest.mark.parametrize(
    ("text", "changes", "row", "column", "value"),
    [
        (
            COHORT,
            {"rules": [{"column": "consent", "test": "is not", "value": "noo"}]},
            None,
            "consent",
            "noo",
        ),
        (COHORT.replace("2002-02-01,", "2002-02-01,?"), {}, 7, "found", "no known date"),
        (COHORT.replace("2002-02-01", "soon"), {}, 7, "drawn", "soon"),
        (COHORT.replace("q1", "p1"), {}, 8, "tube", "7 and 8"),
        (COHORT.replace("06-01,2002-03-01", "06-01,"), {}, 4, "found", "differ"),
    ],
)
def test_a_problem_in_the_cohort_is_located(text, changes, row, column, value):
    with pytest.raises(BadInput) as caught:
        draw_rows(text, **changes)
    messages = {(problem.row, problem.column): problem.message for problem in caught.value.problems}
    assert value in messages[row, column]
