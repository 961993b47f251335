"""A file as people save it gives the clean file's result, or a message that names the cause."""

import bz2
import csv
import gzip
import io
import lzma
import random
import tempfile
import zipfile

import click
import pytest
from click.testing import CliRunner
from django.core.files.uploadedfile import SimpleUploadedFile

from studyvault.cli.options import add_read_options
from studyvault.tables import ReadOptions, read_table
from tests.support.archives import build_tar, build_zip
from tests.support.problems import raises_problems
from tests.support.refusals import raises_refusal

CLEAN = "id,outcome,site,score\n007,case,NA,1.5\n07,control,Zürich,0.25\n7,control,Leeds,-3\n"
HEADER, *BODY = CLEAN.splitlines(keepends=True)
EXPECTED = (["007", "07", "7"], ["case", "control", "control"], ["NA", "Zürich", "Leeds"], [1.5, 0.25, -3])


def read_columns(source, **arguments):
    table, problems = read_table(source, **arguments), []
    result = (
        table.ids("id", problems),
        table.outcomes("outcome", problems, case=["case"]),
        table.levels("site"),
        table.numbers("score", problems).values,
    )
    assert problems == []
    return result


def quote_cells(separator):
    return "".join(separator.join(f'"{cell}"' for cell in line.split(",")) + "\n" for line in CLEAN.split())


VARIANTS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "declared separator": "sep=;\n" + CLEAN.replace(",", ";"),
    "bars": CLEAN.replace(",", "|"),
    "quoted": quote_cells(","),
    "quoted after spaces": quote_cells(", "),
    "stray spaces": CLEAN.replace(",", " ,\xa0"),
    "stray tabs": CLEAN.replace(",", "\t,"),
    "letter case": HEADER.upper() + "".join(BODY).replace("case", "CASE"),
    "decomposed accents": CLEAN.replace("ü", "u\u0308"),
    "title": "Table 1. Serum scores, by outcome\n\n" + CLEAN,
    "padded title": "Table 1,,,\n,,,\n" + CLEAN,
    "settings above": "Study:,Ovarian\nOperator:,JS,day shift\n\n" + CLEAN,
    "group headings": ",Clinical,,Assay\n" + CLEAN,
    "footnotes": CLEAN + "\n*Measured twice, on two days\nNA: North America\n",
    "footnote with no gap": CLEAN + "Exported by the laboratory system,,,\n",
    "empty rows": CLEAN.replace("\n", "\n,,,\n \n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.split()),
    "joined files": HEADER + BODY[0] + HEADER + BODY[1] + BODY[2],
    "write.csv": '"",' + HEADER + "".join(f'"{index}",{line}' for index, line in enumerate(BODY, 1)),
    "write.table": "".join(
        f'"{index}" ' * bool(index) + line for index, line in enumerate(quote_cells(" ").splitlines(True))
    ),
    "zeros kept for Excel": CLEAN.replace("007", '="007"'),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "tar": gzip.compress(build_tar({"study/data.csv": CLEAN}), mtime=0),
    "zip": build_zip({"data.csv": CLEAN}, zipfile.ZIP_DEFLATED),
    "zipped directory": build_zip(
        {"a/": "", "a/data.csv": CLEAN, "__MACOSX/a/._data.csv": "x", "a/README.txt": "x"}
    ),
}


@pytest.mark.parametrize("expect", [(), ("id", "score")])
@pytest.mark.parametrize("variant", VARIANTS)
def test_every_variant_gives_the_clean_result(variant, expect):
    content = VARIANTS[variant]
    assert (
        read_columns(content if isinstance(content, bytes) else content.encode(), expect=expect) == EXPECTED
    )


def test_sources_are_left_open_and_nothing_goes_to_disk(tmp_path, monkeypatch):
    path, stream = tmp_path / "a.csv", io.BytesIO(CLEAN.encode())
    path.write_bytes(VARIANTS["tar"])
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    for source in (path, stream, stream, SimpleUploadedFile("a.csv", CLEAN.encode())):
        assert read_columns(source) == EXPECTED


