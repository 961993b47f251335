"""What the workbench adds to the workflow."""

from collections.abc import Iterator

from studyvault.apps.jobs.registry import JobKind
from studyvault.apps.studies.entitlement import FileKind, Viewer, allow_own_team
from studyvault.apps.studies.links import PageLink
from studyvault.apps.studies.models import Stage
from studyvault.apps.studies.registry import Feature
from studyvault.apps.workbench.documents import FILE_KIND


def list_tabs(viewer: Viewer) -> Iterator[PageLink]:
    if viewer.team and viewer.study.stage >= Stage.STEP2_OPEN:
        yield PageLink("Workbench", "workbench")


FEATURE = Feature(
    file_kinds={FILE_KIND: FileKind(allow_own_team, reveals_outcomes=False)},
    jobs={
        "workbench_run": JobKind(
            "studyvault.apps.workbench.tasks.fitting.fit_run", "long", title="Workbench run"
        ),
        "workbench_apply": JobKind(
            "studyvault.apps.workbench.tasks.drafting.create_draft", "quick", title="Application of a model"
        ),
    },
    staff_events={
        "run.started": "Workbench run started",
        "run.cancelled": "Workbench run cancelled",
        "run.applied": "Workbench model applied",
    },
    tabs=[list_tabs],
)
