"""Where a study stands for one person: what they are blind to, whom it waits for, and what they can do next."""

from collections.abc import Iterator

from studyvault.apps.studies import changes, hooks, restores, stages
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.links import PageLink
from studyvault.apps.studies.models import Exposure, Role, Stage
from studyvault.apps.studies.presenters import method_notices
from studyvault.apps.studies.selectors import reviews
from studyvault.apps.studies.selectors.reviews import list_open_proposals
from studyvault.records.restores import EVENTS_ALLOWED_WHILE_WAITING


def describe_blindness(viewer: Viewer) -> tuple[bool, str]:
    """Whether the person is still blind to any outcome, and a sentence that says to what."""
    if viewer.is_coordinator:
        return False, "You hold the outcomes" + (
            "." if viewer.can_see_step(1) else ", and are blind to predictions and results."
        )
    if viewer.role == Role.UNBLINDED_AUDITOR:
        return False, "You may read outcomes and embargoed results. Your reads are recorded."
    extents = {exposure.extent for exposure in viewer.exposures if exposure.study_id == viewer.study.id}
    if Exposure.Extent.ALL in extents:
        return False, "You have seen outcomes or results." if viewer.is_staff else "You have unblinded."
    if any(exposure.study_id != viewer.study.id for exposure in viewer.exposures):
        return False, "You have seen outcomes of these subjects in another study."
    if Exposure.Extent.DECLARED in extents:
        return False, "You have declared outside knowledge of outcomes."
    if Exposure.Extent.LOST in extents:
        return False, "You may have seen outcomes or results in a period that a restore lost."
    known_outcomes = " and ".join(
        str(Exposure.Extent(extent).label) for extent in sorted(extents, reverse=True)
    )
    if known_outcomes:
        return True, f"You know {known_outcomes}, and are blind to the rest."
    return True, "You are blind to every outcome."


def describe_waiting(viewer: Viewer) -> str:
    """What the next transition waits for. For anyone but staff it depends only on the public chain's facts."""
    study, transition = viewer.study, stages.get_next_transition(viewer.study)
    if transition is None:
        return ""
    if restores.is_waiting(study):
        return (
            "Waiting for the coordinator and the statistician to account for the period that a restore lost."
        )
    if teams := stages.list_teams_without_lock(study, transition.closed_step):
        return f"Waiting for a lock from {', '.join(team.name for team in teams)}."
    # Whether findings block the release depends on outcomes and embargoed results.
    is_withheld = viewer.is_blind_statistician and transition.target_stage >= Stage.RESULTS_RELEASED
    if viewer.is_staff and not is_withheld and (failures := stages.get_guard_failures(study, transition)):
        return " ".join(failures)
    return f"Waiting for the coordinator and the statistician to {transition.title[0].lower()}{transition.title[1:]}."


def list_user_tasks(viewer: Viewer) -> list[PageLink]:
    open_proposals = list_open_proposals(viewer)
    tasks, is_waiting = [], restores.is_waiting(viewer.study)
    for proposal in open_proposals:
        is_blocked = is_waiting and proposal.event not in EVENTS_ALLOWED_WHILE_WAITING
        title = changes.CHANGES[proposal.kind].get_title(proposal)
        if reviews.get_stale_reason(proposal):
            if proposal.proposer_id == viewer.user.id:
                tasks.append(PageLink(f"Withdraw your stale proposal: {title}", "proposal", proposal.id))
        elif reviews.is_next_signer(viewer.user, proposal) and not is_blocked:
            verb = "countersign" if proposal.signed_id else "sign"
            tasks.append(PageLink(f"Review and {verb}: {title}", "proposal", proposal.id))
    if is_waiting:
        return tasks + [task for task in _list_feature_tasks(viewer) if task.page == "restore"]
    if viewer.is_coordinator and not any(proposal.kind == "stage" for proposal in open_proposals):
        tasks += _list_coordinator_tasks(viewer)
    elif viewer.is_statistician:
        tasks += _list_statistician_tasks(viewer)
    elif viewer.member and viewer.member.team:
        tasks += _list_investigator_tasks(viewer)
    return tasks + _list_feature_tasks(viewer)


def _list_feature_tasks(viewer: Viewer) -> list[PageLink]:
    return [task for hook in hooks.USER_TASKS for task in hook(viewer)]


def _list_coordinator_tasks(viewer: Viewer) -> Iterator[PageLink]:
    study, transition = viewer.study, stages.get_next_transition(viewer.study)
    if study.manifest is None:
        yield PageLink("Upload the manifest", "manifest")
    if study.stage == Stage.SETUP and not study.members.filter(role=Role.INVESTIGATOR, left_at=None).exists():
        yield PageLink("Add teams and invite their investigators", "members")
    if study.open_step in (1, 2) and study.teams.filter(locks=None).exists():
        yield PageLink("Download the code keys, to label each team's specimens", "members")
    if transition and not stages.get_guard_failures(study, transition):
        absent_teams = stages.list_teams_without_lock(study, transition.closed_step)
        suffix = ", recording teams as absent" if absent_teams else ""
        yield PageLink(f"Propose: {transition.title}{suffix}", "propose_stage")


def _list_statistician_tasks(viewer: Viewer) -> Iterator[PageLink]:
    study = viewer.study
    if study.manifest and study.plan is None:
        if study.plan_draft:
            yield PageLink("Sign the plan", "sign_plan", signature="plan")
        else:
            yield PageLink("Write the plan", "edit_plan", signature="plan")
    if notice := method_notices.get_rescoring_notice(viewer):
        yield PageLink(notice, "rescore")
    if study.results.exists():
        yield PageLink(
            "Read the results" + (" (under embargo)" if study.stage < Stage.RESULTS_RELEASED else ""),
            "results",
        )


def _list_investigator_tasks(viewer: Viewer) -> Iterator[PageLink]:
    study, team = viewer.study, viewer.team
    if viewer.must_register:
        yield PageLink("Register your Step 1 model", "register", signature="registration")
    elif (
        team and study.open_step in (1, 2) and team in stages.list_teams_without_lock(study, study.open_step)
    ):
        yield PageLink(
            f"Download your release, then upload and lock your Step {study.open_step} predictions", "team"
        )
    if study.stage >= Stage.RESULTS_RELEASED:
        yield PageLink("Read the blind-safe summary", "summary")
    if viewer.is_unblinded:
        yield PageLink("Read the full results and download the full data", "results")
    elif study.stage >= Stage.STEP3:
        yield PageLink("Choose whether to unblind", "unblind")
