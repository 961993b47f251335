"""The routes of tranches. The crawled studies have no look: tests/blinding/test_tranches.py runs twins that do."""

from studyvault.apps.studies.models import Stage
from tests.blinding.rules import MEMBERS, NO_ONE, allow

_FIGURE_READERS = (
    allow("statistician")
    | allow("coordinator", since=Stage.RESULTS_RELEASED)
    | allow("teammate", since=Stage.STEP3)
    | allow("analyst", since=Stage.CLOSED)
)
ROUTES = {
    "study:tranches": allow(MEMBERS),
    "study:look_figures": _FIGURE_READERS,
    "study:propose_look": allow("coordinator"),
    "api:tranches.progress": allow(MEMBERS),
    "api:tranches.figures": _FIGURE_READERS,
    "api:tranches.propose_look": allow("coordinator"),
}
# No crawled study has such a file.
KINDS = {"look": NO_ONE}
