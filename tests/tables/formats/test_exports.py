"""Simulated exports, in the layouts that their makers document."""

import csv
import gzip
import hashlib
import io
import re

import pyarrow.csv
import pyarrow.parquet
import pytest

from studyvault.loading.measurements import load_measurements
from studyvault.tables import ReadOptions, read_table, write_xlsx
from tests.support.archives import build_zip
from tests.support.problems import assert_problems, raises_problems
from tests.support.refusals import raises_refusal

OLINK_WIDE = """Project,Olink NPX Signature 1.7
NPX data
Panel,Inflammation,Inflammation,Oncology,Oncology,Inflammation,Oncology,Inflammation,Oncology,Oncology
Assay,IL6,TNF,IL6,Inc Ctrl 1,Plate ID,Plate ID,QC Warning,QC Deviation from median,QC Deviation from median
Uniprot ID,P05231,P01375,P05231,-,,,,Inc Ctrl,Det Ctrl
OlinkID,OID1,OID2,OID3,,,,,,

S1,1.5,2,3,9,p1,q1,Pass,0.1,0.2
S2,4,No Data,-0.5,9,p1,q2,Warning,0.1,0.3

LOD,1,1,1
Missing Data freq.,0%,50%,0%
Normalization,IPC,IPC,IPC
"""
OLINK_LONG = """SampleID,SampleType,PlateID,OlinkID,Assay,AssayType,Panel,Count,NPX,PCNormalizedNPX,SampleQC,Age
S1,SAMPLE,p1,OID1,IL6,assay,Inflammation,10,1.5,0,PASS,60
S2,SAMPLE,p1,OID1,IL6,assay,Inflammation,11,4,0,WARN,70
PC,PLATE_CONTROL,p1,OID1,IL6,assay,Inflammation,12,7,0,PASS,
S1,SAMPLE,p1,OID2,TNF,assay,Inflammation,13,2,0,PASS,60
S2,SAMPLE,q2,OID3,IL6,assay,Oncology,14,-0.5,0,PASS,70
S1,SAMPLE,q1,OID3,IL6,assay,Oncology,15,3,0,PASS,60
S1,SAMPLE,q1,OID4,Extension control 1,ext_ctrl,Oncology,16,9,0,PASS,60
"""
ADAT = """!Checksum|0f
^HEADER
!Version|1.2
^COL_DATA
!Name|SeqId|Target|Type
^ROW_DATA
!Name|PlateId|SampleId|SampleType|NormScale_20|Age
^TABLE_BEGIN
|||||SeqId|10-1_3|20-2_3|30-3_1
|||||Target|IL-6, soluble|IL-6, soluble|HCE1
|||||Type|Protein|Protein|Hybridization Control Elution
PlateId|SampleId|SampleType|NormScale_20|Age||||
p1|S1|Sample|1.1|60||476.5|310.1|5
p1|170261|Calibrator|1.0|||1|2|5
p2|S2|Sample|0.9|70||474.4|293.5|5
""".replace("|", "\t")
GEO = """!Series_title|"Simulated, with commas"
!Series_geo_accession|"GSE0"

!Sample_title|"first"|"second"
!Sample_characteristics_ch1|"age: 60"|"disease state: control"
!Sample_characteristics_ch1|"disease state: cancer: stage I"|""
!series_matrix_table_begin
"ID_REF"|"GSM1"|"GSM2"
7892501|1.5|2.5
7892502|null|4
7892503|5|6
!series_matrix_table_end
""".replace("|", "\t")
XPONENT = """"Program","xPONENT","","MAGPIX"
"Batch","Simulated"

"Results"

"DataType:","Median"
"Location","Sample","IL6","TNF","Total Events"
"1(1,A1)","S1","120","33.5","210"
"2(1,B1)","S2","80","NaN","190"

"DataType:","Count"
"Location","Sample","IL6","TNF","Total Events"
"1(1,A1)","S1","100","110","210"
"2(1,B1)","S2","190","0","190"

"DataType:","Result"
"Location","Sample","IL6","TNF","Total Events"
"1(1,A1)","S1","12","< 3.2","210"
"2(1,B1)","S2","8","N/A","190"

"-- CRC --"
"CRC32: 00000000"
"""
REDCAP = """record_id,redcap_event_name,redcap_repeat_instrument,redcap_repeat_instance,group,mrn,weight,conc,lab_complete
1,baseline_arm_1,,,2,5501,70,,
1,baseline_arm_1,lab,1,,,,1.5,2
1,baseline_arm_1,lab,2,,,,2.5,2
1,month_6_arm_1,,,,,68,,
2,baseline_arm_2,,,1,5502,80,,
2,baseline_arm_2,lab,1,,,,3.5,0
"""
DICTIONARY = """"Variable / Field Name",Form,Section,Type,Label,Choices,Note,Validation,Min,Max,Identifier?
record_id,intake,,text,Record,,,,,,
group,intake,,radio,Group,"1, Control | 2, Cancer, any stage",,,,,
mrn,intake,,text,Number,,,,,,y
"""


