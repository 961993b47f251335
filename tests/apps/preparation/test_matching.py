"""Matching on dates and top-coded values, and designs with many rules."""

import pytest

from studyvault.apps.preparation.computations.cohort import CohortTable
from studyvault.apps.preparation.documents.samples import SampleDesign
from studyvault.apps.preparation.forms import DesignForm
from studyvault.errors import BadInput
from studyvault.tables import ReadOptions, read_table
from tests.support.csv_files import parse_csv_rows

COHORT = """tube,who,drawn,found,born,age
a,A,2001-01-13,2002-03-01,1950-12-30,>89
b,B,2001-01-13,2002-03-01,1930-06-01,88
c,C,2001-01-13,2002-03-01,1930-06-01,88
p,P,2001-01-13,,1951-01-02,89
q,Q,2001-01-13,,1950-11-01,>89
"""
COLUMNS = {"specimen": "tube", "subject": "who", "drawn": "drawn", "diagnosed": "found"}


def draw_sample(text, *match, individual=True, options=ReadOptions()):  # noqa: B008
    design = SampleDesign(**COLUMNS, groups=[{"name": "all", "ratio": 2}], match=match, individual=individual)
    cohort = CohortTable(read_table(text.encode(), options=options), design)
    sample = cohort.draw_sample(1)
    return sample, {row["tube"]: row for row in parse_csv_rows(cohort.write_manifest(sample))}


@pytest.mark.parametrize("text", [COHORT, COHORT.replace("-", "")])
def test_any_date_is_matched_in_days(text):
    sample, rows = draw_sample(text, {"column": "born", "within": 7})
    assert list(rows) == ["a", "b", "c", "p"] and rows["a"]["matched_set"] == rows["p"]["matched_set"]
    assert {item.stratum[0][1] for item in sample.short} == {
        "within 7 days of 1950-12-30",
        "within 7 days of 1930-06-01",
    }
    assert sample.unmatched_case_count == 2


@pytest.mark.parametrize("method", [{"width": 5}, {"within": 100}])
@pytest.mark.parametrize(("individual", "unmatched_count"), [(True, 1), (False, 0)])
def test_a_top_coded_value_matches_only_its_like(method, individual, unmatched_count):
    sample, rows = draw_sample(COHORT, {"column": "age", **method}, individual=individual)
    strata = dict(zip(rows, sample.stratum.tolist(), strict=True))
    assert strata["a"] == strata["q"] != strata["p"] == strata["b"]
    assert (("age", ">89"),) in [item.stratum for item in sample.short]
    balance = {row.level: (row.cases, row.controls) for row in sample.balance}
    assert (balance[None], balance[">89"]) == ((88, 89), pytest.approx((1 / 3, 1 / 2)))
    assert sample.unmatched_case_count == unmatched_count


def test_a_placeholder_is_not_one_control():
    text = COHORT.replace(",P,", ",unknown,").replace(",Q,", ",unknown,")
    with pytest.raises(BadInput, match="placeholder"):
        draw_sample(text)
    _, rows = draw_sample(text, options=ReadOptions(missing_values=["who=unknown"]))
    assert len({row["who"] for row in rows.values()}) == 5


def test_the_form_takes_any_number_of_rules_and_adds_rows_without_drawing():
    data = COLUMNS | {"earlier_draws": "0", "group-0-name": "all", "group-0-ratio": "1"}
    for row in range(40):
        data |= {f"rule-{row}-column": "age", f"rule-{row}-test": ">", f"rule-{row}-value": str(row)}
    columns = COHORT.split()[0].split(",")
    assert [rule.value for rule in DesignForm(data, None, columns).get_design().rules] == list(
        map(str, range(40))
    )
    form = DesignForm(data | {"add_rows": "1"}, None, columns)
    assert form.get_design() is None and len(form.rules.forms) == 43
    assert form.rules.forms[39]["value"].value() == "39"
