import io
import subprocess
import zipfile

import docx
from python_calamine import CalamineWorkbook

from studyvault.apps.reports.actions import request_report
from studyvault.apps.reports.presenters import methods
from studyvault.apps.reports.presenters.report import compose_report
from studyvault.apps.reports.selectors import FORMATS, read_report_file
from studyvault.apps.studies.actions.changes.amendment import propose_manifest
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import PlanVersion, Stage
from studyvault.display import Table, text
from tests.support.refusals import raises_refusal
from tests.support.studies import read_main_result
from tests.support.world import MAPPING, write_manifest_csv

MARKUP_TEAM_NAME = "=1+1 <b>#x</b> $y$ *z*"


def compose_tables(world, user):
    _, sections = compose_report(Viewer(user, world.study.id))
    tables = {}
    for block in (block for section in sections for block in section.blocks):
        if isinstance(table := getattr(block, "table", block), Table):
            tables.setdefault(table.caption, table.rows)
    return tables, text.render(sections)


def test_every_format_has_the_figures_and_keeps_users_text(world):
    team = world.add_team(MARKUP_TEAM_NAME, "Odd")
    world.advance_to(Stage.STEP1_CLOSED, step2=False)
    auc = f"{read_main_result(world, 1).model(team.locks.get().id).binary.primary.auc.value:.3f}"
    report = request_report(**world.get_action_kwargs(world.statistician))
    world.run_jobs()
    report.refresh_from_db()
    files = {name: read_report_file(world.statistician, report, name).content for name in FORMATS}

    pdf = subprocess.run(
        ["pdftotext", "-raw", "-", "-"], input=files["report.pdf"], capture_output=True, check=True
    )
    document = docx.Document(io.BytesIO(files["report.docx"]))
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(files["tables.xlsx"]))
    texts = [
        " ".join(pdf.stdout.decode().split()),
        " ".join(cell.text for table in document.tables for row in table.rows for cell in row.cells),
        " ".join(
            str(workbook.get_sheet_by_name(name, load_merged_cells=False).to_python())
            for name in workbook.sheet_names
        ),
        files["report.html"].decode().replace("&lt;b&gt;#x&lt;/b&gt;", "<b>#x</b>"),
    ]
    assert all(auc in content and MARKUP_TEAM_NAME in content and "SRC-" not in content for content in texts)
    assert b"<b>#x" not in files["report.html"]
    assert b"<f>" not in b"".join(
        map((sheets := zipfile.ZipFile(io.BytesIO(files["tables.xlsx"]))).read, sheets.namelist())
    )
    figures = zipfile.ZipFile(io.BytesIO(files["figures.zip"]))
    assert figures.read("figure-2.png").startswith(b"\x89PNG") and b"Sensitivity" in figures.read(
        "figure-2.svg"
    )
    assert len(document.inline_shapes) == len(figures.namelist()) // 2
    with raises_refusal("report_not_owned"):
        read_report_file(world.coordinator, report, "report.pdf")


def test_the_full_report_has_the_population_models_and_departures(world):
    world.skip_to(Stage.STEP1_OPEN).lock_default_model(world.ada)
    world.advance_stage(absent={world.beta.id: "The freezer failed"})
    read_main_result(world, 1)
    withdrawn_id = next(tube for tube, row in world.rows.items() if row["group"] == "general")
    rows = {tube: row for tube, row in world.rows.items() if tube != withdrawn_id}
    draft = world.check_manifest(write_manifest_csv(rows), MAPPING)
    world.approve_proposal(
        propose_manifest(
            **world.get_action_kwargs(world.coordinator), draft=draft, reason="Consent withdrawn"
        )
    )
    world.advance_to(Stage.STEP3).unblind_user(world.bea)

    tables, report_text = compose_tables(world, world.statistician)
    assert [row[1] for row in tables["Flow of specimens"]][:2] == [
        "120 specimens in the signed manifest\n1 later withdrawn",
        "119 specimens in the study\n40 cases, 79 controls",
    ]
    smokers = [
        sum(row["smoker"] == "yes" for row in rows.values() if row["status"] == status)
        for status in ("malignant", "healthy")
    ]
    assert [
        int(cell.split()[0]) for cell in next(row for row in tables["The population"] if row[1] == "yes")[2:]
    ] == smokers
    assert [row[0] for row in tables["The cases"]] == ["days"]
    assert tables["Markers by panel and step"] == [["m", "Step 1 and Step 2", "Step 2"]]
    assert [row[2] for row in tables["What happened, and why"]] == [
        "Beta was absent. Reason: The freezer failed",
        "Signed at “Step 1 closed”. Coordinator had seen outcomes but no result. "
        "Statistician had seen outcomes and results. Reason: Consent withdrawn",
    ]
    assert report_text.index("Planned results. Step 2") < report_text.index(
        "Exploratory and superseded results. Step 1"
    )
    assert len(tables["What the record supplies"]) == 34

    investigator_tables, _ = compose_tables(world, world.bea)
    assert investigator_tables["What happened, and why"] == tables["What happened, and why"]
    assert "CA125" in {row[0] for row in tables["The population"]} - {
        row[0] for row in investigator_tables["The population"]
    }


def test_a_report_holds_only_what_its_reader_may_see(world):
    assert "The population" not in compose_tables(world, world.statistician)[0]
    world.advance_to(Stage.STEP2_CLOSED)
    assert "Planned results." not in compose_tables(world, world.coordinator)[1].replace(
        "See Planned results.", ""
    )
    world.advance_to(Stage.STEP3)
    tables, report_text = compose_tables(world, world.ada)
    assert not {"Flow of specimens", "The population", "The locked models"} & tables.keys()
    assert "summary" in report_text.lower()


def test_the_methods_text_gives_the_steps_error_rates_and_names_settings_that_were_never_signed(world):
    viewer = Viewer(world.statistician, world.skip_to(Stage.STEP1_OPEN).study.id)
    methods_section, appendix = methods.describe_plan(viewer)
    assert "Step 1 had 50% of the planned error rate" in methods_section.model_dump_json()
    assert appendix.blocks[0].note == ""
    content = dict(world.study.plan.content)
    del content["step1_alpha_share"]
    note = methods._describe_unsigned_settings(PlanVersion(content=content))
    assert note.endswith("defaults: Share of the error rate for Step 1.")
