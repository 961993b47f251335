"""The releases that a person may open, what a correction changed, and the full data under a team's codes."""

from django.db.models import QuerySet

from studyvault.apps.studies import gate
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Release, Study
from studyvault.apps.studies.selectors.exports import Download
from studyvault.display import Block, Paragraph, Section
from studyvault.errors import Forbidden, Refusal
from studyvault.protocol.corrections import describe_sheet_changes
from studyvault.records.release import CODE, POOL, Cell, CodeKey, Sheet
from studyvault.tables import write_csv

# The summary is released too, but it is a document with its own page and route.
_TABLE_KINDS = ("release", "disclosure", "full_data")


def list_visible_releases(viewer: Viewer) -> list[Release]:
    releases = viewer.study.releases.filter(file__kind__in=_TABLE_KINDS).select_related("file", "entry")
    return [release for release in releases if viewer.can_open(release.file)]


def get_visible_full_data(viewer: Viewer) -> Release | None:
    """Return the latest release of the full data, if there is one and `viewer` may open it."""
    release = viewer.study.releases.filter(step=3).select_related("file").last()
    return release if release and viewer.can_open(release.file) else None


def list_corrections(study: Study) -> QuerySet[Release]:
    return study.releases.filter(entry__event="manifest.amended").select_related("file", "entry")


def describe_correction(viewer: Viewer, release: Release) -> list[Section]:
    """Describe how the correction `release` differs from the version that it replaced."""
    earlier = gate.read_earlier_version(viewer.user, release.predecessor.file, release.file, "view")
    blocks: list[Block]
    if earlier is None:
        blocks = [
            Paragraph(text="You never opened the earlier version, and it is now closed. Use only this one.")
        ]
    else:
        current = gate.load_document(Sheet, viewer.user, release.file, "view")
        blocks = describe_sheet_changes(Sheet.model_validate_json(earlier), current)
    return [Section(title="What changed", blocks=blocks)]


def export_joined_data(viewer: Viewer) -> Download:
    """The full data with one row for each code of the viewer's team, except those of withdrawn subjects."""
    release, team = get_visible_full_data(viewer), viewer.member and viewer.member.team
    if release is None:
        raise Forbidden("The full data opens once you unblind at Step 3.", code="unblinding_required")
    if not team or team.key is None:
        raise Refusal("Your team has no codes of its own.", code="no_codes")
    sheet = gate.load_document(Sheet, viewer.user, release.file, "download")
    key = gate.load_document(CodeKey, viewer.user, team.key, "download")
    rows_by_specimen = {row[0]: row for row in zip(sheet.codes, *sheet.columns.values(), strict=True)}
    # A pooled control only borrows a specimen's blind columns, so it must not get that specimen's outcome.
    empty_row: list[Cell] = [None] * (1 + len(sheet.columns))
    rows: list[list[Cell]] = [
        [code, POOL, *empty_row]
        if code in key.pools
        else [code, "duplicate" if code in key.duplicates else "primary", *rows_by_specimen[specimen]]
        for code, specimen in key.displayed_specimens.items()
        if specimen in rows_by_specimen
    ]
    added_names = ["team_code", "team_aliquot"]
    names = [f"{name} (column)" if name in added_names else name for name in sheet.columns]
    return Download(f"full-data-{team.prefix}.csv", write_csv([*added_names, CODE, *names], rows))
