"""Tables hold who, when, state and the IDs of sealed files. None has a column for study content."""

from studyvault.apps.studies.models.exposures import Exposure, Read
from studyvault.apps.studies.models.locks import Draft, Lock, Registration
from studyvault.apps.studies.models.members import Member, Reminder, Role, Team
from studyvault.apps.studies.models.proposals import Proposal, Release
from studyvault.apps.studies.models.results import MethodComparison, Result
from studyvault.apps.studies.models.study import ManifestVersion, PlanVersion, Stage, Study

__all__ = [
    "Draft",
    "Exposure",
    "Lock",
    "ManifestVersion",
    "Member",
    "MethodComparison",
    "PlanVersion",
    "Proposal",
    "Read",
    "Registration",
    "Release",
    "Reminder",
    "Result",
    "Role",
    "Stage",
    "Study",
    "Team",
]
