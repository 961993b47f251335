"""The names in the ledger of a model-to-data study, which the site and the verifier share."""

from collections.abc import Iterable

from studyvault.protocol.shared_comparator import list_shared_entries
from studyvault.records.ledger import Header

APPLIED_EVENT = "package.applied"
APPLICATION_JOB = "apply_package"
FEATURE_NAMES_FILE = "feature_names"


def get_withheld_file_name(team_id: str) -> str:
    """Return the name, in a sharing's entry, of the copy under a team's codes that only its package gets."""
    return f"withheld/{team_id}"


def list_withheld_file_ids(team_id: str, step: int, public_headers: Iterable[Header]) -> list[str]:
    """Return the sets that the team's packages are applied to in `step`, latest first."""
    name = get_withheld_file_name(team_id)
    return [
        header.files[name].id for header in list_shared_entries(step, public_headers) if name in header.files
    ]
