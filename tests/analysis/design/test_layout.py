from collections import Counter

import numpy as np
import pytest
from pytest import approx

from analysis import auc, run_order, well_names
from analysis.bias.balance import assess_level_balance, assess_order_balance
from analysis.design.random_stream import RandomStream
from analysis.design.rounding import round_dependently
from tests.support.design_trials import compute_subtraction_auc


def simulate_split(rng, cases=120, count=1080):
    """Cases are listed first, as manifests often have them. Half of each class is in training."""
    return np.arange(count) < cases, np.r_[rng.permutation(cases), rng.permutation(count - cases)] % 2 == 0


def test_every_aliquot_has_one_well():
    outcome, training = simulate_split(np.random.default_rng(0), 200, 1000)
    layout = run_order(outcome, training, reserved=["A1", "H12", "B1"], duplicates=50, pooled=2, rng=1)
    assert (layout.plates, layout.reserved) == (12, ("A1", "B1", "H12"))
    assert len({(well.plate, well.name) for well in layout.wells}) == len(layout.wells) == 1000 + 50 + 24
    assert not {well.name for well in layout.wells} & {"A1", "B1", "H12"}
    primary, duplicate, pooled = (
        [w for w in layout.wells if w.kind == k] for k in ("primary", "duplicate", "pooled")
    )
    assert sorted((well.specimen, well.plate) for well in primary) == list(enumerate(layout.plate))
    assert len({well.specimen for well in duplicate}) == 50
    assert all(well.plate != layout.plate[well.specimen] for well in duplicate)
    assert Counter(well.plate for well in pooled) == dict.fromkeys(range(1, 13), 2)
    assert len({well.name for well in pooled}) > 12


def test_each_part_is_balanced_on_outcome_and_matching_variables():
    outcome, training = simulate_split(np.random.default_rng(1), 240, 1200)
    age, site = np.arange(1200) % 4, np.array(["x", "y", None])[np.arange(1200) % 3]
    layout = run_order(outcome, training, match=[age, site], size=200, rng=2)
    assert layout.validation_balanced and layout.training_balanced and layout.reason is None
    for part in (training, ~training):
        assert np.bincount(layout.plate[part & outcome])[1:] == approx(20, abs=1)
        for level in range(4):
            assert np.ptp(np.bincount(layout.plate[part & (age == level)])[1:]) <= 1


@pytest.mark.parametrize(("cases", "balanced"), [(120, True), (118, False), (960, True), (962, False)])
def test_fewer_than_five_of_a_class_a_plate_is_left_to_chance(cases, balanced):
    outcome, training = simulate_split(np.random.default_rng(2), cases)
    layout = run_order(outcome, training, size=90, rng=3)
    assert layout.validation_balanced == layout.training_balanced == balanced
    for rows in (training, ~training, slice(None)):
        assert (np.ptp(np.bincount(layout.plate[rows], outcome[rows])[1:]) == 0) == balanced
    assert balanced or "fewer than 5 validation" in layout.reason


def test_a_small_training_part_is_left_to_chance_too():
    outcome = np.arange(400) < 100
    layout = run_order(outcome, np.arange(400) % 10 == 0, size=100, rng=1)
    assert (layout.validation_balanced, layout.training_balanced) == (True, False)
    assert np.ptp(np.bincount(run_order(outcome, None, size=100, rng=1).plate, outcome)[1:]) == 0


@pytest.mark.parametrize(("size", "naive"), [(90, 0.59), (18, 0.71), (80, 0.59), (150, 0.56)])
def test_layout_and_released_outcomes_predict_hidden_ones_at_chance(size, naive):
    rng, results = np.random.default_rng(size), []
    for _ in range(40):
        outcome, training = simulate_split(rng)
        layout = run_order(outcome, training, size=size, rng=rng)
        position = np.array([well.position for well in sorted(layout.wells, key=lambda well: well.specimen)])
        hidden = layout.plate[~training]
        results.append(
            [
                compute_subtraction_auc(np.arange(1080) % layout.plates, outcome, training),
                compute_subtraction_auc(layout.plate, outcome, training),
                *(
                    auc(outcome[~training], x)
                    for x in (np.bincount(hidden)[hidden], hidden, position[~training])
                ),
            ]
        )
    balanced_together, *layout_aucs = np.mean(results, axis=0)
    assert balanced_together == approx(naive, abs=0.02)
    assert layout_aucs == approx([0.5] * 4, abs=0.02)


def test_stratum_counts_on_a_plate_do_not_predict_outcomes():
    # Each stratum has 2 cases and 16 controls on 4 plates. Dealt class by class, a fifth specimen is a case.
    outcome, stratum, results = np.arange(216) % 18 < 2, np.arange(216) // 18, []
    for seed in range(150):
        layout = run_order(outcome, None, match=[stratum], size=54, rng=seed)
        cell = stratum * 5 + layout.plate
        results.append(outcome[np.bincount(cell)[cell] == 5].mean())
    assert layout.validation_balanced
    assert np.mean(results) == approx(1 / 9, abs=0.006)


def test_duplicates_do_not_follow_the_outcome():
    outcome = np.arange(100) < 20
    layouts = (run_order(outcome, None, size=60, duplicates=20, rng=seed) for seed in range(100))
    duplicated = [well.specimen for layout in layouts for well in layout.wells if well.kind == "duplicate"]
    assert outcome[duplicated].mean() == approx(0.2, abs=0.025)


@pytest.mark.parametrize("size", [24, 96])
def test_the_bias_scan_finds_nothing_beyond_chance(size):
    rng, p = np.random.default_rng(size), []
    for _ in range(40):
        outcome, training = simulate_split(rng, 60, 240)
        wells = run_order(outcome, training, size=size, rng=rng).wells
        in_order = outcome[[well.specimen for well in wells]]
        p.append(assess_order_balance(in_order, np.arange(240), rng=rng).log10_p)
        p.append(assess_level_balance(in_order, [well.plate for well in wells], rng=rng).log10_p)
    assert np.mean(10 ** np.array(p) < 0.05) < 0.11


def test_rounding_keeps_each_chance_and_every_total():
    rng = np.random.default_rng(3)
    left, right, probability = rng.integers(4, size=16), rng.integers(3, size=16), np.r_[0, 1, rng.random(14)]
    chosen = np.array(
        [round_dependently(left, right, probability, RandomStream(seed)) for seed in range(2000)]
    )
    assert chosen.mean(axis=0) == approx(probability, abs=0.035)
    for labels in (left, right):
        assert np.abs((chosen - probability) @ np.eye(4)[labels]).max() < 1


def test_the_seed_repeats_the_layout():
    outcome, training = simulate_split(np.random.default_rng(4), 60, 240)
    first = run_order(outcome, training, duplicates=5)
    assert run_order(outcome, training, duplicates=5, rng=first.seed).wells == first.wells
    assert run_order(outcome, training, duplicates=5).wells != first.wells


def test_well_names():
    assert (well_names(96)[:2], well_names(96)[8], well_names(384)[-1]) == (("A1", "B1"), "A2", "P24")
    assert (well_names(3), well_names(1536, rows=32)[-1]) == (("1", "2", "3"), "AF48")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reserved": ["I1"]}, "no well I1"),
        ({"size": 2, "reserved": ["1"], "pooled": 1}, "no room"),
        ({"duplicates": 3}, "duplicates must"),
        ({"size": 10, "rows": 3}, "equal length"),
        ({"match": [[1]]}, "one value for each"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        run_order([1, 0], None, **options)
