"""Record which tubes of a shipment arrived at a lab."""

from collections.abc import Sequence

from studyvault.apps.accounts.models import User
from studyvault.apps.preparation.computations.arrivals import parse_statuses
from studyvault.apps.preparation.documents.layouts import (
    STATUS_COLUMN,
    STATUSES,
    Arrivals,
    ArrivalStatus,
    PlateMap,
)
from studyvault.apps.preparation.models import Arrival, Layout
from studyvault.apps.preparation.selectors.layouts import get_own_layout, read_plate_map, read_statuses
from studyvault.apps.studies.audit import action, append_ledger_entry, lock_study
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.exposure import list_source_file_ids
from studyvault.apps.studies.models import Role, Study
from studyvault.apps.studies.permissions import require_member, require_not_closed
from studyvault.apps.vault.actions import seal_file
from studyvault.errors import Forbidden, Refusal
from studyvault.records.release import CODE
from studyvault.tables import read_table


@action("record_arrivals")
def record_arrivals(
    *, user: User, study: Study, missing: Sequence[str] = (), failed: Sequence[str] = ()
) -> Arrival:
    """Record the codes in `missing` and `failed`, and every other tube as arrived."""
    entries = [(None, code, "missing") for code in missing] + [(None, code, "failed") for code in failed]
    layout, plates = _read_own_plates(user, study)
    return _save_arrivals(
        user, layout, dict.fromkeys(plates.codes, STATUSES["arrived"]) | parse_statuses(plates, entries)
    )


@action("upload_arrivals")
def upload_arrivals(*, user: User, study: Study, content: bytes) -> Arrival:
    """Record the status column of a shipping list. A tube whose cell is blank keeps its status."""
    layout, plates = _read_own_plates(user, study)
    table = read_table(content, expect=[CODE, STATUS_COLUMN])
    entries = zip(table.row_numbers, table.text(CODE), table.text(STATUS_COLUMN), strict=True)
    if not (statuses := parse_statuses(plates, entries)):
        raise Refusal(
            f"The “{STATUS_COLUMN}” column is empty. Write arrived, missing or failed beside each code.",
            code="no_statuses",
        )
    return _save_arrivals(user, layout, read_statuses(Viewer(user, study.id), layout) | statuses)


def _read_own_plates(user: User, study: Study) -> tuple[Layout, PlateMap]:
    viewer = Viewer(user, study.id)
    layout = get_own_layout(viewer)
    return layout, read_plate_map(viewer, layout)


def _save_arrivals(user: User, layout: Layout, statuses: dict[str, ArrivalStatus]) -> Arrival:
    team, study = layout.team, layout.team.study
    document = Arrivals(statuses=dict(sorted(statuses.items())))
    file = seal_file(
        document,
        study_id=study.id,
        kind="arrivals",
        team_id=team.id,
        sources=list_source_file_ids(user, study),
    )
    with lock_study(study):
        require_not_closed(study)
        if require_member(user, study, Role.INVESTIGATOR).team != team:
            raise Forbidden("That shipment is another team's.", code="other_teams_shipment")
        entry = append_ledger_entry(
            study, "staff", "arrivals.recorded", user, {"team": team.id}, {"arrivals": file}
        )
        return Arrival.objects.create(layout=layout, file=file, entry=entry)
