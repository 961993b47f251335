"""What model packages add to the workflow."""

from collections.abc import Iterator

from django.conf import settings

from studyvault.apps.jobs.registry import JobKind
from studyvault.apps.packages import actions, presenters, selectors
from studyvault.apps.studies.analyses import has_unapplied_packages
from studyvault.apps.studies.entitlement import FileKind, Viewer
from studyvault.apps.studies.links import PageLink
from studyvault.apps.studies.models import Stage, Study
from studyvault.apps.studies.permissions import is_model_to_data
from studyvault.apps.studies.registry import Feature
from studyvault.protocol.model_to_data import APPLICATION_JOB, APPLIED_EVENT

_CHECK_HANDLER = "studyvault.apps.packages.tasks.drafts.check_model"


def _list_tabs(viewer: Viewer) -> list[PageLink]:
    return [PageLink("Packages", "packages")] if settings.PACKAGE_RUNTIMES_FILE else []


def _check_packages_applied(study: Study) -> Iterator[str]:
    if has_unapplied_packages(study, 2):
        yield "A worker on the “packages” queue has not yet applied every locked package."


def _check_step_can_open(study: Study) -> Iterator[str]:
    if is_model_to_data(study, 1) and not settings.PACKAGE_RUNTIMES_FILE:
        yield "The plan is model to data, and the site's administrator has not enabled model packages."
    yield from _check_packages_applied(study)


FEATURE = Feature(
    file_kinds={
        "package_application": FileKind(selectors.can_open_application, reveals_outcomes=False),
        "feature_names": FileKind(selectors.can_open_feature_names, reveals_outcomes=False),
    },
    jobs={
        "check_package": JobKind(_CHECK_HANDLER, "packages", title="Check of a model package"),
        "check_reentry": JobKind(_CHECK_HANDLER, "quick", title="Check of an earlier model"),
        APPLICATION_JOB: JobKind(
            "studyvault.apps.packages.tasks.applications.apply_package",
            "packages",
            title="Application of a model package",
        ),
    },
    job_reads={
        APPLICATION_JOB: {"team_work", "release", "measurements"},
        **{
            kind: {"package_application"}
            for kind in ("prepare", "score", "compare_methods", "write_result_table")
        },
    },
    staff_events={APPLIED_EVENT: "Model package applied"},
    guards={
        **dict.fromkeys((Stage.STEP1_OPEN, Stage.STEP2_OPEN), _check_step_can_open),
        Stage.RESULTS_RELEASED: _check_packages_applied,
    },
    listeners=[actions.enqueue_applications],
    tabs=[_list_tabs],
    report_sections=[presenters.describe_model_to_data, presenters.describe_packages],
)
