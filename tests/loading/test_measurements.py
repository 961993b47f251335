import numpy as np
import pytest

from studyvault.errors import BadInput
from studyvault.loading.measurements import load_measurements
from tests.support.archives import build_zip
from tests.support.refusals import raises_refusal

IDS = ["007", "7"]


def format_spectrum(level):
    return "".join(f"{mz},{level}\n" for mz in range(100, 105))


@pytest.mark.parametrize(
    "text",
    ["id,note,a,b\n007,x,1,2\n7,y,3,\n", ",a,b\n007,1,2\n7,3,NA\n", "probe,007,7,blank\na,1,3,0\nb,2,,0\n"],
)
def test_specimens_may_be_rows_or_columns(text):
    measurements = load_measurements(text.encode(), id_column="id", ids=IDS).measurements
    assert (measurements.keys, measurements.features, measurements.mz) == (IDS, ["a", "b"], None)
    np.testing.assert_array_equal(measurements.values, [[1, 2], [3, np.nan]])


@pytest.mark.parametrize(
    "text",
    [
        "name,mzmed,mzmin,rtmed,npeaks,A,B\np1,150.5,150.4,61.5,2,1,3\np2,1200.25,1200.2,30,2,2,4\n",
        "row ID,row m/z,row retention time,A.mzML Peak area,A.mzML Peak height,B.mzML Peak area\n"
        "1,150.5,61.5,1,9,3\n2,1200.25,30,2,9,4\n",
        "id,150.5@61.5,1200.25@30.0\nA,1,2\nB,3,4\n",
    ],
)
def test_peak_tables_give_mz_and_retention_time(text):
    measurements = load_measurements(text.encode(), ids=["A", "B"]).measurements
    assert (measurements.keys, measurements.features) == (["A", "B"], ["150.5@61.5", "1200.25@30.0"])
    assert (measurements.mz.tolist(), measurements.retention_time.tolist(), measurements.spectra) == (
        [150.5, 1200.25],
        [61.5, 30],
        False,
    )
    assert measurements.values.tolist() == [[1, 2], [3, 4]]


def test_a_problem_in_a_peak_table_has_the_row_and_column_of_the_file():
    with pytest.raises(BadInput) as caught:
        load_measurements(b"mz,rt,A,B\n150.5,61,1,3\n160.5,30,2x,4\n", ids=["A", "B"])
    (problem,) = caught.value.problems
    assert (problem.row, problem.column) == (3, "A") and "2x" in problem.message


def test_a_repeated_id_needs_a_run_or_replicate():
    content = b"id,day,a\nS1,mon,1\nS1,tue,2\nS2,mon,3\n"
    with pytest.raises(BadInput) as caught:
        load_measurements(content, id_column="id")
    (problem,) = caught.value.problems
    assert problem.column == "id" and "S1" in problem.message
    measurements = load_measurements(content, id_column="id", run_column="day").measurements
    assert measurements.runs == ["mon", "tue", "mon"]
    with pytest.raises(BadInput) as caught:
        load_measurements(content + b"S2,mon,4\n", id_column="id", run_column="day")
    (problem,) = caught.value.problems
    assert problem.row == 5 and "row 4" in problem.message


def test_a_directory_a_zipped_directory_and_zipped_files_load_alike(tmp_path):
    contents = {
        "S10.txt": format_spectrum(3),
        "S1_b.txt": format_spectrum(2),
        "S1_a.txt": format_spectrum(1),
        "samples.csv": "id\nS1\n",
    }
    for name, text in contents.items():
        (tmp_path / name).write_text(text)
    for source in (
        tmp_path,
        build_zip(contents),
        build_zip({f"study/{name}": text for name, text in contents.items()}),
    ):
        loaded = load_measurements(source, ids=["S1", "S10"])
        measurements = loaded.measurements
        assert (measurements.keys, measurements.replicates, measurements.spectra) == (
            ["S1", "S1", "S10"],
            [1, 2, 1],
            True,
        )
        assert (measurements.values[:, 0].tolist(), len(loaded.unmatched)) == ([1, 2, 3], 1)


@pytest.mark.parametrize("names", [("serum 1.txt", "blank 1.txt"), ("cases/1.txt", "controls/1.txt")])
def test_names_that_differ_before_the_id_are_not_replicates(names):
    with raises_refusal("conflicting_replicate_names", id="1"):
        load_measurements(build_zip(dict.fromkeys(names, format_spectrum(1))), ids=["1"])


def test_known_rows_keep_their_own_values_among_unknown_ones():
    content = b"id,x,y\nQC1,0,0\nA,1,10\nB,2,20\nQC2,9,90\nC,3,30\nQC3,8,80\n"
    loaded = load_measurements(content, ids=["C", "A", "B"])
    assert (loaded.measurements.keys, loaded.unmatched) == (["A", "B", "C"], ["QC1", "QC2", "QC3"])
    assert loaded.measurements.values.tolist() == [[1, 10], [2, 20], [3, 30]]
