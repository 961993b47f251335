"""What the timeline adds to the workflow."""

from collections.abc import Iterator

from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.links import PageLink
from studyvault.apps.studies.models.members import AUDITOR_ROLES
from studyvault.apps.studies.permissions import OVERSIGHT_ROLES
from studyvault.apps.studies.registry import Feature
from studyvault.display import Section, Table


def _list_tabs(viewer: Viewer) -> list[PageLink]:
    return [PageLink("Timeline", "timeline")] if viewer.role in OVERSIGHT_ROLES else []


def _list_user_tasks(viewer: Viewer) -> list[PageLink]:
    return [PageLink("Read the timeline of who knew what and when", "timeline")] if viewer.is_auditor else []


def _describe_auditors(viewer: Viewer) -> Iterator[Section]:
    auditors = viewer.study.members.filter(role__in=AUDITOR_ROLES, user__isnull=False).select_related("user")
    rows = [
        [
            member.label,
            member.get_role_display(),
            f"{member.created_at:%Y-%m-%d}",
            f"{member.left_at:%Y-%m-%d}" if member.left_at else "",
        ]
        for member in auditors
    ]
    if rows:
        caption = "Each was admitted by two signatures, and could only read"
        yield Section(
            title="Auditors",
            blocks=[Table(caption=caption, columns=["Name", "Role", "Admitted", "Left"], rows=rows)],
        )


FEATURE = Feature(tabs=[_list_tabs], user_tasks=[_list_user_tasks], report_sections=[_describe_auditors])
