import re
import subprocess
import sys
from base64 import b64decode
from xml.etree import ElementTree

import pypdfium2
import pytest

from studyvault.display import Chart, Paragraph, Section, Table, html, numbers, text

NAME = "<b>&=1+1"
TABLE = Table(caption=NAME, columns=["Model", "AUC"], rows=[[NAME, "0.9\n0.8 to 1"]], note=NAME)
SPEC = {"data": {"values": [{"name": NAME}]}, "mark": "point", "encoding": {"y": {"field": "name"}}}
SECTION = Section(
    title=NAME, blocks=[Paragraph(text=NAME, tone="warning"), Chart(title=NAME, spec=SPEC, table=TABLE)]
)


def test_a_section_survives_json():
    assert Section.model_validate_json(SECTION.model_dump_json()) == SECTION


def test_text_aligns_columns_and_shows_a_charts_table():
    assert "Model     AUC\n--------  --------\n<b>&=1+1  0.9\n          0.8 to 1" in text.render([SECTION])


def test_text_has_no_terminal_escape_sequence():
    assert "\x1b" not in text.render([Section(title="\x1b[2J", blocks=[Paragraph(text="\x1b[2J")])])


def test_users_text_stays_text_in_the_page_and_its_chart():
    page = html.render(NAME, [SECTION])
    assert "<b>" not in page
    svg = ElementTree.fromstring(b64decode(re.search('base64,([^"]+)', page)[1]))
    assert NAME in svg.itertext()


def test_a_ragged_table_is_refused():
    with pytest.raises(ValueError, match="2 cells"):
        Table(caption="", columns=["a", "b"], rows=[["1"]])


def test_numbers_are_formatted():
    assert [numbers.format_decimal(-1e-9), numbers.format_percent(0.6919), numbers.format_share(0.975)] == [
        "0.000",
        "69.2%",
        "97.5%",
    ]
    assert [numbers.format_exact(35.0), numbers.format_exact(-0.0), numbers.format_number(12345.6)] == [
        "35",
        "0",
        "12350",
    ]
    assert [numbers.format_p_value(p) for p in (None, 0.0, 2e-7, 0.0015)] == [
        "–",
        "<1e-300",
        "2.0e-07",
        "0.0015",
    ]


def test_importing_the_renderers_loads_no_numpy():
    script = "import sys, studyvault.display.html, studyvault.display.text; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_under_an_address_space_limit_a_report_has_a_notice_in_place_of_each_chart():
    script = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (8 << 30,) * 2)
from studyvault.display import Section, docx, pdf
sections = [Section.model_validate_json(sys.argv[1])]
docx.render("Report", sections)
sys.stdout.buffer.write(pdf.render("Report", sections))
"""
    command = [sys.executable, "-c", script, SECTION.model_dump_json()]
    document = pypdfium2.PdfDocument(subprocess.run(command, check=True, capture_output=True).stdout)
    content = "".join(page.get_textpage().get_text_bounded() for page in document)
    assert "ulimit -v" in content and NAME in content
