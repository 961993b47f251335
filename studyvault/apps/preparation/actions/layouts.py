"""Propose teams' plate layouts. A layout gives a team its codes, so it needs two signatures and happens once."""

from collections.abc import Sequence

from studyvault.apps.accounts.models import User
from studyvault.apps.preparation.changes import LAYOUT_EVENT, LayoutChange
from studyvault.apps.preparation.computations.labels import LABEL, read_labels
from studyvault.apps.preparation.computations.layouts import fill_default_counts, list_balance_columns
from studyvault.apps.preparation.documents.layouts import ImportedLabels, LayoutRequest, LayoutSettings
from studyvault.apps.preparation.selectors.layouts import require_layout_allowed
from studyvault.apps.studies import gate
from studyvault.apps.studies.actions.proposals import open_proposal
from studyvault.apps.studies.audit import action
from studyvault.apps.studies.changes import Facts
from studyvault.apps.studies.models import Proposal, Role, Study, Team
from studyvault.apps.studies.permissions import require_member
from studyvault.apps.studies.selectors.design import read_outline
from studyvault.apps.studies.tranches import has_tranches
from studyvault.apps.vault.actions import seal_file
from studyvault.errors import Refusal
from studyvault.records.manifest import Identities
from studyvault.records.release import SOURCE_ID, CodeKey
from studyvault.tables import read_table


@action("propose_layout")
def propose_layout(
    *, user: User, study: Study, teams: Sequence[Team], settings: LayoutSettings, labels: bytes | None = None
) -> Proposal:
    """`labels` is a file of the labels that one team's tubes already carry, which become its codes."""
    require_member(user, study, Role.COORDINATOR)
    require_layout_allowed(study)
    team_ids = sorted({team.id for team in teams})
    if not team_ids or study.teams.filter(id__in=team_ids).count() < len(team_ids):
        raise Refusal("Choose at least one of the study's teams.", code="no_teams_selected")
    outline = read_outline(user, study)
    if invalid_columns := set(settings.balance_on) - set(list_balance_columns(outline)):
        raise Refusal(
            f"Plates can be balanced on a covariate, site or cohort of the manifest, and “{min(invalid_columns)}” is none.",
            code="column_not_balanceable",
            column=min(invalid_columns),
        )
    if labels is not None and len(team_ids) > 1:
        raise Refusal(
            "Each team has its own labels, so import them for one team at a time.",
            code="labels_for_several_teams",
        )
    if labels is not None and has_tranches(study):
        raise Refusal(
            "With tranches, the system assigns the codes, so labels cannot be imported.",
            code="labels_with_tranches",
        )
    imported_labels = None if labels is None else _read_labels(user, study, labels)
    request = LayoutRequest(
        settings=fill_default_counts(settings, outline.specimens, imported_labels), labels=imported_labels
    )
    files = {"request": seal_file(request, study_id=study.id, kind="layout")}

    def build_terms() -> tuple[str, Facts]:
        if study.manifest_id != checked_manifest_id:
            raise Refusal("The manifest has just been amended. Try again.", code="manifest_changed")
        return LAYOUT_EVENT, {"teams": team_ids}

    checked_manifest_id = study.manifest_id
    return open_proposal(LayoutChange(), user, study, build_terms, files)


def _read_labels(user: User, study: Study, content: bytes) -> ImportedLabels:
    assert study.manifest is not None
    source_ids = gate.load_document(Identities, user, study.manifest.identities, "lay out").source_ids
    keys = [gate.load_document(CodeKey, user, team.key, "lay out") for team in study.teams.all() if team.key]
    table = read_table(content, expect=[SOURCE_ID, LABEL])
    return read_labels(table, source_ids, [code for key in keys for code in key.displayed_specimens])
