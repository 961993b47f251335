"""In a serial study, nothing that a blind investigator gets depends on outcomes or on the clock's origin."""

from collections import Counter
from unittest import mock

import pytest

from studyvault.apps.studies import gate
from studyvault.apps.studies.models import Stage
from studyvault.records.release import LeakCheck
from tests.blinding.apps import core
from tests.blinding.comparison import find_differences, get_masks
from tests.blinding.crawler import crawl_site
from tests.blinding.scenario import Scenario, TwinWorld, run_scenario
from tests.support.serial import SERIAL_MAPPING, simulate_serial_rows

SCENARIO = Scenario("serial", simulate_serial_rows, SERIAL_MAPPING, ("status", "days", "CA125"))
ROUTES = "study:(team|file)$"


def build_manifest_rows(world, unchanged_ids=()):
    """In the second run, the cases are the subjects with two draws, and the clock has another origin."""
    rows = simulate_serial_rows()
    lengths = Counter(row["person"] for row in rows.values())
    unchanged = {
        row["person"] for index, (key, row) in enumerate(rows.items()) if not index or key in unchanged_ids
    }
    for row in rows.values() if world.is_second else ():
        row["clock"] -= 1000.1
        if row["person"] not in unchanged:
            is_case = lengths[row["person"]] == 2
            row |= {"status": "malignant" if is_case else "healthy", "days": 50 if is_case else None}
    return rows


@pytest.mark.long
def test_twin_serial_studies_look_the_same_to_a_blind_investigator(db):
    recordings, crawls, leak_tests = {}, {}, []
    locking = [core.create_drafts, core.lock_blind_predictions]
    # The other steps change single specimens' outcomes, which a serial manifest refuses.
    steps = {
        "STEPS": {
            Stage.STEP1_OPEN: [core.register_models, *locking],
            Stage.STEP1_CLOSED: [core.align_training_outcomes],
            Stage.STEP2_OPEN: locking,
        },
        "LAST": {},
    }
    with (
        mock.patch.object(TwinWorld, "build_manifest_rows", build_manifest_rows),
        mock.patch.multiple(core, **steps),
    ):
        for is_second in (False, True):
            worlds = run_scenario(SCENARIO, is_second=is_second, recordings=recordings, core_only=True)
            for world in worlds:
                if world.study.stage in (Stage.STEP1_OPEN, Stage.STEP2_OPEN):
                    assert "series" in world.read_release(world.ada).columns
                    crawl = crawl_site(world, "investigator", route_pattern=ROUTES)
                    crawls.setdefault(world.study.stage, []).append((crawl, get_masks(world)))
                if world.study.stage == Stage.STEP2_OPEN:
                    break
            file_id = world.study.proposals.filter(kind="stage").first().files["leak_check"]
            leak_tests.append(
                {
                    leak.test
                    for leak in gate.load_document(LeakCheck, world.coordinator, file_id, "test").leaks
                }
            )
            worlds.close()
    assert not leak_tests[0]
    assert "history" in leak_tests[1]
    for pair in crawls.values():
        assert not find_differences(*pair)
