"""Renaming or discarding a study, and renaming or removing a team."""

from studyvault.apps.studies.models import Stage
from tests.blinding.rules import allow

ROUTES = {
    "study:edit_study": allow("coordinator administrator"),
    "study:edit_team": allow("coordinator"),
    **dict.fromkeys(["api:rename_study", "api:discard_study"], allow("coordinator administrator")),
    "api:rename_team": {"PUT": allow("coordinator")},
    "api:remove_team": {"DELETE": allow("coordinator", until=Stage.SETUP)},
}
