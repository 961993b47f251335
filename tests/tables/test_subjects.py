"""A placeholder is not a subject."""

import pytest
from click.testing import CliRunner

from studyvault.cli.local.evaluate import evaluate_markers
from studyvault.cli.local.fit import fit_model
from studyvault.cli.local.scan import scan_for_bias
from studyvault.errors import BadInput
from studyvault.protocol.manifest import build_outline, read_manifest
from studyvault.records.drafts import Mapping
from studyvault.tables import ReadOptions, read_table, write_csv
from studyvault.tables.subjects import read_subjects
from tests.support.shared import get_shared_path

NUMBERED = [f"P{index}" for index in range(30)]


@pytest.mark.parametrize(
    ("subjects", "placeholders"),
    [
        (NUMBERED + ["NL"] * 20 + ["healthy"] * 9, ["NL", "healthy"]),
        (NUMBERED + ["999"] * 8, ["999"]),
        (NUMBERED * 3 + ["n/a"] * 2, ["n/a"]),
        (["NL"] * 10, ["NL"]),
        (NUMBERED + ["P1"] * 40, []),
        (list("ABCDEFGH") * 12, []),
        ([*"ABCDEFGH", "A", "A"], []),
    ],
)
def test_only_placeholders_are_reported(subjects, placeholders):
    table, problems = read_table(write_csv(["id", "who"], enumerate(subjects))), []
    assert read_subjects(table, "who", table.text("id"), problems) == subjects
    assert [problem.message.split()[0].strip("“”") for problem in problems] == placeholders


@pytest.mark.parametrize(
    ("command", "options"),
    [
        (evaluate_markers, "--outcome y --case 1 --score m"),
        (scan_for_bias, "--outcome y --case 1"),
        (fit_model, "--outcome y --case 1 --out m.json"),
        (fit_model, "--event y --case 1 --time t --out m.json"),
    ],
)
def test_commands_refuse_a_placeholder(command, options, tmp_path):
    rows = [
        [f"s{i}", who, int(i < 30), i * 7 % 11 + 0.5, i % 9 + 1]
        for i, who in enumerate(NUMBERED + ["NL"] * 30)
    ]
    (path := tmp_path / "data.csv").write_bytes(write_csv(["id", "who", "y", "m", "t"], rows))
    with pytest.raises(BadInput, match="“NL” is the subject of 30 rows"):
        arguments = [str(path), *f"--id id --subject who {options}".split()]
        CliRunner().invoke(command, arguments, catch_exceptions=False)


def test_cancerseek_controls_are_not_one_person():
    path = next(get_shared_path("data/cancerseek").glob("*.csv"))
    table = read_table(path)
    types = sorted(set(table.text("Tumor type")) - {"Normal"})
    columns = [{"name": "Tumor type", "role": "subtype", "release": "with_outcome"}]
    mapping = Mapping(
        source_id="Sample ID #", subject="Patient ID #", outcome="Tumor type", case=types, columns=columns
    )
    with pytest.raises(BadInput, match="“NL” is the subject of 630 rows"):
        read_manifest(table, mapping, bytes(32))
    table = read_table(path, options=ReadOptions(missing_values=["Patient ID #=NL"]))
    outline = build_outline(read_manifest(table, mapping, bytes(32))[0])
    assert outline.subjects == len(set(table.text("Patient ID #"))) + 629
    assert sum(outline.subtypes["Tumor type"].values()) == 1005
