import gzip
import io
import json
import string
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path

import pytest
import xlsxwriter

from studyvault.tables import ReadOptions, limits, read_table
from studyvault.tables.spectra import files, mzml
from studyvault.tables.spectra.spectrum import read_spectra
from tests.support.archives import build_zip
from tests.support.refusals import raises_refusal
from tests.support.spectrum_files import build_mzml, build_mzml_spectrum

MEMORY_CAPPED_SCRIPT = """
import json, pathlib, resource, sys
from studyvault.errors import Refusal
from studyvault.tables import limits, read_table

read_table(b"id,x\\nA,1\\n")  # Loads pyarrow before the cap is set.
used_bytes = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used_bytes + (120 << 20),) * 2)
limits.MAX_FILE_BYTES = 1 << 28  # An eighth of the default, and still twice the cap.
refusals = {}
for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    try:
        read_table(path)
    except Refusal as refusal:
        refusals[path.name] = [refusal.code, refusal.values]
print(json.dumps(refusals))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_refusals_name_their_cause_under_a_memory_cap(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as sparse:
        sparse.truncate(limits.MAX_FILE_BYTES + 1)
    megabyte = gzip.compress((b"1," + (string.ascii_letters * 1260).encode() + b"1" * 13 + b"\n") * 16)
    (tmp_path / "oversized.gz").write_bytes(megabyte * 3000)
    (tmp_path / "over-memory.gz").write_bytes(megabyte * 130)
    (tmp_path / "one-line.gz").write_bytes(gzip.compress(b"a" * 2**20) * 70)
    (tmp_path / "wide.csv").write_bytes(b"a," * 201_001)
    with xlsxwriter.Workbook(tmp_path / "stray.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write("A1", "id")
        sheet.write("XFD1048576", 1)
    with (
        zipfile.ZipFile(Path(__file__).with_name("simulated.ods")) as small,
        zipfile.ZipFile(tmp_path / "repeated.ods", "w") as large,
    ):
        for name in small.namelist():
            large.writestr(
                name, small.read(name).replace(b'repeated="1024"', b'repeated="90" office:value="1"')
            )

    with xlsxwriter.Workbook(tmp_path / "shared-string.xlsx") as workbook:
        workbook.add_worksheet().write_column("A1", ["x" * 32_000] * 10_000)
    cell = f'<table:table-cell office:value-type="string"><text:p>{"x" * 30_000}</text:p></table:table-cell>'
    spaces = cell.replace("x" * 30_000, '<text:s text:c="30000"/>')
    for name, content in {"long-cells.ods": cell, "spaces.ods": spaces}.items():
        row = f'<table:table-row table:number-rows-repeated="100000">{content * 2}</table:table-row>'
        (tmp_path / name).write_bytes(build_zip({"content.xml": f"<table:table>{row}</table:table>"}))

    process = subprocess.run(
        [sys.executable, "-c", MEMORY_CAPPED_SCRIPT, tmp_path], capture_output=True, check=True
    )
    too_many_cells = ["file_limit_exceeded", {"limit": 20_000_000, "unit": "cells in one sheet"}]
    too_much_text = ["file_limit_exceeded", {"limit": 256 << 20, "unit": "bytes of text in its cells"}]
    assert json.loads(process.stdout) == {
        "huge.csv": ["file_too_large", {"limit": 1 << 28}],
        "oversized.gz": ["unpacked_file_too_large", {"limit": 1 << 28}],
        "over-memory.gz": ["out_of_memory", {"file_name": "over-memory.gz"}],
        "one-line.gz": ["file_limit_exceeded", {"limit": 32 << 20, "unit": "characters in one line"}],
        "wide.csv": ["file_limit_exceeded", {"limit": 200_000, "unit": "columns"}],
        "stray.xlsx": too_many_cells,
        "repeated.ods": too_many_cells,
        "shared-string.xlsx": too_much_text,
        "long-cells.ods": too_much_text,
        "spaces.ods": too_much_text,
    }


def test_an_mzml_array_is_decompressed_only_up_to_the_limit(monkeypatch):
    for module in (files, mzml):
        monkeypatch.setattr(module, "MAX_SPECTRUM_BYTES", 1 << 20)
    # The stream's damaged end would be reached, and give another refusal, if the limit were checked afterwards.
    content = build_mzml(
        build_mzml_spectrum(0, compressed_intensities=zlib.compress(bytes(4 << 20))[:-4] + b"????")
    )
    with raises_refusal("spectrum_too_large", limit=1 << 20):
        read_spectra(content, "a.mzML")


LONG = ReadOptions(layout="long", long_id="a", long_name="b", long_value="c")


@pytest.mark.parametrize(
    ("limit_name", "limit", "options"),
    [
        ("MAX_SPECIMENS", 20, None),
        ("MAX_SPECIMENS", 20, LONG),
        ("MAX_FEATURES", 20, LONG),
        ("MAX_CELLS", 63, None),
        ("MAX_CELLS", 400, LONG),
    ],
)
def test_a_limit_is_the_last_size_that_is_read(monkeypatch, limit_name, limit, options):
    content = ("a,b,c\n" + "".join(f"S{index},M{index},1\n" for index in range(20))).encode()
    monkeypatch.setattr(limits, limit_name, limit)
    assert len(read_table(content, options=options)) == 20
    monkeypatch.setattr(limits, limit_name, limit - 1)
    with raises_refusal("file_limit_exceeded", limit=limit - 1):
        read_table(content, options=options)


def test_reading_stops_soon_after_the_row_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_SPECIMENS", 100)
    stream = io.BytesIO(b"A,1\n" * 1_000_000)
    with raises_refusal("file_limit_exceeded", limit=100, unit="rows"):
        read_table(stream)
    assert stream.tell() < 200_000
