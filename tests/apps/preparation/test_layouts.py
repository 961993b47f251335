"""Plate layouts, shipments and label sheets in a running study."""

import io
from collections import Counter

import numpy as np
import pypdfium2
import pytest
import zxingcpp

from studyvault.apps.bundles.archive import build_archive
from studyvault.apps.preparation import feature
from studyvault.apps.preparation.actions import shipments
from studyvault.apps.preparation.changes import get_layout_guard_failures
from studyvault.apps.preparation.computations.barcodes import LABEL_STOCKS, render_label_sheets
from studyvault.apps.preparation.report.specimens import describe_specimen_flow
from studyvault.apps.preparation.selectors.precision import read_precision
from studyvault.apps.studies import analyses
from studyvault.apps.studies.actions import proposals
from studyvault.apps.studies.actions.changes.amendment import propose_manifest
from studyvault.apps.studies.actions.changes.stage import propose_stage
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Stage
from studyvault.apps.studies.selectors import results
from studyvault.display.text import render
from studyvault.errors import BadInput, Forbidden
from studyvault.tables import ReadOptions, read_table, write_csv
from studyvault.verify.verifier import verify_bundle
from tests.apps.preparation.helpers import (
    approve_layout,
    download_layout_file,
    propose_layout,
    read_release_rows,
)
from tests.support.csv_files import parse_csv_rows
from tests.support.refusals import raises_refusal
from tests.support.world import MAPPING, MODEL, write_manifest_csv


def list_codes(picks, kind):
    return [code for code, row in picks.items() if row["aliquot"] == kind]


def test_duplicates_and_pools_look_like_other_codes_and_never_count(world):
    picks = approve_layout(
        world, world.alpha, size=48, duplicates=20, pooled=2, reserved=["a1, B1"], volume=50
    )
    assert Counter(row["aliquot"] for row in picks.values()) == {"primary": 120, "duplicate": 20, "pool": 8}
    assert sorted(picks[code]["source_id"] for code in list_codes(picks, "primary")) == sorted(world.rows)
    assert {picks[code]["source_total_ul"] for code in list_codes(picks, "duplicate")} == {"100.0"}
    assert not {"A1", "B1"} & {row["well"] for row in picks.values()}
    with pytest.raises(Forbidden):
        download_layout_file(world, world.ada, world.alpha, "shipping-list.csv")

    world.advance_to(Stage.STEP1_OPEN)
    step1_rows, shipped = (
        read_release_rows(world, world.ada),
        parse_csv_rows(download_layout_file(world, world.ada, world.alpha, "shipping-list.csv")),
    )
    assert list(step1_rows) == sorted(picks) and all(row["age"] for row in step1_rows.values())
    assert [list(row.values()) for row in shipped] == [
        [c, r["plate"], r["well"], "50.0", ""] for c, r in picks.items()
    ]
    workbook = download_layout_file(world, world.ada, world.alpha, "plate-map.xlsx")
    pages = pypdfium2.PdfDocument(download_layout_file(world, world.ada, world.alpha, "plate-map.pdf"))
    assert f"{world.alpha.name} · Plate 4" in pages[len(pages) - 1].get_textpage().get_text_range()
    grid = read_table(workbook, options=ReadOptions(sheet="Plate 2"))
    assert [picks[grid.text("3")[1]][name] for name in ("plate", "well")] == ["2", "B3"]

    # Alpha's further tubes get absurd scores. Beta has none, and the same model.
    rows = [
        [c, *((s, m) if picks[c]["aliquot"] == "primary" else (-150, -75))]
        for c, s, m in world.build_predictions(world.ada)
    ]
    content = write_csv(["code", "score", "m"], rows)
    world.lock_predictions(world.ada, MODEL, content)
    world.advance_to(Stage.STEP2_OPEN)
    step2_rows = read_release_rows(world, world.ada)
    part = {picks[code]["source_id"]: step2_rows[code]["part"] for code in list_codes(picks, "primary")}
    for code in list_codes(picks, "duplicate"):
        side = {"training": "quality control", "validation": "validation"}[part[picks[code]["source_id"]]]
        assert step2_rows[code]["part"] == side
    assert {code for code, row in step2_rows.items() if row["outcome"] or row["group"]} <= set(
        list_codes(picks, "primary")
    )
    assert sum(bool(row["outcome"]) for row in step2_rows.values()) == 60

    world.lock_predictions(world.ada, MODEL, content)
    world.advance_to(Stage.STEP3)
    for run in analyses.list_main_results(world.study)[:2]:
        models = {(m.team, m.step): m for m in results.read_result(world.statistician, run).models}
        alpha_window, beta_window = (models[team, run.step].binary.windows[0] for team in ("Alpha", "Beta"))
        assert (alpha_window.auc, alpha_window.sensitivity, alpha_window.specificity) == (
            beta_window.auc,
            beta_window.sensitivity,
            beta_window.specificity,
        )
    world.unblind_user(world.ada)
    titles = [section.title for section in feature.list_report_sections(Viewer(world.ada, world.study.id))]
    assert titles == ["Assay precision in Steps 1 and 2"]
    assert len(read_release_rows(world, world.ada)) == 120
    assert not Viewer(world.ada, world.study.id).can_open(world.alpha.layout.drawing)
    verification = verify_bundle(
        io.BytesIO(b"".join(build_archive(world.statistician, world.study, outcomes=True)))
    )
    assert verification.sound, verification


