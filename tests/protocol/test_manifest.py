import pytest

from studyvault.errors import BadInput
from studyvault.protocol.manifest import build_outline, read_manifest
from studyvault.records.drafts import MappedColumn, Mapping
from studyvault.tables import read_table

MANIFEST_CSV = """id,subject,y,days,group,set,age,copy
007,p1,cancer,30,,007,61,007
07,p2,healthy,,general,007,62,07
7,p3,healthy,,family,,63,7
8,p4,benign,,,,64,8
"""


def parse_manifest(text=MANIFEST_CSV, *columns, **changes):
    mapped = [MappedColumn(name=name, role=role, release=release) for name, role, release in columns]
    settings = {
        "source_id": "id",
        "subject": "subject",
        "outcome": "y",
        "case": ["cancer"],
        "columns": mapped,
    }
    settings |= {"control": ["healthy"], "other": ["benign"]} | changes
    return read_manifest(read_table(text.encode()), Mapping(**settings), bytes(32))


def test_rows_keep_their_values_under_pseudonyms():
    manifest, identities = parse_manifest(
        MANIFEST_CSV, ("age", "covariate", "step1"), ("group", "control_group", "never")
    )
    rows = zip(manifest.specimens, manifest.outcomes, manifest.get_column("age").to_cells(), strict=True)
    assert {identities.source_ids[name]: (outcome, age) for name, outcome, age in rows} == {
        "007": ("case", 61),
        "07": ("control", 62),
        "7": ("control", 63),
        "8": ("other", 64),
    }
    counts = build_outline(manifest)
    assert (counts.cases, counts.controls, counts.others) == (1, 2, {"benign": 1})
    assert counts.control_groups == {"family": 1, "general": 1}


def test_the_outcome_column_can_also_be_a_covariate():
    manifest, _ = parse_manifest(MANIFEST_CSV, ("y", "covariate", "with_outcome"))
    assert manifest.get_column("y").levels == manifest.labels


def test_neither_ids_nor_order_survive():
    header, *rows = MANIFEST_CSV.splitlines()
    manifest, _ = parse_manifest(MANIFEST_CSV, ("set", "matched_set", "with_outcome"))
    assert (
        parse_manifest("\n".join([header, *rows[::-1]]), ("set", "matched_set", "with_outcome"))[0]
        == manifest
    )
    assert '"007"' not in manifest.model_dump_json() and '"p1"' not in manifest.model_dump_json()


@pytest.mark.parametrize(
    ("replacement", "column", "location", "cause"),
    [
        (("", ""), ("days", "days", "step1"), (None, "days"), "gives the outcome away"),
        (("", ""), ("group", "control_group", "step2"), (None, "group"), "gives the outcome away"),
        (("", ""), ("y", "covariate", "step1"), (None, "y"), "with the outcome or never"),
        (("", ""), ("y", "subtype", "step2"), (None, "y"), "with the outcome or never"),
        (("", ""), ("y", "site", "never"), (None, "y"), "cannot also be the site"),
        (("", ""), ("subject", "covariate", "step1"), (None, "subject"), "more than once"),
        (("", ""), ("copy", "covariate", "with_outcome"), (None, "copy"), "repeats an ID"),
        (("age", "Part"), ("Part", "covariate", "step1"), (None, "Part"), "Rename"),
        ((",30,", ",,"), ("days", "days", "never"), (2, "days"), "A case"),
        (("family", ""), ("group", "control_group", "never"), (4, "group"), "A control"),
        (("p3", "p2"), ("set", "matched_set", "never"), (4, "set"), "another matched set"),
        (("p3", ""), ("age", "covariate", "never"), (4, "subject"), "blank"),
        (("benign", "helthy"), ("age", "covariate", "never"), (5, "y"), "helthy"),
        (("\n8,", "\n7,"), ("age", "covariate", "never"), (5, "id"), "7"),
    ],
)
def test_a_problem_is_reported_with_its_row_and_column(replacement, column, location, cause):
    with pytest.raises(BadInput) as caught:
        parse_manifest(MANIFEST_CSV.replace(*replacement), column)
    assert location in [
        (problem.row, problem.column) for problem in caught.value.problems if cause in problem.message
    ]
