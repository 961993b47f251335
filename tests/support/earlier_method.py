"""Simulates a release with version 1 of the scoring method. tests/apps/operations/stored has results of the real one."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from unittest import mock

from studyvault.apps.studies.models import Stage
from studyvault.evaluation import Results
from studyvault.protocol import scoring
from tests.support.world import World

WRONG_AUC = 0.123


@contextmanager
def use_earlier_method(changed_steps: Collection[int] = (1,)) -> Iterator[None]:
    """Results stored inside have version 1. In `changed_steps`, the first model's AUC is WRONG_AUC."""
    score_request = scoring.score_request

    def score_as_version_1(request: scoring.ScoringRequest, read_file: scoring.FileReader) -> Results:
        document = score_request(request, read_file).model_dump() | {"method_version": 1}
        if request.step in changed_steps:
            document["models"][0]["binary"]["windows"][0]["auc"]["value"] = WRONG_AUC
        return Results.model_validate(document)

    with (
        mock.patch.object(scoring, "score_request", score_as_version_1),
        mock.patch("studyvault.apps.studies.models.results.METHOD_VERSION", 1),
        mock.patch("studyvault.apps.studies.actions.changes.stage.METHOD_VERSION", 1),
    ):
        yield


def advance_with_earlier_method(world: World, stage: Stage, changed_steps: Collection[int] = (1,)) -> World:
    with use_earlier_method(changed_steps):
        return world.advance_to(stage)
