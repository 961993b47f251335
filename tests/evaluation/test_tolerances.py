from functools import reduce
from operator import getitem

import pytest

from studyvault.evaluation import Results, differences
from tests.support.scoring import FULL_PLAN, build_entrant, build_manifest, score_study

PRIMARY = "models", 0, "binary", "windows", 0


def edit_results(results, path, change):
    document = results.model_dump()
    holder = reduce(getitem, path[:-1], document)
    holder[path[-1]] = change(holder[path[-1]])
    return Results.model_validate(document)


def test_results_survive_json(steps):
    for results in steps:
        assert differences(Results.model_validate_json(results.model_dump_json()), results) == []


def test_another_random_stream_is_within_the_tolerance(study, steps):
    shape, entrants, training = study
    other = score_study(shape, *entrants, training=training, seed=2, **FULL_PLAN).model_copy(
        update={"seed": 1}
    )
    assert other != steps[0]
    assert differences(steps[0], other) == []


@pytest.mark.parametrize(
    ("path", "change"),
    [
        ((*PRIMARY, "cases"), lambda n: n + 1),
        ((*PRIMARY, "auc", "low"), lambda x: x + 1e-8),
        ((*PRIMARY, "auc", "resampled"), lambda _: True),
        ((*PRIMARY, "sensitivity_at_specificity", "value"), lambda x: x + 1e-8),
        ((*PRIMARY, "sensitivity_at_specificity", "low"), lambda x: x + 0.1),
        (("models", 0, "confirmatory"), lambda _: False),
        (("models", 0, "binary", "roc", "y", 3), lambda x: x + 0.01),
        (("models",), lambda models: models[1:]),
        (("comparisons", 0, "contrasts", 1, "p"), lambda _: 0.9),
        (("comparisons", 4, "adjusted_p"), lambda p: p / 2),
        (("comparisons", 0, "contrasts"), lambda _: []),
    ],
)
def test_a_change_is_named(steps, path, change):
    name = next(part for part in reversed(path) if isinstance(part, str))
    assert any(f".{name}" in line for line in differences(edit_results(steps[0], path, change), steps[0]))


def test_the_tolerance_cannot_change_a_verdict():
    arguments = build_manifest("K" * 100 + "C" * 40), build_entrant("a", [*range(100), *range(80, 120)])
    bound = score_study(*arguments).models[0].binary.primary.sensitivity_at_specificity.low
    honest = score_study(*arguments, minimum_sensitivity_at_specificity=bound + 0.001)
    forged = edit_results(
        honest, ("models", 0, "binary", "criteria", 0, "estimate", "low"), lambda x: x + 0.002
    )
    assert differences(forged, honest) == ["success of a1: stored True, recomputed False"]
