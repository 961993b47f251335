"""The estimates and the frozen model score the same specimens."""

import json

import numpy as np
import pytest
from scipy.stats import mannwhitneyu

from studyvault.discovery import reproduction
from studyvault.discovery.applying import apply
from studyvault.discovery.fitting import fit
from studyvault.discovery.frozen_model import parse_frozen_model
from studyvault.discovery.presenters.runs import describe_run
from studyvault.display import text
from tests.discovery.linear_model import LINEAR_MODEL, MEASUREMENTS, SITES
from tests.discovery.simulated import build_quick_recipe
from tests.discovery.sparse_table import IS_CASE, OUTCOMES, get_expected_failures, simulate_table


@pytest.mark.parametrize("model", ["logistic", "forest"])
@pytest.mark.parametrize("missing", ["median", "fail"])
def test_the_estimates_fail_the_specimens_that_the_frozen_model_fails(missing, model):
    settings = {} if missing == "median" else {"missing": missing}
    frozen, report = fit(
        build_quick_recipe(selection="none", model=model, **settings), simulate_table(), None, OUTCOMES
    )
    predictions, expected = apply(frozen.model_dump_json(), simulate_table()), get_expected_failures(missing)
    assert [score is None for score in predictions.scores.values] == expected.tolist() and expected[0]
    for estimate in (report.estimates.apparent, report.estimates.cross_validated):
        assert (estimate.failed, estimate.cases + estimate.controls) == (expected.sum(), (~expected).sum())
    scores = np.array(predictions.scores.values, float)
    cases, controls = scores[IS_CASE & ~expected], scores[~IS_CASE & ~expected]
    auc = mannwhitneyu(cases, controls).statistic / len(cases) / len(controls)
    assert report.estimates.apparent.auc == pytest.approx(auc)
    assert f"fails {expected.sum()} of the 120" in " ".join(text.render(describe_run(report)).split())


def test_only_a_lock_of_release_0_1_0_scores_a_specimen_with_no_feature():
    frozen = parse_frozen_model(json.dumps(LINEAR_MODEL | {"recipe": {"missing": "median"}}))
    current = apply(frozen, MEASUREMENTS, SITES)
    superseded = apply(frozen, MEASUREMENTS, SITES, superseded_missing_rule=True)
    assert (current.scores.values[2], superseded.scores.values[2]) == (None, 5)
    files = list(reproduction.build_attachments(frozen, MEASUREMENTS, SITES).values())
    old_files = [*files[:2], json.dumps({"format": 1, "covariates": SITES}).encode()]
    for predictions, matching_files, other_files in (
        (current, files, old_files),
        (superseded, old_files, files),
    ):
        assert (
            reproduction.find_unreproduced_codes(
                predictions, reproduction.ATTACHMENT_NAMES, matching_files.__getitem__
            )
            == []
        )
        assert reproduction.find_unreproduced_codes(
            predictions, reproduction.ATTACHMENT_NAMES, other_files.__getitem__
        ) == ["c"]
