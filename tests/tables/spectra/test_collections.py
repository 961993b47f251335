import gzip
import zipfile

import numpy as np
import pytest

from studyvault.discovery.files import iterate_scoring_inputs
from studyvault.loading.measurements import load_measurements
from studyvault.tables import ReadOptions
from studyvault.tables.spectra.files import iter_spectrum_files
from studyvault.tables.spectra.spectrum import read_spectra
from tests.support.archives import build_zip
from tests.support.problems import raises_problems
from tests.support.refusals import raises_refusal
from tests.support.spectrum_files import build_mzml, build_mzml_spectrum

TEXT = "100,1\n101,2\n102,3\n"
ACQU = "##$BYTORDA= 0\n##$TD= 3\n##$DELAY= 21021\n##$DW= 2\n##$ML1= 2322804.1076\n##$ML2= 274.0992\n##$ML3= -0.0012988\n"


def load_rows(source, ids):
    measurements = load_measurements(source, ids=ids).measurements
    return list(zip(measurements.keys, measurements.values[:, 0].tolist(), strict=True))


def test_the_spectra_of_one_file_go_to_their_labels_or_else_to_the_files_specimen():
    plate = build_mzml(
        *(build_mzml_spectrum(value, spot=spot) for value, spot in [(1, "S1.A1"), (2, "S2"), (3, "QC")])
    )
    assert load_rows(gzip.compress(plate), ["S1", "S2"]) == [("S1", 1), ("S2", 2)]
    replicates = build_mzml(build_mzml_spectrum(4), build_mzml_spectrum(9, level=2), build_mzml_spectrum(5))
    assert load_rows(build_zip({"7.mzML": replicates}), ["1", "7"]) == [("7", 4), ("7", 5)]
    with raises_refusal("conflicting_spectrum_labels", ids=["S2"]):
        load_rows(build_zip({"S1.mzML": plate}), ["S1", "S2"])


def test_a_model_scores_each_spectrum_of_a_file(tmp_path):
    (path := tmp_path / "S1.mzML").write_bytes(build_mzml(build_mzml_spectrum(4), build_mzml_spectrum(5)))
    inputs = iterate_scoring_inputs(path, load_measurements(path, ids=["S1"]), ReadOptions())
    assert [(item.keys, item.values[0, 0]) for item in inputs] == [(["S1"], 4), (["S1"], 5)]


def test_fragment_spectra_and_chromatographic_runs_are_refused():
    with raises_refusal("no_ms1_spectrum"):
        load_rows(build_mzml(build_mzml_spectrum(1, level=2)), ["S1"])
    with raises_refusal("several_spectra_in_file"):
        load_rows(build_mzml(build_mzml_spectrum(1, time=0.1), build_mzml_spectrum(1, time=0.2)), ["S1"])


def test_every_invalid_file_is_listed():
    files = {"A.csv": TEXT, "B.csv": "", "C.mzML": "<mzML", "D/0_A1/1/1SLin/fid": b"", "blank.mzML": "<mzML"}
    with raises_problems(
        (None, None, "“B.csv”"), (None, None, "“C.mzML”"), (None, None, "acqu file is missing")
    ):
        load_rows(build_zip(files), list("ABCD"))


def test_the_spots_of_a_bruker_sample_are_replicates():
    files = {}
    for directory, value in [("run/0/0_A1", 5), ("run/7/0_A2", 6), ("run/7/0_A3", 7)]:
        files[f"{directory}/1/1SLin/fid"] = np.array([value, 1, 1], "<i4").tobytes()
        files[f"{directory}/1/1SLin/acqu"] = ACQU
    assert load_rows(build_zip(files), ["0", "1", "7"]) == [("0", 5), ("7", 6), ("7", 7)]
    name, content = next(iter_spectrum_files(build_zip(files)))
    # The first point of CompassXport's mzXML for an acquisition with these constants.
    assert read_spectra(content, name)[name].mz[0] == pytest.approx(999.93879118, rel=1e-7)
    with raises_refusal("spectrum_damaged"):
        read_spectra(content[:-4], name)
    with raises_refusal("calibration_unsupported"):
        read_spectra(b"##$NTBCal= <V1.0CTOF2CalibrationConstants>\n" + content, name)


def test_names_in_a_zip_keep_their_accents_without_the_utf8_flag():
    # As macOS writes it: decomposed UTF-8. The other name is CP437.
    content = build_zip({"Mu??ller.csv": TEXT, "Jos?.csv": TEXT})
    content = content.replace(b"Mu??ller", "Mu\u0308ller".encode()).replace(b"Jos?", "José".encode("cp437"))
    assert load_rows(content, ["Müller", "José"]) == [("José", 1), ("Müller", 1)]


@pytest.mark.parametrize("names", [["A.csv"], ["A.csv", "B.csv"]], ids=["table", "spectra"])
def test_a_damaged_zstd_zip_is_refused(names):
    content = build_zip(dict.fromkeys(names, TEXT), zipfile.ZIP_ZSTANDARD)
    with raises_refusal("archive_damaged"):
        load_rows(content.replace(b"\x28\xb5\x2f\xfd", b"\x28\xb5\x2f\x00"), ["A", "B"])


def test_raw_data_in_another_format_is_named(tmp_path):
    files = dict.fromkeys(["A.RAW", "B.RAW"], "")
    (tmp_path / "A.RAW").touch()
    for source in (build_zip(files), tmp_path):
        with raises_refusal("raw_format_unsupported", file_format="Thermo or Waters raw data"):
            load_rows(source, ["A", "B"])
