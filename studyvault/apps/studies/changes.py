"""The interface of a change that takes two signatures. The workflow's own are in `actions.changes`."""

from abc import ABC, abstractmethod
from typing import Any

from studyvault.apps.accounts.models import User
from studyvault.apps.jobs.models import Job
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.models import Proposal, Role, Study
from studyvault.apps.studies.permissions import require_not_closed
from studyvault.apps.vault.models import SealedFile

Facts = dict[str, Any]
Files = dict[str, SealedFile]
# Stands for a site administrator among the roles that may countersign.
ADMINISTRATOR = "administrator"


class Change(ABC):
    """One kind of proposal. A subclass is stateless, and is registered in `Feature.changes`."""

    kind: str
    # Whether a worker builds files before anyone signs.
    needs_preparation = True
    # Whether only one such proposal can be open at a time.
    is_exclusive = True

    @abstractmethod
    def get_title(self, proposal: Proposal) -> str: ...

    @abstractmethod
    def describe_effect(self, proposal: Proposal) -> str:
        """Who will learn what. The text must be safe to show to every member."""

    @abstractmethod
    def apply(self, study: Study, user: User, entry: Entry) -> dict[str, str]:
        """Make the change that `entry` records, inside `lock_study`. Returns any invitation links by address."""

    def get_countersigner_roles(self, proposal: Proposal) -> set[str]:
        """The roles that may countersign, which may include `ADMINISTRATOR`."""
        return {Role.STATISTICIAN}

    def get_basis(self, study: Study) -> Facts:
        """The state that a proposal was built on. If it changes, the proposal is stale."""
        return {
            "stage": study.stage,
            "manifest": study.manifest_id,
            "plan": study.plan_id,
            "teams": sorted(study.teams.values_list("id", flat=True)),
        }

    def check_allowed(self, study: Study, facts: Facts) -> None:
        """Refuse if the change cannot be made now. It runs again at each signature."""
        require_not_closed(study)

    def prepare_files(self, job: Job, proposal: Proposal) -> Files:
        """Build, in a worker, the files that both people will sign."""
        return {}

    def get_added_facts(self, study: Study) -> Facts:
        """Facts that the ledger entry gains at the countersignature, and that the signatures do not cover."""
        return {}


# By `Proposal.kind`. `registry.register_feature` fills it as each app loads.
CHANGES: dict[str, Change] = {}
