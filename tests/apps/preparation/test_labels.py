"""Labels that tubes already carry."""

import numpy as np
import pytest

from studyvault.apps.preparation.computations.labels import check_labels
from studyvault.apps.studies.models import Stage
from studyvault.errors import BadInput
from studyvault.protocol.codes import CodeMatcher, build_code_key
from studyvault.records.manifest import Manifest
from studyvault.records.release import CodeKey
from studyvault.tables import write_csv
from tests.apps.preparation.helpers import approve_layout, propose_layout, read_release_rows
from tests.support.refusals import raises_refusal
from tests.support.world import MODEL

SPECIMEN_COUNT, CASE_COUNT = 300, 60


def write_label_file(pairs):
    return write_csv(["source_id", "label"], pairs)


def find_leaks(labels, duplicated=()):
    """The first specimens are the cases."""
    names, outcomes = (
        [f"s{n}" for n in range(SPECIMEN_COUNT)],
        ["case"] * CASE_COUNT + ["control"] * (SPECIMEN_COUNT - CASE_COUNT),
    )
    manifest = Manifest(specimens=names, subjects=names, outcomes=outcomes, labels=outcomes, columns=[])
    key = CodeKey(codes=labels, specimens=names, duplicates={f"d{n}": names[n] for n in duplicated})
    return check_labels(key, manifest).leaks


def test_informative_labels_are_flagged_and_random_ones_seldom_are():
    rng = np.random.default_rng(3)
    shuffled, case = rng.permutation(SPECIMEN_COUNT), np.arange(SPECIMEN_COUNT) < CASE_COUNT
    every_seventh = np.r_[
        np.arange(0, 280, 7), rng.permutation(np.setdiff1d(np.arange(SPECIMEN_COUNT), np.arange(0, 280, 7)))
    ]
    informative_labels = {
        "cases a little earlier": [
            f"T{n}" for n in (rng.normal(size=SPECIMEN_COUNT) - case).argsort().argsort()
        ],
        "cases in the middle": [f"T{n * 3:03}" for n in (np.arange(SPECIMEN_COUNT) + 120) % SPECIMEN_COUNT],
        "a case in every seventh": [f"T{n}" for n in every_seventh],
        "a suffix on a few cases": [f"T{n}{'x' * (row < 12)}" for row, n in enumerate(shuffled)],
    }
    assert [name for name, labels in informative_labels.items() if not find_leaks(labels)] == []
    assert "with a duplicate" in find_leaks([f"T{n}" for n in shuffled], range(15))[0].message
    assert (
        sum(bool(find_leaks([f"T{n:04}" for n in rng.permutation(SPECIMEN_COUNT)])) for _ in range(30)) <= 1
    )


def test_imported_labels_are_the_teams_codes(world):
    tubes = [*world.rows, *list(world.rows)[:5], *["Pooled control"] * 4]
    labels = [f"{number:06}" for number in np.random.default_rng(5).choice(90_000, len(tubes), replace=False)]
    picks = approve_layout(world, world.alpha, write_label_file(zip(tubes, labels, strict=True)))
    assert {code: row["source_id"].lower() for code, row in picks.items()} == dict(
        zip(labels, map(str.lower, tubes), strict=True)
    )
    with pytest.raises(BadInput) as caught:
        propose_layout(world, world.beta, write_label_file(zip(tubes, labels, strict=True)))
    assert [(problem.row, problem.column) for problem in caught.value.problems] == [
        (row + 2, "label") for row in range(len(tubes))
    ]
    world.advance_to(Stage.STEP1_OPEN)
    assert sorted(read_release_rows(world, world.ada)) == sorted(labels)

    # A spreadsheet has dropped the leading zeros.
    rows = [[code.lstrip("0"), *rest] for code, *rest in world.build_predictions(world.ada)]
    assert world.check_predictions(world.ada, MODEL, write_csv(["code", "score", "m"], rows)).passed
    rows[-1][0] += "7"
    with pytest.raises(BadInput) as caught:
        world.check_predictions(
            world.ada, MODEL, write_csv(["code", "score", "m"], rows + world.build_predictions(world.bea)[:1])
        )
    messages = {problem.row: problem.message for problem in caught.value.problems}
    assert "nearest of yours is 0" in messages[len(rows) + 1] and "another team" in messages[len(rows) + 2]


def test_labels_in_the_order_of_the_outcome_need_a_signed_reason(world):
    ordered = sorted(world.rows, key=lambda tube: world.rows[tube]["status"])
    with raises_refusal("leak_detected"):
        approve_layout(
            world, world.alpha, write_label_file((tube, f"L{n}") for n, tube in enumerate(ordered))
        )
    assert not world.study.teams.exclude(key=None)


def test_a_bad_label_file_reports_every_problem(world):
    pairs = [(tube, f"L{n}") for n, tube in enumerate(world.rows)][1:]
    pairs += [("SRC-0001", "l-1"), ("SRC-0002", "x SRC-0002"), ("SRC-0003", "=1+1"), ("SRC-9999", "M1")]
    with pytest.raises(BadInput) as caught:
        propose_layout(world, world.alpha, write_label_file(pairs))
    expected = [
        (121, "label", "row 2"),
        (122, "label", "source ID"),
        (123, "label", "24"),
        (124, "source_id", "SRC-9999"),
        (None, None, "SRC-0000"),
    ]
    for problem, (row, column, value) in zip(caught.value.problems, expected, strict=True):
        assert (problem.row, problem.column) == (row, column) and value in problem.message


def test_a_code_is_never_mistaken_for_another():
    own_codes, (other_code,) = (
        build_code_key(bytes(32), "AA", "abc").codes,
        build_code_key(bytes(32), "AC", "a").codes,
    )
    issued = CodeMatcher(own_codes)
    assert issued.find_code(f" {own_codes[0].lower().replace('-', ' ')}") == own_codes[0]
    assert issued.find_code(own_codes[0][:-1]) is issued.find_code("") is issued.find_code(other_code) is None
    assert CodeMatcher(["0", "10"]).find_code("") is None
