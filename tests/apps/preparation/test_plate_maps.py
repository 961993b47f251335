"""Plate maps, rendered as they are printed."""

import io
import zipfile
from importlib.resources import files

import pypdfium2
import pytest
from django.template.loader import render_to_string

from analysis.design.plates import well_names
from studyvault.apps.preparation.computations.plate_maps import render_plate_maps
from studyvault.apps.preparation.documents.layouts import PlateMap
from studyvault.apps.preparation.presenters.layouts import build_plate_grids
from studyvault.tables import write_xlsx

TEAM = "R&G <b>#lab</b>"
SHAPES = [(96, "AC-{:08}"), (384, "AC-{:08}"), (96, "FREEZER-12-RACK-7-{:06}"), (250, "AC-{:08}")]


def build_plates(size, pattern):
    wells = list(well_names(size, None)) * 2
    codes = [pattern.format(index) for index in range(len(wells))]
    plates = [1] * size + [2] * size
    return PlateMap(size=size, rows=None, reserved=[], volume=50, codes=codes, plates=plates, wells=wells)


def check_pages(content, plates):
    """Assert one landscape page a plate, with the team, the plate's number and every code inside the margins."""
    pages = list(pypdfium2.PdfDocument(content))
    assert len(pages) == 2
    for number, page in enumerate(pages, 1):
        width, height = page.get_size()
        text = "".join(page.get_textpage().get_text_bounded(20, 20, width - 20, height - 20).split())
        # PDFium reads a hyphen at the end of a line as a soft one.
        text = text.translate(dict.fromkeys([0x02, 0xFFFE], "-"))
        assert width > height and f"{TEAM}·Plate{number}".replace(" ", "") in text
        assert not [code for code, plate, _ in plates.tubes if (code in text) != (plate == number)]


@pytest.mark.parametrize(("size", "pattern"), SHAPES)
def test_the_download_has_one_named_landscape_page_a_plate(size, pattern, tmp_path):
    plates = build_plates(size, pattern)
    (tmp_path / "map.pdf").write_bytes(content := render_plate_maps(TEAM, list(build_plate_grids(plates))))
    check_pages(content, plates)


def test_the_browser_prints_one_named_landscape_page_a_plate(browser, tmp_path):
    page, stylesheet = browser.new_page(), files("studyvault.web.pages") / "static/studyvault/site.css"
    for index, shape in enumerate(SHAPES):
        plates = build_plates(*shape)
        context = {"grids": enumerate(build_plate_grids(plates), 1), "current_plate": 2, "team_name": TEAM}
        grids = render_to_string("preparation/plates.html", context)
        page.set_content(
            f"<!doctype html><header>Tabs</header><main><h1>Shipment</h1>{grids}<p>Form</p></main>"
        )
        page.add_style_tag(content=stylesheet.read_text())
        assert page.locator("caption:visible").all_inner_texts() == [f"{TEAM} · Plate 2"]
        check_pages(page.pdf(path=tmp_path / f"{index}.pdf", prefer_css_page_size=True), plates)
    page.close()


def test_a_workbook_with_a_page_title_is_set_up_for_one_landscape_page():
    workbook = zipfile.ZipFile(io.BytesIO(write_xlsx({"Plate 1": (["Well"], [["A"]])}, page_title="R&G")))
    sheet = workbook.read("xl/worksheets/sheet1.xml").decode()
    assert 'fitToPage="1"' in sheet and 'orientation="landscape"' in sheet
    assert "&amp;LR\N{FULLWIDTH AMPERSAND}G · &amp;A" in sheet
