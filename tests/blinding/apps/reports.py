"""Reports, requested by a blind investigator and by an unblinded teammate."""

from studyvault.apps.reports.actions import request_report, request_result_table
from studyvault.apps.reports.models import ResultTable
from studyvault.apps.reports.selectors import FORMATS
from studyvault.apps.studies.models import Stage
from tests.blinding.apps.core import MEMBERS, RESULT_READERS
from tests.blinding.rules import allow, get_latest_ids


def build_report_step(*names):
    def step(world):
        for name in names:
            request_report(**world.get_action_kwargs(world.people[name]))

    return step


def request_table(world):
    request_result_table(
        **world.get_action_kwargs(world.people["teammate"]), result=world.study.results.last()
    )


ORDER = 95
# Once with only the public record to tell, and once with the summary and an unblinded teammate.
STEPS = {
    Stage.STEP2_CLOSED: [build_report_step("investigator")],
    Stage.CLOSED: [build_report_step("investigator", "teammate"), request_table],
}
PARAMETERS = {
    "report_id": lambda world: get_latest_ids(world.study.reports.all(), lambda report: report.owner_id),
    "table_id": lambda world: list(ResultTable.objects.values_list("id", flat=True)),
    "report_file": lambda world: list(FORMATS),
}
OWNER = allow("investigator", since=Stage.STEP2_CLOSED)
ROUTES = {
    "study:report": allow(MEMBERS),
    "study:report_file": OWNER,
    "api:reports.request_report": allow(MEMBERS),
    "api:reports.report": OWNER,
    **dict.fromkeys(("study:result_table", "api:reports.request_result_table"), RESULT_READERS),
    **dict.fromkeys(
        ("study:result_table_file", "api:reports.result_table_file"), allow("teammate", since=Stage.CLOSED)
    ),
    "api:reports.report_file": OWNER,
}
FIELDS = {
    "reports.Report": {"id": "id study owner job files", "time": "created_at"},
    "reports.ResultTable": {"id": "id result owner manifest job file", "time": "created_at"},
}
