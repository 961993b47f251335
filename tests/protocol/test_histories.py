"""Serial draws in manifests, releases, formulas, samples and the summary's rules."""

from collections import Counter
from datetime import date

import numpy as np
import pytest

from studyvault.apps.preparation.computations.cohort import CohortTable, build_manifest_mapping
from studyvault.apps.preparation.documents.samples import SampleDesign
from studyvault.errors import BadInput
from studyvault.evaluation.binary.serial import is_proved_causal
from studyvault.evaluation.cohort import Cohort
from studyvault.evaluation.disclosure import is_revealing
from studyvault.evaluation.entrant import Entrant
from studyvault.protocol.codes import add_quality_controls, build_code_key
from studyvault.protocol.formula import Formula
from studyvault.protocol.leaks import check_release
from studyvault.protocol.manifest import read_manifest
from studyvault.protocol.sheets import build_step_sheet
from studyvault.records.model import Predictions
from studyvault.records.plan import Plan
from studyvault.records.release import Split
from studyvault.tables import read_table, write_csv
from tests.support.serial import SERIAL_MAPPING, simulate_serial_rows
from tests.support.world import write_manifest_csv

SECRET = bytes(32)


def build_manifest(rows):
    return read_manifest(read_table(write_manifest_csv(rows)), SERIAL_MAPPING, SECRET)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"clock": None}, "a date or a number"),
        ({"clock": 7}, "no order"),
        ({"status": "healthy"}, "another outcome"),
    ],
)
def test_an_ambiguous_history_is_refused(changes, message):
    rows = simulate_serial_rows(6)
    rows["SRC-0000"]["clock"] = 7
    rows["SRC-0001"] |= changes
    with pytest.raises(BadInput, match=message):
        build_manifest(rows)


def test_a_release_has_order_and_spacing_and_pairs_no_quality_control():
    rows = simulate_serial_rows(6)
    manifest, identities = build_manifest(rows)
    key = add_quality_controls(
        SECRET, "AA", build_code_key(SECRET, "AA", manifest.specimens), manifest.specimens[:2], 2
    )
    sheet = build_step_sheet(manifest, key, 1, (), Split(specimens=[], subjects=[]))
    released = dict(zip(sheet.codes, zip(*sheet.columns.values(), strict=True), strict=True))
    assert {released[code] for code in key.duplicates | key.pools} == {(None, None, None)}
    assert len(set(sheet.histories.series)) == 6 + 4
    for code, specimen in zip(key.codes, key.specimens, strict=True):
        row = rows[identities.source_ids[specimen]]
        times = [other["clock"] for other in rows.values() if other["person"] == row["person"]]
        assert released[code][1:] == (times.index(row["clock"]) + 1, row["clock"] - times[0])


def test_a_corrected_order_voids_the_proof():
    manifest, _ = build_manifest(rows := simulate_serial_rows(6))
    key = build_code_key(SECRET, "AA", manifest.specimens)
    sheet = build_step_sheet(manifest, key, 1, (), Split(specimens=[], subjects=[]))
    entrant = Entrant(
        "a",
        "A",
        1,
        True,
        True,
        Predictions.model_construct(reproduced=True, histories=sheet.histories),
        key.specimens,
    )
    rows["SRC-0000"]["clock"] += 10_000
    for version, expected in ((manifest, True), (build_manifest(rows)[0], False)):
        assert is_proved_causal(Cohort(version, Plan(), np.ones(len(rows), bool)), entrant) is expected


def test_previous_skips_a_missing_value():
    values = {"x": np.array([8, 1, np.nan, 5])}
    outputs = Formula("score = x - previous(x, 0)").evaluate(values, 4, np.array([2, -1, 1, -1]))
    np.testing.assert_equal(outputs["score"], [7, 1, np.nan, 5])


def test_the_summary_counts_subjects_where_teams_know_the_series():
    series, parts = np.repeat(np.arange(60), 4), [np.ones(240, bool)]
    for values in ((series < 3) * 1.0, np.where(series < 3, np.arange(1.0, 241), 0)):
        assert not is_revealing(values, [], parts)
        assert is_revealing(values, [], parts, series)
    assert not is_revealing((np.arange(240) % 24 == 0) * 1.0, [], parts, series)


@pytest.mark.parametrize("individual", [False, True])
def test_sampled_histories_have_equal_lengths_and_pass_the_leak_check(individual):
    rng, rows = np.random.default_rng(4), []
    for subject in range(200):
        days = 730_000 + np.cumsum(rng.integers(340, 390, rng.integers(1, 5) if subject < 40 else 8))
        diagnosis = date.fromordinal(days[-1] + 100).isoformat() if subject < 40 else None
        rows += [
            [f"T{subject}-{day}", f"P{subject}", date.fromordinal(day).isoformat(), diagnosis] for day in days
        ]
    names = {"specimen": "tube", "subject": "person", "drawn": "drawn", "diagnosed": "diagnosed"}
    design = SampleDesign(
        **names, groups=[{"name": "general", "ratio": 2}], individual=individual, earlier_draws=2
    )
    cohort = CohortTable(read_table(write_csv(list(names.values()), rows)), design)
    table = read_table(cohort.write_manifest(cohort.draw_sample(1)))
    manifest, _ = read_manifest(table, build_manifest_mapping(design), SECRET)

    lengths = Counter(zip(manifest.subjects, manifest.outcomes, strict=True))
    frequencies = Counter((outcome, length) for (_, outcome), length in lengths.items())
    assert {length for _, length in frequencies} == {1, 2, 3}
    assert all(frequencies["control", length] == 2 * frequencies["case", length] for length in (1, 2, 3))
    for drawn, diagnosed, days in zip(
        *map(table.text, ("drawn", "diagnosed", "days_to_diagnosis")), strict=True
    ):
        assert days == (diagnosed and str((date.fromisoformat(diagnosed) - date.fromisoformat(drawn)).days))
    assert not check_release(manifest, Plan(), [manifest.find_column_by_role("draw_time")], None).leaks
