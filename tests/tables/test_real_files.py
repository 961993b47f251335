import csv

import numpy as np
import pytest

from analysis import auc
from studyvault.tables import ReadOptions, read_table
from tests.support.cancerseek import SOURCE, compute_gehan_auc, parse_cell, read_patients
from tests.support.refusals import raises_refusal
from tests.support.shared import get_shared_path


def test_soochows_workbook_gives_the_clean_csvs_result():
    delimited, workbook = (
        read_table(get_shared_path(f"data/soochow-ovarian/soochow.{kind}")) for kind in ("csv", "xlsx")
    )
    problems = []
    assert workbook.columns == delimited.columns
    assert workbook.ids("SUBJECT_ID", problems) == delimited.ids("SUBJECT_ID", problems)
    assert workbook.outcomes("TYPE", problems, case=["0"]).count("case") == 171
    for name in delimited.columns:
        assert workbook.numbers(name, problems) == delimited.numbers(name, problems)
    assert [workbook.numbers(name, problems).values.count(None) for name in ("CA125", "HE4")] == [19, 20]
    assert problems == []


def test_cancerseeks_table_s6_gives_its_published_auc_and_limit_marks():
    table = read_table(get_shared_path("data/cancerseek/tables.xlsx"), options=ReadOptions(sheet="Table S6"))
    problems = []
    assert len(table.ids("Sample ID #", problems)) == 1817
    is_case = np.array(table.levels("Tumor type")) != "Normal"
    score = table.matrix(["CancerSEEK Logistic Regression Score"], problems)[:, 0]
    assert auc(is_case, score) == pytest.approx(0.9110, abs=5e-5)
    for protein in table.columns[4:43]:
        star_counts = [text.count("*") for text in table.text(protein)]
        measured = table.numbers(protein, problems)
        assert (len(measured.below), len(measured.above)) == (star_counts.count(1), star_counts.count(2))
    assert problems == []


@pytest.mark.parametrize(("path", "sheet"), [(SOURCE, None), ("data/cancerseek/tables.xlsx", "Table S6")])
def test_cancerseeks_measured_values_are_kept_and_its_aucs_are_near_gehans(path, sheet):
    patients, proteins = read_patients()
    table = read_table(get_shared_path(path), options=ReadOptions(sheet=sheet))
    values, marks = table.read_marked_matrix(proteins, [])
    is_case = np.array([row["Tumor type"] != "Normal" for row in patients.values()])
    gehan_aucs = {}
    for index, protein in enumerate(proteins):
        cells = [row[protein] for row in patients.values()]
        signs, numbers = zip(*map(parse_cell, cells), strict=True)
        signs, numbers, column = np.array(signs), np.array(numbers, float), values[:, index]
        np.testing.assert_array_equal(column[signs == ""], numbers[signs == ""])
        np.testing.assert_array_equal(marks.values[marks.columns == index], numbers[signs != ""])
        gehan_aucs[protein], is_present = compute_gehan_auc(is_case, cells), ~np.isnan(column)
        assert auc(is_case[is_present], column[is_present]) == pytest.approx(gehan_aucs[protein], abs=0.02)
    reference_aucs = [gehan_aucs[protein] for protein in ("OPG (ng/ml)", "IL-6 (pg/ml)", "IL-8 (pg/ml)")]
    assert reference_aucs == pytest.approx([0.576, 0.691, 0.769], abs=0.002)


def test_a_luminex_export_is_pivoted_with_its_limit_marks():
    path = get_shared_path("data/lab-exports/luminex-long.txt")
    options = ReadOptions(layout="long", long_id="Description", long_name="Analyte", long_value="Obs.Conc")
    table, problems = read_table(path, options=options), []
    rows = [
        row for row in csv.DictReader(path.read_text().splitlines(), delimiter="\t") if row["Type"][0] == "X"
    ]
    ids = table.ids("Description", problems)
    markers = {name: table.numbers(name, problems) for name in {row["Analyte"] for row in rows}}
    assert (len(ids), len(markers), problems) == (72, 22, [])
    for row in rows:
        measured, index, cell = markers[row["Analyte"]], ids.index(row["Description"]), row["Obs.Conc"]
        assert (index in measured.below, index in measured.above) == (cell == "OOR <", cell == "OOR >")
        assert measured.values[index] == (float(cell.lstrip("*")) if cell[-1:].isdigit() else None)


def test_a_biocrates_export_is_read_without_its_kit_rows():
    table, problems = read_table(get_shared_path("data/lab-exports/biocrates.xlsx")), []
    assert list(table.row_numbers) == list(range(12, 55))
    assert table.numbers("C0", problems).values[:4] == [None, 45.1, 46.2, None]
    measured = table.numbers("C3:1", problems)
    assert (measured.below[0], measured.values[2], measured.above[0]) == (1, 0.015, 4)
    table.matrix(table.columns[17:], problems)
    assert problems == []


def test_a_plate_reader_dump_is_refused():
    with raises_refusal("plate_reader_dump"):
        read_table(get_shared_path("data/lab-exports/plate-reader-blocks.txt"))


def test_a_compressed_matrix_of_probes_by_samples_is_transposed():
    path = get_shared_path("data/bladderbatch/expression.csv.xz")
    table = read_table(path, options=ReadOptions(layout="transposed"))
    expected = np.loadtxt(path, delimiter=",", skiprows=1, usecols=range(1, 58)).T
    assert table.text("probe")[0] == "GSM71019.CEL"
    np.testing.assert_array_equal(table.matrix(table.columns[1:], []), expected)
