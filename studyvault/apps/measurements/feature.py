"""What measurements add to the workflow."""

from collections.abc import Iterator

from studyvault.apps.jobs.registry import JobKind
from studyvault.apps.measurements import changes, selectors
from studyvault.apps.measurements.comparator import describe_missing_comparator, describe_withheld_comparator
from studyvault.apps.studies import entitlement
from studyvault.apps.studies.entitlement import FileKind, Viewer
from studyvault.apps.studies.links import PageLink
from studyvault.apps.studies.models import Proposal, Stage
from studyvault.apps.studies.registry import Feature
from studyvault.protocol.shared_comparator import SHARED_EVENT


def _list_tabs(viewer: Viewer) -> Iterator[PageLink]:
    yield PageLink("Measurements", "measurements")


def _list_user_tasks(viewer: Viewer) -> Iterator[PageLink]:
    study = viewer.study
    if viewer.is_coordinator and Stage.SETUP < study.stage < Stage.STEP2_CLOSED:
        upload = study.measurement_uploads.filter(team=None).last()
        is_proposed = study.proposals.filter(
            kind=changes.SharingChange.kind, state=Proposal.State.OPEN
        ).exists()
        if upload and upload.passed and not is_proposed and not upload.shares.exists():
            yield PageLink("Share your measurements with the teams", "measurement_upload", upload.id)


FEATURE = Feature(
    file_kinds={
        "source_measurements": FileKind(entitlement.allow_coordinator, reveals_outcomes=True),
        "team_measurements": FileKind(entitlement.allow_own_team, reveals_outcomes=False),
        "measurements": FileKind(selectors.can_open_shared_file, reveals_outcomes=False),
        "measurement_label": FileKind(selectors.can_open_shared_file, reveals_outcomes=False),
    },
    jobs={
        "check_measurements": JobKind(
            "studyvault.apps.measurements.tasks.check_upload", "long", title="Check of measurements"
        )
    },
    job_reads={
        "prepare": {"source_measurements", "measurements", "measurement_label"},
        **{kind: {"measurements"} for kind in ("score", "compare_methods", "write_result_table")},
    },
    public_events={SHARED_EVENT: "Measurements shared", changes.RETIRED_EVENT: "Measurements retired"},
    staff_events={"measurements.uploaded": "Measurements uploaded"},
    changes=[changes.SharingChange(), changes.RetirementChange()],
    held_variables=[changes.load_shared_variables],
    preview_sections=[
        changes.describe_retired_set,
        describe_missing_comparator,
        describe_withheld_comparator,
    ],
    tabs=[_list_tabs],
    user_tasks=[_list_user_tasks],
)