def test_precision_is_that_of_the_pairs_and_excludes_a_withdrawn_subject(world):
    picks, rng = approve_layout(world, world.alpha, duplicates=30, pooled=3), np.random.default_rng(1)
    world.advance_to(Stage.STEP1_OPEN)
    values = {
        code: float(np.exp(m + rng.normal(0, 0.1))) for code, _, m in world.build_predictions(world.ada)
    }
    model = MODEL.model_copy(update={"markers": [], "formula": ""})
    world.lock_predictions(
        world.ada, model, write_csv(["code", "score", "CA-125"], [[c, v, v] for c, v in values.items()])
    )
    primary = {picks[code]["source_id"]: values[code] for code in list_codes(picks, "primary")}
    doubled = [[code, 1.0, 2 * primary[tube]] for code, tube in world.get_source_ids(world.beta).items()]
    world.lock_predictions(world.bea, model, write_csv(["code", "score", "ca125"], doubled))
    assert read_precision(Viewer(world.statistician, world.study.id)) == []
    world.advance_stage()

    (precision,) = read_precision(Viewer(world.coordinator, world.study.id))
    (marker,), (agreement,) = precision.markers, precision.agreements
    pairs = np.log(
        [[values[code], primary[picks[code]["source_id"]]] for code in list_codes(picks, "duplicate")]
    )
    within, between = np.mean(np.diff(pairs) ** 2) / 2, 2 * pairs.mean(axis=1).var(ddof=1)
    pools = np.array([values[code] for code in list_codes(picks, "pool")])
    assert marker.cv == pytest.approx(np.sqrt(np.expm1(within)), rel=1e-4)
    assert marker.icc == pytest.approx((between - within) / (between + within), rel=1e-4)
    assert (marker.pools, marker.pooled_cv) == (6, pytest.approx(pools.std(ddof=1) / pools.mean()))
    assert (agreement.specimens, agreement.bias) == (120, pytest.approx(0.5))
    assert "Assay precision in Step 1" in render(
        feature.list_report_sections(Viewer(world.statistician, world.study.id))
    )
    assert not list(feature.list_report_sections(Viewer(world.ada, world.study.id)))

    withdrawn_id = picks[list_codes(picks, "duplicate")[0]]["source_id"]
    draft = world.check_manifest(
        write_manifest_csv({tube: row for tube, row in world.rows.items() if tube != withdrawn_id}), MAPPING
    )
    world.approve_proposal(
        propose_manifest(
            **world.get_action_kwargs(world.coordinator), draft=draft, reason="Consent withdrawn"
        )
    )
    (precision,) = read_precision(Viewer(world.coordinator, world.study.id))
    assert (precision.markers[0].specimens, precision.agreements[0].specimens) == (29, 119)
    for user in (world.ada, world.coordinator):
        remaining_rows = parse_csv_rows(download_layout_file(world, user, world.alpha, "shipping-list.csv"))
        assert withdrawn_id not in {picks[row["code"]]["source_id"] for row in remaining_rows}