def build_workbook(text):
    header, *rows = csv.reader(io.StringIO(text))
    width = max(map(len, rows))
    header, *rows = ([*row, *[""] * (width - len(row))] for row in (header, *rows))
    return write_xlsx({"Export": (header, rows)})


def build_checked_zip(text):
    return build_zip(
        {"NPX.csv": text, "checksum_sha256.txt": hashlib.sha256(OLINK_LONG.encode()).hexdigest()}
    )


def build_parquet(text):
    output = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.csv.read_csv(io.BytesIO(text.encode())), output)
    return output.getvalue()


def load_values(content, ids=("S1", "S2"), **options):
    measurements = load_measurements(content, ids=ids, options=ReadOptions(**options)).measurements
    assert (measurements.keys, measurements.mz) == (list(ids), None)
    columns = (
        [None if value != value else value for value in column] for column in measurements.values.T.tolist()
    )
    return dict(zip(measurements.features, columns, strict=True))


@pytest.mark.parametrize(
    ("text", "build_content"),
    [
        (OLINK_WIDE, str.encode),
        (OLINK_WIDE, build_workbook),
        (OLINK_WIDE.replace(",", ";").replace(".5", ",5"), str.encode),
        (OLINK_LONG, str.encode),
        (OLINK_LONG.replace("SampleID", "sample_id").replace(",NPX", ",npx"), str.encode),
        (OLINK_LONG, build_parquet),
        (OLINK_LONG, build_checked_zip),
    ],
    ids=["wide", "workbook", "decimal commas", "long", "renamed", "parquet", "zip"],
)
def test_every_olink_form_gives_the_assays_and_the_plates(text, build_content):
    content = build_content(text)
    assert load_values(content) == {"IL6 (OID1)": [1.5, 4], "TNF": [2, None], "IL6 (OID3)": [3, -0.5]}
    table = read_table(content)
    batches = [name for name, role in table.declarations.roles.items() if role == "batch"]
    assert list(map(table.text, batches)) == [["p1", "p1"], ["q1", "q2"]]
    assert any("QC warning" in note for note in table.notes)


def test_a_long_olink_export_keeps_reruns_apart_and_locates_its_cells():
    table, problems = (
        read_table((OLINK_LONG + "S1,SAMPLE,p9,OID2,TNF,assay,Inflammation,1,2x,0,PASS,60").encode()),
        [],
    )
    assert (table.text("SampleID"), table.text("TNF")) == (["S1", "S1", "S2"], ["2", "2x", ""])
    table.numbers("TNF", problems)
    assert_problems(problems, (9, "NPX", "“2x”"))
    assert load_values(OLINK_LONG.encode(), long_value="PCNormalizedNPX")["TNF"] == [0, None]
    with raises_refusal("ambiguous_quantity"):
        read_table(OLINK_LONG.replace("Count", "Quantified_value").encode())
    with raises_refusal("checksum_mismatch", file_name="NPX.csv"):
        read_table(build_checked_zip(OLINK_LONG.replace("1.5", "1.6")))


