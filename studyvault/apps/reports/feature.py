"""What reports add to the workflow."""

from studyvault.apps.jobs.registry import JobKind
from studyvault.apps.studies.entitlement import JOB_READABLE_KINDS, Viewer
from studyvault.apps.studies.links import PageLink
from studyvault.apps.studies.models import Stage
from studyvault.apps.studies.registry import Feature


def _list_tabs(viewer: Viewer) -> list[PageLink]:
    return [PageLink("Report", "report")]


def _list_user_tasks(viewer: Viewer) -> list[PageLink]:
    is_due = viewer.study.stage >= Stage.STEP3 and (viewer.has_staff_access or viewer.is_unblinded)
    return [PageLink("Get the report", "report")] if is_due else []


FEATURE = Feature(
    jobs={
        "write_report": JobKind("studyvault.apps.reports.tasks.write_report", "long", title="Report"),
        "write_result_table": JobKind(
            "studyvault.apps.reports.tasks.write_result_table", "long", title="Table of a result"
        ),
    },
    job_reads={"write_result_table": {*JOB_READABLE_KINDS["score"], "result"}},
    staff_events={
        "report.requested": "Report asked for",
        "result_table.requested": "Data of a result asked for",
    },
    tabs=[_list_tabs],
    user_tasks=[_list_user_tasks],
)