def test_another_encoding_must_be_named_and_is_never_guessed():
    with raises_refusal("wrong_encoding", encoding="utf-8") as caught:
        read_table(CLEAN.encode("cp1252"))
    assert "“Encoding”" in str(caught.value)
    windows = ReadOptions(encoding="windows-1252")
    assert read_columns(CLEAN.encode("cp1252"), options=windows) == EXPECTED
    assert read_columns(CLEAN.encode("utf-16"), options=windows) == EXPECTED
    with raises_refusal("unknown_encoding", encoding="hex"):
        read_table(CLEAN.encode(), options=ReadOptions(encoding="hex"))


def test_row_numbers_and_notes_account_for_every_row():
    table = read_table(b'Title\n\nid;remark\nA;"two\nlines"\n\nB;x\n\nNote: B was thawed\n')
    assert list(table.row_numbers) == [4, 6]
    assert table.get_first_rows(1) == [["A", "two\nlines"]]
    assert table.notes == [
        "Read as UTF-8 text, separated by semicolons.",
        "The header is row 3.",
        "Skipped row 1, above the header, starting “Title”.",
        "Skipped row 8, notes below the table, starting “Note: B was thawed”.",
    ]


@pytest.mark.parametrize("gap", ["", "\n"])
@pytest.mark.parametrize(
    "last",
    [
        "S9",
        "S9,,,",
        "#x,,,",
        "*S9,case,,",
        "S9 was not run,,,",
        "Pooled QC sample,control,,",
        "Note: late,,,2",
    ],
)
def test_a_last_row_that_could_be_a_specimen_stays(gap, last):
    assert read_table(f"{CLEAN}{gap}{last}\n".encode()).text("id") == [*EXPECTED[0], last.split(",")[0]]


@pytest.mark.parametrize(
    ("text", "columns", "row_count"),
    [
        ("code,score,call,failed\nA,,,\nB,,,\n", ["code", "score", "call", "failed"], 2),
        ("code,score,failed\nA,1\nB,,clotted\nC,2\n", ["code", "score", "failed"], 3),
        ("Sample ID\nCRC 455\nCRC 456\n", ["Sample ID"], 2),
        (",x\nA,1\nB,2\n", ["Column A", "x"], 2),
        (",site,sex\nA,Leeds,f\nB,York,m\nC,York,m\n", ["Column A", "site", "sex"], 3),
        (",a,b\nA,NA,NA\nB,1,2\nC,1,2\n", ["Column A", "a", "b"], 3),
        ("id,x\nA,\nB,\nC,\nD,1\n", ["id", "x"], 4),
        ("Scores, final\nid;x\nA;1,5\nB;2,5\n\nNote: run twice, averaged\n", ["id", "x"], 2),
        ("id,wells\nA,1;2\nB,3;4\n", ["id", "wells"], 2),
        ("id;100,5;101,25;102,0\nA;1;2;3\n", ["id", "100.5", "101.25", "102.0"], 1),
    ],
)
def test_sparse_and_narrow_tables_keep_their_header_and_rows(text, columns, row_count):
    table = read_table(text.encode())
    assert (table.columns, len(table)) == (columns, row_count)


PLATE = ",".join(["", *map(str, range(1, 13))]) + "\n" + "".join(f"{r}{',0.5' * 12}\n" for r in "ABCDEFGH")


