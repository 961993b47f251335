"""A layout is balanced on hidden outcomes. These tests show that it reveals none, and introduces no bias."""

import numpy as np
import pytest
from scipy.stats import mannwhitneyu

from studyvault import entropy
from studyvault.apps.preparation.computations import layouts
from studyvault.apps.preparation.computations.layouts import draw_layout
from studyvault.apps.preparation.documents.layouts import LayoutRequest, LayoutSettings
from studyvault.apps.studies.models import Stage
from studyvault.demo.simulation import MAPPING, simulate_collection
from studyvault.protocol.manifest import read_manifest
from studyvault.protocol.sheets import build_step_sheet
from studyvault.protocol.split import draw_split
from studyvault.records.plan import Plan
from studyvault.scans.samples import Samples
from studyvault.scans.scanning import run_scan
from studyvault.tables import read_table
from tests.apps.preparation.helpers import (
    approve_layout,
    download_layout_file,
    read_release_rows,
)
from tests.support.csv_files import parse_csv_rows
from tests.support.world import World, simulate_specimens


@pytest.fixture(autouse=True)
def _seed_entropy(monkeypatch):
    monkeypatch.setattr(entropy, "random_bytes", np.random.default_rng(9).bytes)


@pytest.fixture(scope="module")
def manifest():
    return read_manifest(read_table(simulate_collection().manifest), MAPPING, bytes(32))[0]


def compute_auc(case, score):
    return mannwhitneyu(score[case], score[~case]).statistic / case.sum() / (~case).sum()


def build_guesses(plate, parts, known):
    """Return the predictors that a team can compute for each tube: from its plate, and from its run position."""
    hidden, plate = parts == "validation", plate - 1
    share = (known == "case").sum() / (parts == "training").sum()
    remaining_cases = share * np.bincount(plate, parts != "quality control") - np.bincount(
        plate, known == "case"
    )
    return [
        (remaining_cases / np.bincount(plate, hidden))[plate],
        1 / np.bincount(plate, hidden)[plate],
        np.arange(len(plate)),
    ]


def compute_mean_aucs(manifest, size, trial_count):
    request = LayoutRequest(
        settings=LayoutSettings(size=size, duplicates=50, pooled=1, balance_on=["age"]), labels=None
    )
    outcome, aucs = dict(zip(manifest.specimens, manifest.outcomes, strict=True)), []
    for number in range(trial_count):
        split = draw_split(manifest, Plan(), bytes([number]))
        key, plates, randomisation = draw_layout(request, manifest, split, bytes(32), "AA")
        sheet = build_step_sheet(manifest, key, 2, (), split)
        order = np.searchsorted(sheet.codes, plates.codes)
        parts, known = (np.array(sheet.columns[name])[order] for name in ("part", "outcome"))
        primary = dict(zip(key.codes, key.specimens, strict=True))
        truth = np.array([outcome.get(primary.get(code), "") for code in plates.codes])
        scored = (parts == "validation") & (truth != "")
        aucs.append(
            [
                compute_auc(truth[scored] == "case", guess[scored])
                for guess in build_guesses(np.array(plates.plates), parts, known)
            ]
        )
    return np.mean(aucs, axis=0), randomisation.validation_balanced


@pytest.mark.parametrize(("size", "balanced"), [(18, False), (120, True)])
def test_the_plate_map_and_the_step_2_release_predict_hidden_outcomes_at_chance(manifest, size, balanced):
    """One layout's AUC has an SD of at most 0.04, so this limit is four standard errors."""
    assert compute_mean_aucs(manifest, size, 25) == (pytest.approx([0.5] * 3, abs=0.03), balanced)


def test_the_same_guess_beats_chance_when_both_parts_are_balanced_together(manifest, monkeypatch):
    run_order = layouts.run_order
    monkeypatch.setattr(
        layouts, "run_order", lambda outcome, training, **options: run_order(outcome, None, **options)
    )
    assert compute_mean_aucs(manifest, 60, 10)[0][0] > 0.57


def test_in_a_study_each_part_is_balanced_by_itself_so_that_subtracting_leaves_nothing(db):
    world = World.build(simulate_specimens(cases=96, controls=192))
    picks = approve_layout(world, world.alpha, size=48, duplicates=0, pooled=0)
    world.advance_to(Stage.STEP2_OPEN)
    sheet, shipped = (
        read_release_rows(world, world.ada),
        parse_csv_rows(download_layout_file(world, world.ada, world.alpha, "shipping-list.csv")),
    )
    hidden = [row for row in shipped if sheet[row["code"]]["part"] == "validation"]
    case = np.array([world.rows[picks[row["code"]]["source_id"]]["status"] == "malignant" for row in hidden])
    plate = np.array([int(row["plate"]) - 1 for row in hidden])
    assert np.abs(np.bincount(plate, case) - case.mean() * np.bincount(plate)).max() < 1


def test_the_bias_scan_finds_nothing_in_the_demos_layouts(manifest):
    split, case = draw_split(manifest, Plan(), b"seed"), [outcome == "case" for outcome in manifest.outcomes]
    assert (sum(case), len(case)) == (118, 118 + 951)

    def has_serious_finding(positions):
        batch, order = [str(plate) for plate, _ in positions], [position for _, position in positions]
        return run_scan(Samples(manifest.specimens, case, batch=batch, run_order=order)).serious

    for size in (96, 384, 384):
        request = LayoutRequest(
            settings=LayoutSettings(size=size, duplicates=53, pooled=2, balance_on=["age"]), labels=None
        )
        key, plates, _ = draw_layout(request, manifest, split, bytes(32), "AA")
        position = {code: (plate, index) for index, (code, plate, _) in enumerate(plates.tubes)}
        code_by_specimen = dict(zip(key.specimens, key.codes, strict=True))
        assert not has_serious_finding(
            [position[code_by_specimen[specimen]] for specimen in manifest.specimens]
        )
    assert has_serious_finding(
        [(index // 96, index) for index in np.argsort(np.argsort(case, kind="stable")).tolist()]
    )
