"""The callbacks that feature apps add to the workflow. `registry.register_feature` fills these as each app loads."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from studyvault.apps.jobs.models import Job
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.links import PageLink
from studyvault.apps.studies.models import Proposal, Study
from studyvault.display import Section
from studyvault.protocol.scoring import ScoredLock
from studyvault.records.manifest import Manifest

if TYPE_CHECKING:
    from studyvault.protocol.leaks.variables import Variable

# Further guards, by target stage. Each yields one message for staff for each unmet precondition.
GUARDS: dict[int, list[Callable[[Study], Iterable[str]]]] = defaultdict(list)
# Models that the system itself enters in a step.
ENTRANTS: list[Callable[[Study, int], Iterable[ScoredLock]]] = []
# What teams hold besides the manifest's columns, in the rows of the given manifest, for the leak check.
HELD_VARIABLES: list[Callable[[Job, Study, Manifest], Iterable[Variable]]] = []
# Items for the viewer's to-do list on the study's overview.
USER_TASKS: list[Callable[[Viewer], Iterable[PageLink]]] = []
# Tabs in the study's navigation.
TABS: list[Callable[[Viewer], Iterable[PageLink]]] = []
# Further sections of a proposal's preview. They open their files through the gate, as the viewer.
PREVIEW_SECTIONS: list[Callable[[Viewer, Proposal], Iterable[Section]]] = []
# Sections of the full report. They open their files through the gate, as the viewer.
REPORT_SECTIONS: list[Callable[[Viewer], Iterable[Section]]] = []
