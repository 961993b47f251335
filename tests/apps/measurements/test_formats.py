"""Instruments' and statistics packages' files, uploaded through the pages."""

from pathlib import Path

from django.core.files.uploadedfile import SimpleUploadedFile

from tests.support.html_forms import find_form, open_form

SPSS_FILE = Path(__file__).parents[2] / "tables" / "formats" / "simulated.sav"


def submit_and_run_jobs(world, form, **changes):
    url = form.submit(**changes).url
    world.run_jobs()
    return form.client.get(url)


def test_an_xponent_upload_asks_for_its_quantity(world):
    wells = "".join(
        f'"{index}(1,A1)",{tube},{row["m"]},200\n' for index, (tube, row) in enumerate(world.rows.items())
    )
    blocks = (
        f"DataType:,{name}\nLocation,Sample,IL6,Total Events\n{wells}\n" for name in ("Median", "Net MFI")
    )
    file = SimpleUploadedFile("plate.csv", ("Program,xPONENT\n" + "".join(blocks)).encode())
    form = open_form(world.coordinator, world.study, "measurements/upload/", "Upload and check")
    page = submit_and_run_jobs(world, form, file=file, title="Serum")
    assert "“Median” and “Net MFI”" in page.text
    page = submit_and_run_jobs(world, find_form(page, "Check again"), **{"read-sheet": "Net MFI"})
    assert "120 rows of 1 feature" in page.text


def test_a_manifest_from_spss_names_its_cases_by_label(world):
    form = open_form(world.coordinator, world.study, "manifest/", "Upload")
    page = submit_and_run_jobs(world, form, file=SimpleUploadedFile("a.sav", SPSS_FILE.read_bytes()))
    mapping = {"source_id": "id", "subject": "", "outcome": "group", "case": "Cancer", "control": ""}
    mapping |= {"use_4": "", "release_4": "never"}  # The page suggests “group” as a covariate.
    page = submit_and_run_jobs(world, find_form(page, "Check the manifest"), **mapping)
    assert "passed its check" in page.text and "2 declared missing values" in page.text
