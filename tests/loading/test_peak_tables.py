"""Tables with one column a run, in the layouts of the programs that write them. The values are simulated."""

import pytest

from studyvault.loading.measurements import load_measurements
from studyvault.tables import ReadOptions
from tests.support.problems import raises_problems
from tests.support.refusals import raises_refusal

EXPECTED = [[11, 12], [21, 22]]
EXPORTS = {
    "mzmine": "id,mz,rt,area,datafile:ill_1.mzML:rt,datafile:ill_1.mzML:area,datafile:ill_1.mzML:height,"
    "datafile:well_2.mzML:rt,datafile:well_2.mzML:area,datafile:well_2.mzML:height\n"
    "1,100.5,3,9,3,11,5,3,21,6\n2,200.5,4,9,4,12,7,4,22,8\n",
    "progenesis": ",,,,,Normalised abundance,,Raw abundance,\n,,,,,All,,All,\n"
    "Compound,Neutral mass (Da),Charge,m/z,Retention time (min),1,2,1,2\n"
    "a,99.5,1,100.5,3,11,21,5,6\nb,199.5,1,200.5,4,12,22,7,8\n",
    "maxquant": "Protein IDs\tIntensity\tIntensity 1\tIntensity 2\tLFQ intensity 1\tLFQ intensity 2\tReverse\tid\n"
    "P1\t9\t5\t6\t11\t21\t\t0\nREV__P2\t9\t1\t1\t1\t1\t+\t1\nP3\t9\t7\t8\t12\t22\t\t2\n",
    "diann": "Protein.Group\tPrecursor.Id\tD:\\2\\day_1.raw\tD:\\2\\night_2.raw\tD:\\2\\QC_1.raw\n"
    "P1\tAK2\t11\t21\t5\nP1\tLR2\t12\t22\t6\n",
    "xcms": '"",mz,mzmin,rt,npeaks,class 1,class 2,1,2\n1,100.5,100,3,2,1,1,11,21\n2,200.5,200,4,2,2,0,12,22\n',
}


def load_export(text, **arguments):
    return load_measurements(text.encode(), **{"id_column": "id", "ids": ["1", "2"]} | arguments)


@pytest.mark.parametrize("program", EXPORTS)
def test_one_quantity_is_read_for_each_numbered_specimen(program):
    measurements = load_export(EXPORTS[program]).measurements
    assert (measurements.keys, measurements.values.tolist()) == (["1", "2"], EXPECTED)


@pytest.mark.parametrize("program", ["mzmine", "progenesis", "maxquant", "xcms"])
def test_the_runs_are_found_without_a_list_of_ids(program):
    assert load_export(EXPORTS[program], ids=None, id_column=None).measurements.values.tolist() == EXPECTED


@pytest.mark.parametrize(
    ("program", "quantity"), [("mzmine", "Height"), ("progenesis", "raw"), ("maxquant", "intensity")]
)
def test_another_quantity_can_be_chosen(program, quantity):
    assert load_export(EXPORTS[program], quantity=quantity).measurements.values.tolist() == [[5, 7], [6, 8]]


def test_unknown_quantities_are_asked_about_and_replicates_are_not():
    text = "mz,A pos,A neg,B pos,B neg\n100.5,1,2,3,4\n"
    with raises_refusal("ambiguous_quantity", quantities=["pos", "neg"]):
        load_export(text, ids=["A", "B"])
    replicates = text.replace(" pos", "_rep1").replace(" neg", "_rep2")
    assert load_export(replicates, ids=["A", "B"]).measurements.keys == ["A", "A", "B", "B"]


def test_a_sheet_of_file_names_identifies_the_runs():
    files = {"well_2.mzML": "A", "ill_1.mzML": "B"}
    assert load_export(EXPORTS["mzmine"], ids=["A", "B"], files=files).measurements.keys == ["B", "A"]


@pytest.mark.parametrize("header", ["1,2,3", "plasma_1,plasma_2,plasma_3"])
def test_ids_in_both_the_rows_and_the_header_need_a_layout(header):
    text, ids = f"id,{header}\n1,5,6,7\n2,8,5,4\n3,2,6,3\n", ["1", "2", "3"]
    with raises_refusal("ambiguous_orientation"):
        load_export(text, ids=ids)
    for layout, expected in (("wide", [5, 6, 7]), ("transposed", [5, 8, 2])):
        assert (
            load_export(text, ids=ids, options=ReadOptions(layout=layout)).measurements.values[0].tolist()
            == expected
        )


def test_a_marker_that_contains_an_id_does_not_make_the_orientation_ambiguous():
    assert load_export("id,IL-1,IL-2,CRP\n1,5,6,7\n2,8,5,4\n").measurements.features == [
        "IL-1",
        "IL-2",
        "CRP",
    ]


def test_a_limit_mark_in_an_axis_is_refused():
    with raises_problems((2, "mz", "limit mark"), (3, "rt", "limit mark")):
        load_export("mz,rt,1,2\n<100,3,11,21\n200.5,> ULOQ,12,22\n")
