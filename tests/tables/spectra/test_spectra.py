import base64
import gzip
import socket
import tempfile

import numpy as np

# On first import it makes multiprocessing create an empty temporary file, to test that the directory is writable.
import pyteomics.auxiliary  # noqa: F401
import pytest

from studyvault.tables import ReadOptions
from studyvault.tables.spectra import files
from studyvault.tables.spectra.axis import stack_spectra
from studyvault.tables.spectra.files import (
    contains_spectra,
    iter_spectrum_files,
)
from studyvault.tables.spectra.spectrum import Spectrum, read_spectra
from tests.support.archives import build_tar, build_zip
from tests.support.problems import assert_problems
from tests.support.refusals import raises_refusal
from tests.support.shared import get_shared_path

CLEAN = "mz,intensity\n100.5,1\n101.5,2.25\n102.5,3\n"


@pytest.fixture(autouse=True)
def forbid_network_and_temporary_files(monkeypatch):
    calls = []
    for module, name in ((socket, "getaddrinfo"), (socket.socket, "connect"), (tempfile, "_mkstemp_inner")):
        monkeypatch.setattr(module, name, lambda *args, name=name, **kwargs: calls.append(name))
    yield
    assert not calls


def read_spectrum(data, name, options=None):
    return read_spectra(data, name, options)[name]


def build_mzxml(scan_count):
    peaks = base64.b64encode(np.array([100.5, 1, 101.5, 2.25, 102.5, 3], ">f4").tobytes()).decode()
    peaks = f'<peaks precision="32" byteOrder="network">{peaks}</peaks>'
    scan = f'<scan num="%d" msLevel="1" retentionTime="PT%dS">{peaks}</scan>'
    return f"<mzXML><msRun>{''.join(scan % (number, number) for number in range(scan_count))}</msRun></mzXML>".encode()


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.csv", CLEAN.encode()),
        ("a.csv", CLEAN.replace("\n", "\r\n").encode("utf-16")),
        ("a.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)),
        ("a.csv", b"\xef\xbb\xbf100.5,1\n101.5,2.25\n102.5,3"),
        ("a.csv", b'Exported\n\n"mz","i"\n"100.5","1",\n\n"101.5","2.25",\n"102.5","3",\n,,\n'),
        ("a.csv", b"mz;i\n100,5;1\n101,5;2,25\n102,5;3\n"),
        ("a.txt", b"100,5\t1\n101,5\t2,25\n102,5\t3\n"),
        ("a.txt", b"# notes\n  102.5   3\n  101.5   2.25\n  100.5   1e0\n"),
        ("a.csv", b"Points,3\n100.5,1\n101.5,2.25\n102.5,3\n"),
        ("a.mzXML", build_mzxml(1)),
    ],
)
def test_every_spelling_gives_the_same_spectrum(name, data):
    spectrum = read_spectrum(data, name)
    assert (spectrum.mz.tolist(), spectrum.intensity.tolist()) == ([100.5, 101.5, 102.5], [1, 2.25, 3])


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("2.25", "NaN", (3, None, "point 2")),
        (",1\n", ",1O\n", (2, "intensity", "“1O”")),
        ("2.25", "2,25", (3, None, "3 cells")),
        ("100.5", "<100", (2, None, "point 1")),
        ("100.5", "NaN", (2, None, "point 1")),
        ("100.5", "l00.5", (2, "m/z", "“l00.5”")),
    ],
)
def test_an_invalid_point_is_refused_with_its_file_and_row(old, new, problem):
    with raises_refusal("bad_input", file_name="a.csv") as caught:
        read_spectrum(CLEAN.replace(old, new).encode(), "a.csv")
    assert_problems(caught.value.values["problems"], problem)
    assert str(caught.value).startswith(f"“a.csv”: row {problem[0]}")