def test_an_adat_file_gives_only_the_reagents_of_its_samples():
    assert load_values(ADAT.encode()) == {"seq.10.1": [476.5, 474.4], "seq.20.2": [310.1, 293.5]}
    assert read_table(ADAT.encode()).text("Age") == ["60", "70"]
    with raises_problems((15, None, "8 cells")):
        read_table(ADAT.replace("\t293.5\t5", "\t29").replace("Calibrator", "Sample").encode())


def test_a_series_matrix_gives_probes_and_characteristics_by_key():
    content = gzip.compress(GEO.encode())
    assert load_values(content, ("GSM1", "GSM2")) == {
        "7892501": [1.5, 2.5],
        "7892502": [None, 4],
        "7892503": [5, 6],
    }
    table = read_table(content)
    assert (table.text("disease state"), table.text("age")) == (["cancer: stage I", "control"], ["60", ""])
    with raises_refusal("format_damaged", file_format="GEO series matrix"):
        read_table(GEO.partition("7892503")[0].encode())


def test_a_cbioportal_file_skips_its_metadata_and_blanks_its_null_values():
    text = "#Patient|Age\n#Who|Years, at entry\n#STRING|NUMBER\n#1|1\nPATIENT_ID|AGE\nP1|70\nP2|[Not Available]\n"
    table = read_table(text.replace("|", "\t").encode())
    assert (table.get_first_rows(), list(table.row_numbers)) == ([["P1", "70"], ["P2", ""]], [6, 7])


@pytest.mark.parametrize("build_content", [str.encode, build_workbook])
def test_an_xponent_export_needs_a_choice_of_quantity(build_content):
    content = build_content(XPONENT)
    with raises_refusal("ambiguous_sheet", sheets=["Median", "Result"]):
        read_table(content)
    assert load_values(content, sheet="median") == {"IL6": [120, 80], "TNF": [33.5, None]}
    assert read_table(content, options=ReadOptions(sheet="Result")).text("TNF") == ["< 3.2", "N/A"]


def test_a_redcap_export_has_one_row_a_record_and_the_dictionarys_labels():
    content = build_zip({"Study_DATA_2020.csv": REDCAP, "Study_DataDictionary_2020.csv": DICTIONARY})
    table = read_table(content)
    assert table.levels("group") == ["Cancer, any stage", "Control"]
    assert table.text("redcap_arm") == ["arm_1", "arm_2"]
    assert load_values(content, ("1", "2")) == {
        "weight.baseline": [70, 80],
        "weight.month_6": [68, None],
        "conc.baseline.1": [1.5, 3.5],
        "conc.baseline.2": [2.5, None],
    }
    with raises_refusal("dictionary_mismatch"):
        read_table(build_zip({"a.csv": "id,x\nA,1\n", "dictionary.csv": DICTIONARY}))
    with raises_problems((8, None, "row 7")):
        read_table((REDCAP + "2,baseline_arm_2,lab,1,,,,9,0\n").encode())


@pytest.mark.parametrize(
    ("sheet", "expected"),
    [
        ("month_6_arm_1", [["1", "2", "68", ""]]),
        ("all events", [["1", "2", "70", ""], ["1", "2", "68", ""], ["2", "1", "80", ""]]),
        ("lab", [["1", "2", "70", "1.5"], ["1", "2", "70", "2.5"], ["2", "1", "80", "3.5"]]),
    ],
)
def test_redcap_rows_inherit_the_values_of_their_event_and_record(sheet, expected):
    for empty_value in ("", " ", "NA"):
        content = re.sub(r"(?<=,)(?=[,\n])", empty_value, REDCAP).encode()
        table = read_table(content, options=ReadOptions(sheet=sheet))
        columns = map(table.text, ["record_id", "group", "weight", "conc"])
        assert list(map(list, zip(*columns, strict=True))) == expected
