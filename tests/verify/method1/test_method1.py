"""Results that release 0.1.0 computed, for simulated studies with limits, ties, failures and matched sets.

results.json.xz holds each study's inputs, and what `score_step` gave for them at commit def6f98.
"""

import json
import lzma
from pathlib import Path

import pytest
from pydantic import TypeAdapter

from studyvault.evaluation import Entrant, Results, differences, score_step
from studyvault.evaluation.changes import get_verdict_changes
from studyvault.records.manifest import Manifest
from studyvault.verify.method1 import scoring as method1
from studyvault.verify.method1.summary import blind_safe_summary

STUDIES = json.loads(lzma.decompress(Path(__file__).with_name("results.json.xz").read_bytes()))


def load_scoring(study, step):
    stored = Results.model_validate(study["results"][step - 1])
    return stored, {
        "step": step,
        "plan": stored.plan,
        "manifest": Manifest.model_validate(study["manifest"]),
        "training": set(study["training"]),
        "entrants": TypeAdapter(list[Entrant]).validate_python(study["entrants"]),
        "seed": 1,
        "planned": True,
    }


@pytest.mark.parametrize("step", [1, 2, 3])
@pytest.mark.parametrize("study", STUDIES, ids=lambda study: study["name"])
def test_stored_results_are_recomputed(study, step):
    stored, arguments = load_scoring(study, step)
    assert differences(stored, method1.score_step(**arguments)) == []


def test_the_current_method_changes_a_stored_verdict():
    stored, arguments = load_scoring(STUDIES[0], 1)
    current = score_step(**arguments)
    assert (stored.method_version, current.method_version) == (1, 2)
    assert (stored.alpha, current.alpha) == (0.05, 0.025)
    assert any(change.startswith("B: B panel") for change in get_verdict_changes(stored, current))
    assert [row.failures for row in blind_safe_summary([stored]).steps[0].rows] == [None] * 4