@pytest.mark.parametrize(
    ("content", "code", "values", "option"),
    [
        ("", "file_empty", {}, ""),
        (HEADER, "no_data_rows", {"header_row": 1}, ""),
        ("".join([*BODY, HEADER, BODY[0]]), "data_above_header", {"row": 1, "header_row": 4}, "“Header row”"),
        ("id,A,B\noutcome,case,control\nscore,1,2\n", "table_seems_transposed", {}, "“Layout”"),
        (PLATE, "plate_map", {}, ""),
        (b"%PDF-1.7\n", "not_a_table", {"file_format": "a PDF document"}, ""),
        (CLEAN.encode("utf-16-be").replace(b"\xfc", b"u"), "nul_bytes", {}, "“Encoding”"),
        (CLEAN.encode("utf-16-le"), "wrong_encoding", {}, "“Encoding”"),
        (VARIANTS["gzip"][:-12], "archive_damaged", {}, ""),
        (
            build_zip({"a.csv": CLEAN, "b.csv": CLEAN}),
            "archive_has_several_tables",
            {"file_names": ["a.csv", "b.csv"]},
            "",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_an_unusable_file_is_refused_with_its_cause(content, code, values, option):
    with raises_refusal(code, **values) as caught:
        read_table(content if isinstance(content, bytes) else content.encode(), expect=["id", "score"])
    assert option in str(caught.value)


@pytest.mark.parametrize(
    ("text", "rows", "value"),
    [
        ("id,9-Sep,TP53\nA,1,2\n", [1], "“9-Sep” in cell B1"),
        ("id,x,x\nA,1,2\n", [1], "“x” in cell C1 is also in cell B1"),
        ("id,score\nA,0,5\nB,1,5\n", [2, 3], "3 cells, but the header has 2"),
        (CLEAN + "S9,case,1.5\n", [5], "3 cells, but the header has 4"),
        (CLEAN.replace("Zürich", '"Zürich'), [3], "quotation mark"),
        (CLEAN.replace("NA", '"').replace("Leeds", '"'), [2], "quotation mark"),
        (CLEAN + "id,site,outcome,score\n", [5], "second table"),
        (CLEAN + "Total,,,-1.25\n", [5], "“Total”"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_an_invalid_row_is_refused_with_its_number(text, rows, value):
    with raises_problems(*[(row, None, value) for row in rows]):
        read_table(text.encode(), expect=["id", "score"])


def test_the_header_row_can_be_named():
    table = read_table(b"plate,run,day\n1,2,3\nid,x,y\nA,1,2\n", options=ReadOptions(header_row=3))
    assert (table.columns, list(table.row_numbers)) == (["id", "x", "y"], [4])


def test_columns_are_found_by_any_spelling_that_is_not_ambiguous():
    table = read_table(b"Sample  ID,Ca,CA\nA,1,2\n")
    assert [table.find_column(name) for name in (" sample id", "CA", "Ca ", "Mg")] == [
        "Sample  ID",
        "CA",
        "Ca",
        None,
    ]
    with raises_refusal("ambiguous_column", column="ca", matches=["Ca", "CA"]):
        table.find_column("ca")
    with raises_refusal("column_not_found", column="Sampel ID", suggestion="Sample  ID"):
        table.require_column("Sampel ID")


def test_progress_rises_to_one():
    fractions = []
    read_table(b"id,x\n" + (b"A," + b"1" * 1000 + b"\n") * 3500, progress=fractions.append)
    assert len(fractions) > 2 and fractions == sorted(fractions) and 0 < fractions[0] < fractions[-1] == 1


def test_the_command_line_flags_give_the_options():
    received = []
    command = click.command()(add_read_options(lambda options: received.append(options)))
    CliRunner().invoke(command, ["--sheet", "S6", "--decimal", ",", "--header-row", "3", "--layout", "LONG"])
    assert received == [ReadOptions(sheet="S6", decimal=",", header_row=3, layout="long")]
    assert CliRunner().invoke(command, ["--header-row", "0"]).exit_code == 2


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("block_size", [1, 40, 1 << 17])
def test_cells_and_row_numbers_do_not_depend_on_where_a_block_ends(monkeypatch, quoting, block_size):
    monkeypatch.setattr("studyvault.tables.delimited._BLOCK_CHARACTERS", block_size)
    rng, texts = random.Random(0), ["plain"] * 12 + ["", "a,b", 'say "x"', "two\nlines", "é", '","']
    rows = [[f"S{index}", rng.choice(texts), rng.choice(texts), str(index)] for index in range(600)]
    file = io.StringIO()
    csv.writer(file, quoting=quoting).writerows([["id", "a", "b", "n"], *rows[:300], [], *rows[300:]])
    table = read_table(file.getvalue().encode())
    assert table.get_first_rows(600) == rows
    assert table.text("a") == [row[1] for row in rows]
    assert list(table.row_numbers) == [*range(2, 302), *range(303, 603)]
