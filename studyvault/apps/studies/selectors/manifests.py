"""Reading the drafts of a manifest."""

from studyvault.apps.accounts.models import User
from studyvault.apps.studies import gate
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Draft
from studyvault.apps.studies.selectors.drafts import read_draft
from studyvault.records.drafts import Mapping
from studyvault.records.manifest import Outline


def read_current_mapping(viewer: Viewer) -> Mapping | None:
    """Read the current manifest's column mapping, the default for a new version. Only a coordinator gets one."""
    study = viewer.study
    if not viewer.is_coordinator or study.manifest is None:
        return None
    draft_request, _ = read_draft(viewer.user, study, study.drafts.get(files__parsed=study.manifest.file_id))
    return draft_request.mapping


def read_draft_outline(user: User, draft: Draft) -> Outline | None:
    """Return None unless `draft` is a manifest that passed its check."""
    if "outline" not in draft.files:
        return None
    return gate.load_document(Outline, user, draft.files["outline"], "view")
