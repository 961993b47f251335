"""Codes, their order and the split predict hidden outcomes no better than chance.

The manifest is the worst one: sorted by outcome, with source IDs that count up. Each predictor is judged over many
studies, since one study's AUC can be anywhere. Stouffer's sum finds a predictor that always points the same way,
and the sum of squares one that points either way.
"""

import hashlib

import numpy as np
import pytest
from scipy.stats import chi2, mannwhitneyu

from studyvault.protocol import codes, sheets
from studyvault.protocol.manifest import build_outline, read_manifest
from studyvault.protocol.split import draw_split
from studyvault.records.drafts import Mapping
from studyvault.records.plan import build_default_plan
from studyvault.tables import read_table, write_csv

STUDY_COUNT, CASE_COUNT, CONTROL_COUNT = 100, 40, 80
MAPPING = Mapping(source_id="tube", outcome="status", case=["ill"])
TABLE = read_table(
    write_csv(
        ["tube", "status"],
        [[f"T{n:03}", "ill" if n < CASE_COUNT else "well"] for n in range(CASE_COUNT + CONTROL_COUNT)],
    )
)


def simulate_predictors(study_index):
    """Return the predictors that two teams could read from their sheets, each paired with the true outcomes."""
    secret, seed = (hashlib.sha256(f"{use} {study_index}".encode()).digest() for use in ("secret", "seed"))
    manifest, identities = read_manifest(TABLE, MAPPING, secret)
    split = draw_split(manifest, build_default_plan(build_outline(manifest)), seed)
    own_key, other_key = (
        codes.build_code_key(secret, prefix, manifest.specimens) for prefix in codes.PREFIXES[:2]
    )
    sheet = sheets.build_step_sheet(manifest, own_key, 2, (), split)
    specimen = dict(zip(own_key.codes, own_key.specimens, strict=True))
    case = np.array([int(identities.source_ids[specimen[code]][1:]) < CASE_COUNT for code in sheet.codes])
    hidden, rows = np.array(sheet.columns["part"]) == "validation", np.arange(len(case))
    nearest = np.abs(rows[:, None] - rows[~hidden]).argmin(axis=1)
    predictors = {
        "the row": rows,
        "the other team's row": [other_key.specimens.index(specimen[code]) for code in sheet.codes],
        "the pseudonym's rank": [manifest.specimens.index(specimen[code]) for code in sheet.codes],
        **{f"character {n}": [ord(code[n]) for code in sheet.codes] for n in range(3, len(sheet.codes[0]))},
    }
    on_hidden = {"the nearest training outcome": (case[~hidden][nearest][hidden], case[hidden])}
    return (
        {name: (np.array(predictor), case) for name, predictor in predictors.items()} | on_hidden,
        hidden,
        case,
    )


def list_informative_predictors(study_count=STUDY_COUNT):
    studies_predictors = [simulate_predictors(study_index)[0] for study_index in range(study_count)]
    informative = []
    for name in studies_predictors[0]:
        z = np.array([_compute_z_score(*predictors[name]) for predictors in studies_predictors])
        if abs(z.sum()) / np.sqrt(study_count) > 3.9 or chi2.sf((z**2).sum(), study_count) < 1e-4:
            informative.append(name)
    return informative


def _compute_z_score(predictor, case):
    cases, controls = case.sum(), (~case).sum()
    u = mannwhitneyu(
        predictor[case].astype(float), predictor[~case].astype(float), method="asymptotic"
    ).statistic
    ties = np.unique(predictor, return_counts=True)[1]
    n = len(predictor)
    variance = cases * controls / 12 * (n + 1 - (ties**3 - ties).sum() / (n * (n - 1)))
    return (u - cases * controls / 2) / np.sqrt(variance)


def test_codes_and_their_order_say_nothing():
    assert list_informative_predictors() == []


def test_each_part_has_the_same_share_of_cases_and_any_specimen_can_fall_in_either():
    times_hidden = np.zeros(CASE_COUNT + CONTROL_COUNT)
    for study_index in range(40):
        _, hidden, case = simulate_predictors(study_index)
        assert case[hidden].mean() == case[~hidden].mean()
        times_hidden += hidden
    # A row of the sheet is hidden in 20 of 40 studies on average, with a standard deviation of 3.2.
    assert times_hidden.min() >= 6 and times_hidden.max() <= 34


@pytest.mark.parametrize("share", [1, 0.15])
def test_codes_that_follow_the_manifest_are_noticed(monkeypatch, share):
    build_fair_key = codes.build_code_key

    def build_ordered_key(secret, prefix, specimens):
        key = build_fair_key(secret, prefix, specimens)
        first = [
            codes.derive_specimen_pseudonym(secret, source_id)
            for source_id in TABLE.text("tube")[: int(share * CASE_COUNT)]
        ]
        return key.model_copy(update={"specimens": first + [s for s in key.specimens if s not in first]})

    monkeypatch.setattr(codes, "build_code_key", build_ordered_key)
    assert "the row" in list_informative_predictors(20)
