"""Comparing results with a later scoring method. tests/blinding/test_method_changes.py also covers the coordinator."""

from unittest import mock

from studyvault.apps.studies.models import Stage
from studyvault.apps.studies.selectors import rescoring
from studyvault.apps.studies.tasks import comparisons
from tests.blinding.apps.core import RESULT_READERS
from tests.blinding.rules import allow


def compare_with_later_method(world):
    """Only the second run has a change."""
    changes = ["Alpha: success changes from “met” to “not met”."] if world.is_second else []
    with (
        mock.patch.object(rescoring, "METHOD_VERSION", rescoring.METHOD_VERSION + 1),
        mock.patch.object(comparisons, "METHOD_VERSION", comparisons.METHOD_VERSION + 1),
        mock.patch.object(comparisons, "get_changes", return_value=changes),
    ):
        comparisons.start_comparisons()
        world.run_jobs()


ORDER = 60
STEPS = {Stage.STEP1_CLOSED: [compare_with_later_method]}
STATISTICIAN = allow("statistician")
ROUTES = {
    "study:rescore": STATISTICIAN,
    "api:preview_rescoring": {"GET": STATISTICIAN},
    "api:rescore_results": {"POST": STATISTICIAN},
}
KINDS = {"method_changes": RESULT_READERS}
FIELDS = {
    "studies.MethodComparison": {"id": "id result job file", "time": "created_at", "state": "method_version"}
}
UNRECORDED = {
    "studies.MethodComparison": "The system queues a comparison, which changes nothing. Storing it is recorded."
}
