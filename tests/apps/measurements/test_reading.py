"""How an upload's reading is asked about, corrected and shown, through the pages."""

import re

from django.core.files.uploadedfile import SimpleUploadedFile

from studyvault.tables import write_csv
from tests.support.html_forms import find_form, open_form
from tests.support.measurements import get_upload_check, upload_measurements


def submit_and_check(world, form, **changes):
    url = form.submit(**changes).url
    world.run_jobs()
    page = form.client.get(url)
    assert not re.search(r"\s--[a-z]", page.text)
    return page


def test_a_measurement_upload_asks_and_then_shows_its_reading(world):
    rows = [
        [index + 1, tube, index % 3, f"{8 + index // 60}:{index % 60:02}", -999 if index < 2 else row["m"]]
        for index, (tube, row) in enumerate(world.rows.items())
    ]
    content = write_csv(
        ["", "tube", "plate", "at", "m"], [*rows, *([121 + n, "QC", 0, "12:00", 1] for n in (0, 1))]
    )
    form = open_form(world.coordinator, world.study, "measurements/upload/", "Upload and check")
    page = submit_and_check(world, form, file=SimpleUploadedFile("a.csv", content), title="Serum")
    plate_question, code_question = page.context["check"].problems
    labels = {field.label for name in ("settings_form", "options_form") for field in page.context[name]}
    named_labels = set(re.findall("the option “(.+?)”", plate_question.message + code_question.message))
    assert {"Batch column", "Missing-value codes"} <= named_labels <= labels

    answers = {"batch_column": "plate", "run_order_column": "at", "read-missing_values": "-999"}
    page = submit_and_check(world, find_form(page, "Check again"), **answers)
    (reading,) = page.context["check"].readings
    assert [(group.role, *group.names) for group in reading.columns] == [
        ("bookkeeping", "Column A"),
        ("id", "tube"),
        ("batch", "plate"),
        ("run_order", "at"),
        ("feature", "m"),
    ]
    assert (
        "120 rows of 1 feature" in page.text
        and "a row index" in page.text
        and "in 2 of the cells" in page.text
    )

    sheet = write_csv(["tube", "plate"], [[tube, 1] for tube in world.rows])
    upload = upload_measurements(
        world, write_csv(["tube", "m"], [[row[1], 1.5] for row in rows]), sheet=sheet
    )
    assert "Nothing uses the samples sheet" in get_upload_check(world, upload).problems[0].message


def test_a_manifest_can_leave_out_rows_without_an_outcome(world):
    outcomes = ["malignant", "healthy"] * 10 + ["", "-9"]
    content = write_csv(["tube", "y"], [[f"T{index}", outcome] for index, outcome in enumerate(outcomes)])
    form = open_form(world.coordinator, world.study, "manifest/", "Upload")
    page = submit_and_check(world, form, file=SimpleUploadedFile("a.csv", content))
    mapping = {"source_id": "tube", "subject": "", "outcome": "y", "case": "malignant", "control": ""}
    page = submit_and_check(world, find_form(page, "Check the manifest"), **mapping)
    assert "the option “Leave out rows without an outcome”" in page.text
    answers = {"reread": "1", "read-missing_values": "-9", "read-drop_missing_outcome": "on"}
    page = submit_and_check(world, find_form(page, "Read again"), **answers)
    assert "passed its check" in page.text and "no outcome: 2 of 22" in page.text