@pytest.mark.parametrize(
    ("name", "data", "code", "values"),
    [
        ("a.csv", CLEAN.replace("102.5", "101.5").encode(), "spectrum_mz_out_of_order", {"point": 3}),
        ("a.csv", b"id,group\nS1,case\n", "not_a_spectrum", {}),
        ("a.csv", b"", "not_a_spectrum", {}),
        ("a.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-9], "archive_damaged", {}),
        ("a.mzXML", build_mzxml(2), "several_spectra_in_file", {}),
        ("a.mzXML", build_mzxml(1)[:-40], "spectrum_damaged", {"file_format": "mzXML"}),
        ("a.mzML", b'<!DOCTYPE a [<!ENTITY b "c">]><mzML/>', "xml_entities", {}),
    ],
)
def test_an_invalid_file_is_refused_with_its_name(name, data, code, values):
    with raises_refusal(code, file_name=name, **values):
        read_spectrum(data, name)


def test_an_ambiguous_decimal_mark_needs_the_decimal_option():
    data = b"1,234;1\n1,235;2\n"
    with raises_refusal("bad_input") as caught:
        read_spectrum(data, "a.csv")
    assert_problems(
        caught.value.values["problems"], (1, "m/z", "“Decimal mark”"), (2, "m/z", "“Decimal mark”")
    )
    assert read_spectrum(data, "a.csv", ReadOptions(decimal=",")).mz.tolist() == [1.234, 1.235]


@pytest.mark.parametrize(
    ("name", "point_count", "total"),
    [("A1-0_A1.mzXML", 22_431, 63718223), ("Koch2024-0.0001.mzML", 86_835, 25043497850)],
)
def test_an_instruments_file_gives_its_points(name, point_count, total):
    spectrum = read_spectrum(get_shared_path(f"data/ms-formats/{name}").read_bytes(), name)
    assert (len(spectrum.mz), round(spectrum.intensity.sum())) == (point_count, total)


@pytest.mark.parametrize(
    "build_archive", [build_zip, build_tar, lambda contents: gzip.compress(build_tar(contents))]
)
def test_archives_give_their_spectra_and_skip_other_files(build_archive):
    other_files = dict.fromkeys(["__MACOSX/x/._a.csv", "x/.DS_Store", "README.txt", "x/plot.png"], "ignored")
    source = build_archive({"x/a.csv": CLEAN, "./x/b.TXT": CLEAN} | other_files)
    assert contains_spectra(source)
    assert dict(iter_spectrum_files(source)) == dict.fromkeys(["x/a.csv", "x/b.TXT"], CLEAN.encode())
    assert not contains_spectra(build_archive({"table.csv": CLEAN} | other_files))


@pytest.mark.parametrize("length", [2048, 2100, 2570])
def test_a_truncated_tar_is_refused(length):
    with raises_refusal("archive_damaged"):
        list(iter_spectrum_files(build_tar(dict.fromkeys(["a.csv", "b.csv", "c.csv"], CLEAN))[:length]))


def test_an_oversized_file_is_refused(monkeypatch):
    monkeypatch.setattr(files, "MAX_SPECTRUM_BYTES", 10)
    with raises_refusal("spectrum_too_large", file_name="a.csv", limit=10):
        list(iter_spectrum_files(build_zip({"a.csv": CLEAN})))


def build_linear_spectrum(mz):
    return Spectrum(mz, 2 * mz)


def test_shifted_axes_are_interpolated_on_their_overlap():
    mz, values, interpolated = stack_spectra(
        {"a": build_linear_spectrum(np.arange(100.0, 201)), "b": build_linear_spectrum(np.arange(102.0, 203))}
    )
    assert (interpolated, mz.tolist()) == (True, list(range(102, 201)))
    assert values == pytest.approx(np.array([2 * mz, 2 * mz]))


@pytest.mark.parametrize(
    ("mz", "code"),
    [
        (np.arange(100.0, 150), "spectrum_range_too_short"),
        (np.array([100.0, 103, 150, 152, 200]), "unaligned_peak_list"),
    ],
)
def test_spectra_that_cannot_share_an_axis_are_refused(mz, code):
    complete = build_linear_spectrum(np.arange(100.0, 201))
    with raises_refusal(code, file_name="c"):
        stack_spectra({"a": complete, "b": complete, "c": build_linear_spectrum(mz)})
