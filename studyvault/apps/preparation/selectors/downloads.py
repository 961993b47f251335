"""The files of a layout: the shipping list, the plate map, the pick list and the label sheets."""

import re
from collections import Counter

from studyvault.apps.preparation.computations.barcodes import LABEL_STOCKS, render_label_sheets
from studyvault.apps.preparation.computations.plate_maps import render_plate_maps
from studyvault.apps.preparation.documents.layouts import STATUS_COLUMN, PlateMap
from studyvault.apps.preparation.models import Layout
from studyvault.apps.preparation.presenters.layouts import build_plate_grids
from studyvault.apps.preparation.selectors.layouts import read_plate_map, read_statuses
from studyvault.apps.studies import gate
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Role
from studyvault.apps.studies.permissions import require_member
from studyvault.apps.studies.selectors.exports import Download
from studyvault.errors import Refusal
from studyvault.records.manifest import Identities
from studyvault.records.release import CODE, POOL, SOURCE_ID, CodeKey
from studyvault.tables import write_csv
from studyvault.tables.writers import write_xlsx

# Bounds the time that one request spends rendering labels.
LABELS_PER_FILE = 2_000
XLSX_CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def build_layout_file(viewer: Viewer, layout: Layout, name: str) -> Download:
    if label_match := re.fullmatch(r"labels-([a-z0-9]+)-([0-9]{1,4})\.pdf", name):
        return _build_label_sheets(viewer, layout, label_match[1], int(label_match[2]))
    builders = {
        "shipping-list.csv": _build_shipping_list,
        "plate-map.pdf": _build_plate_pages,
        "plate-map.xlsx": _build_plate_workbook,
        "pick-list.csv": _build_pick_list,
    }
    if name not in builders:
        raise Refusal(
            f"A layout's files are {', '.join(builders)} and, for instance, labels-a4-1.pdf.",
            code="unknown_layout_file",
        )
    return builders[name](viewer, layout)


def _build_shipping_list(viewer: Viewer, layout: Layout) -> Download:
    plates, statuses = read_plate_map(viewer, layout), read_statuses(viewer, layout)
    rows = [(*tube, plates.volume, statuses.get(tube[0])) for tube in plates.tubes]
    return Download(
        f"shipping-list-{layout.team.prefix}.csv",
        write_csv([CODE, "plate", "well", "volume_ul", STATUS_COLUMN], rows),
    )


def _build_plate_pages(viewer: Viewer, layout: Layout) -> Download:
    content = render_plate_maps(layout.team.name, list(build_plate_grids(read_plate_map(viewer, layout))))
    return Download(f"plate-map-{layout.team.prefix}.pdf", content, "application/pdf")


def _build_plate_workbook(viewer: Viewer, layout: Layout) -> Download:
    sheets = {
        grid.caption: (grid.columns, grid.rows) for grid in build_plate_grids(read_plate_map(viewer, layout))
    }
    content = write_xlsx(sheets, page_title=layout.team.name)
    return Download(f"plate-map-{layout.team.prefix}.xlsx", content, XLSX_CONTENT_TYPE)


def _build_pick_list(viewer: Viewer, layout: Layout) -> Download:
    """One row a tube, in run order. `source_total_ul` is the volume of that source that this team needs."""
    user, study, team = viewer.user, viewer.study, layout.team
    require_member(user, study, Role.COORDINATOR)
    assert team.key is not None and study.manifest is not None
    source_ids = gate.load_document(Identities, user, study.manifest.identities, "download").source_ids
    key, plates = gate.load_document(CodeKey, user, team.key, "download"), read_plate_map(viewer, layout)
    aliquots = key.aliquots
    sources = {code: source_ids[aliquots[code]] if code in aliquots else POOL for code in plates.codes}
    kinds = dict.fromkeys(key.duplicates, "duplicate") | dict.fromkeys(key.pools, "pool")
    tube_counts = Counter(sources.values())
    rows = [
        (
            sources[code],
            code,
            plate,
            well,
            kinds.get(code, "primary"),
            plates.volume,
            round(plates.volume * tube_counts[sources[code]], 6),
        )
        for code, plate, well in plates.tubes
    ]
    columns = [SOURCE_ID, CODE, "plate", "well", "aliquot", "volume_ul", "source_total_ul"]
    return Download(f"pick-list-{team.prefix}.csv", write_csv(columns, rows))


def list_label_parts(plates: PlateMap) -> range:
    return range(1, -(-len(plates.codes) // LABELS_PER_FILE) + 1)


def _build_label_sheets(viewer: Viewer, layout: Layout, paper: str, part: int) -> Download:
    require_member(viewer.user, viewer.study, Role.COORDINATOR)
    plates = read_plate_map(viewer, layout)
    if paper not in LABEL_STOCKS or part not in list_label_parts(plates):
        raise Refusal(
            f"Labels are on {' or '.join(LABEL_STOCKS)} paper, in parts 1 to {list_label_parts(plates)[-1]}.",
            code="unknown_label_sheet",
        )
    tubes = plates.tubes[(part - 1) * LABELS_PER_FILE : part * LABELS_PER_FILE]
    return Download(
        f"labels-{layout.team.prefix}-{part}.pdf",
        render_label_sheets(tubes, paper),
        "application/pdf",
    )
