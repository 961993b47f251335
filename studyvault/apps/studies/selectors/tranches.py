"""Reads which specimens a team has been released, in a study with tranches."""

from studyvault.apps.studies import gate, tranches
from studyvault.apps.studies.models import Study, Team
from studyvault.records.release import CodeKey, Split


def load_split(reader: gate.Reader, study: Study, purpose: str) -> Split:
    return gate.load_document(Split, reader, tranches.get_split_id(study) or "", purpose)


def load_released_codes(reader: gate.Reader, team: Team, purpose: str) -> dict[str, str]:
    """Map the team's codes to the specimens that they display, without the tranches that it has not been released."""
    specimens_by_code = gate.load_document(CodeKey, reader, team.key_id or "", purpose).displayed_specimens
    if not tranches.has_tranches(team.study):
        return specimens_by_code
    later_tranches = load_split(reader, team.study, purpose).tranches[
        tranches.count_released_tranches(team) :
    ]
    unreleased = set[str]().union(*later_tranches)
    return {code: specimen for code, specimen in specimens_by_code.items() if specimen not in unreleased}