def test_a_layout_and_the_first_step_cannot_both_give_codes(world):
    proposal, staff = propose_layout(world, world.alpha), world.get_action_kwargs(world.coordinator)
    with raises_refusal("transition_blocked", failures=list(get_layout_guard_failures(world.study))):
        propose_stage(**staff)
    world.approve_proposal(proposal)
    with raises_refusal("team_has_codes", team="Alpha"):
        propose_layout(world, world.alpha)
    with raises_refusal("column_not_balanceable", column="group"):
        propose_layout(world, world.beta, balance_on=["group"])
    with raises_refusal("too_many_duplicates", specimen_count=120):
        propose_layout(world, world.beta, duplicates=121)
    with pytest.raises(ValueError, match="Z9"):
        propose_layout(world, world.beta, reserved=["Z9"])
    stage = propose_stage(**staff)
    with raises_refusal("stage_proposal_open"):
        propose_layout(world, world.beta)
    proposals.withdraw_proposal(**staff, proposal=stage)


def test_a_labs_record_feeds_the_flow_diagram(world):
    picks = approve_layout(world, world.alpha, size=50, duplicates=4)
    world.advance_to(Stage.STEP1_OPEN)
    cases = [
        code
        for code in list_codes(picks, "primary")
        if world.rows[picks[code]["source_id"]]["status"] == "malignant"
    ]
    ada = world.get_action_kwargs(world.ada)
    shipments.record_arrivals(
        **ada, missing=[cases[0].lower(), *list_codes(picks, "duplicate")], failed=cases[1:3]
    )
    shipments.upload_arrivals(**ada, content=f"Code;Status\n{cases[3]};Failed\n{cases[0]};\n".encode())
    with pytest.raises(BadInput) as caught:
        shipments.upload_arrivals(
            **ada, content=f"code,status\n{cases[4]},lost\n{cases[5][:-1]},arrived\n".encode()
        )
    unknown_status, mistyped_code = caught.value.problems
    assert (unknown_status.row, mistyped_code.row) == (2, 3)
    assert "lost" in unknown_status.message and cases[5][:-1] in mistyped_code.message
    with raises_refusal("no_layout"):
        shipments.record_arrivals(**world.get_action_kwargs(world.bea))
    (section,) = describe_specimen_flow(Viewer(world.coordinator, world.study.id))
    assert section.blocks[0].table.rows[-1][1] == "Alpha\n116 arrived\n1 missing\n3 failed"
    assert section.blocks[1].rows[0][3:] == ["116\n36 cases", "1\n1 case", "3\n3 cases", "0"]


@pytest.mark.parametrize("paper", LABEL_STOCKS)
def test_each_label_decodes_to_the_code_printed_on_it(paper):
    stock = LABEL_STOCKS[paper]
    (column_count, row_count), pixels_per_mm = stock["grid"], 200 / 25.4
    codes = [
        "007",
        "a/b #1:x_y.z 0123456789",
        *(f"AC-{number:08}" for number in range(column_count * row_count)),
    ]
    pages = list(pypdfium2.PdfDocument(render_label_sheets([(code, 12, "P24") for code in codes], paper)))
    images = [page.render(scale=200 / 72, grayscale=True).to_numpy() for page in pages]
    assert len(pages) == 2
    for index, code in enumerate(codes):
        page, position = divmod(index, column_count * row_count)
        x, y = np.array(stock["corner"]) + np.array(stock["pitch"]) * divmod(position, column_count)[::-1]
        right, bottom = np.array([x, y]) + stock["size"]
        label = images[page][
            round(y * pixels_per_mm) : round(bottom * pixels_per_mm),
            round(x * pixels_per_mm) : round(right * pixels_per_mm),
        ]
        assert [barcode.text for barcode in zxingcpp.read_barcodes(np.ascontiguousarray(label))] == [code]
        points_per_mm, top = 72 / 25.4, pages[page].get_height()
        box = x * points_per_mm, top - bottom * points_per_mm, right * points_per_mm, top - y * points_per_mm
        assert pages[page].get_textpage().get_text_bounded(*box).splitlines()[0] == code
