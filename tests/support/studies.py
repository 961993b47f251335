"""Steps and queries that tests add to a `World`: results, changes of members, disclosures and amendments."""

from collections.abc import Mapping, Sequence
from typing import Any

from studyvault.apps.accounts.models import User
from studyvault.apps.studies import analyses
from studyvault.apps.studies.actions import members
from studyvault.apps.studies.actions.changes.amendment import propose_manifest
from studyvault.apps.studies.actions.changes.disclosure import propose_disclosure
from studyvault.apps.studies.actions.changes.membership import propose_membership
from studyvault.apps.studies.models import Member, Role
from studyvault.apps.studies.selectors import results
from studyvault.apps.vault.models import SealedFile
from studyvault.demo.driver import accept_invitation, get_administrator, get_email
from studyvault.evaluation import Results
from tests.support.world import MAPPING, World, write_manifest_csv


def read_main_result(world: World, step: int) -> Results:
    (run,) = [run for run in analyses.list_main_results(world.study) if run.step == step]
    return results.read_result(world.statistician, run)


def get_confirmatory_by_team(world: World, step: int) -> dict[str, bool]:
    """Whether each team's model of this step is confirmatory."""
    return {
        model.team: model.confirmatory for model in read_main_result(world, step).models if model.step == step
    }


def get_member(world: World, user: User) -> Member:
    return world.study.members.get(user=user, left_at=None)


def admit_member(
    world: World,
    name: str,
    role: Role = Role.INVESTIGATOR,
    proposer: User | None = None,
    countersigner: User | None = None,
    **proposal_kwargs: Any,
) -> User:
    action_kwargs = world.get_action_kwargs(proposer or world.coordinator)
    links = world.approve_proposal(
        propose_membership(
            **action_kwargs, reason="Needed", email=get_email(name), role=role, **proposal_kwargs
        ),
        countersigner,
    )
    invited_member = world.study.members.get(invitation__email=get_email(name), user=None)
    link = links.get(get_email(name)) or members.renew_invitation(
        **world.get_action_kwargs(get_administrator()), member=invited_member
    )
    return accept_invitation(link, name)


def disclose_specimens(world: World, user: User, specimens: Sequence[str]) -> SealedFile:
    action_kwargs = world.get_action_kwargs(world.coordinator)
    world.approve_proposal(
        propose_disclosure(
            **action_kwargs, member=get_member(world, user), specimens=specimens, reason="Safety"
        )
    )
    return world.study.releases.filter(person=user).last().file


def amend_manifest(world: World, rows: Mapping[str, Mapping[str, Any]]) -> None:
    draft = world.check_manifest(write_manifest_csv(rows), MAPPING)
    world.approve_proposal(
        propose_manifest(**world.get_action_kwargs(world.coordinator), draft=draft, reason="Pathology review")
    )
