"""Moving to the next stage, with whatever that releases."""

from collections.abc import Mapping, Sequence

from studyvault.apps.accounts.models import User
from studyvault.apps.jobs.models import Job
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies import gate, stages
from studyvault.apps.studies.actions import releases, scoring
from studyvault.apps.studies.actions.proposals import open_proposal
from studyvault.apps.studies.audit import action
from studyvault.apps.studies.changes import Change, Facts, Files
from studyvault.apps.studies.exposure import record_exposure
from studyvault.apps.studies.models import Exposure, Proposal, Role, Stage, Study
from studyvault.apps.studies.permissions import require_member
from studyvault.apps.studies.selectors.design import read_outline
from studyvault.apps.studies.stages import TRANSITIONS_BY_EVENT, require_next_transition
from studyvault.apps.vault.actions import seal_file
from studyvault.errors import Refusal
from studyvault.evaluation.results import METHOD_VERSION
from studyvault.records.manifest import Manifest, Outline
from studyvault.records.release import Note


class StageChange(Change):
    kind = "stage"

    def get_title(self, proposal: Proposal) -> str:
        return TRANSITIONS_BY_EVENT[proposal.event].title

    def describe_effect(self, proposal: Proposal) -> str:
        return TRANSITIONS_BY_EVENT[proposal.event].effect

    def get_basis(self, study: Study) -> Facts:
        members = study.members.filter(left_at=None).values_list("id", flat=True)
        basis = super().get_basis(study) | {
            "members": sorted(members),
            "locks": sorted(study.locks.filter(step__lt=3).values_list("id", flat=True)),
        }
        transition = stages.get_next_transition(study)
        if transition and transition.target_stage == Stage.RESULTS_RELEASED:
            # A summary that was prepared before an upgrade holds the earlier method's figures.
            basis["method_version"] = METHOD_VERSION
        return basis

    def check_allowed(self, study: Study, facts: Facts) -> None:
        require_next_transition(study)

    def prepare_files(self, job: Job, proposal: Proposal) -> Files:
        study, transition = proposal.study, TRANSITIONS_BY_EVENT[proposal.event]
        if transition.target_stage == Stage.RESULTS_RELEASED:
            return releases.build_summary(job, study)
        if transition.opened_step is None or study.manifest is None:
            return {}
        manifest = gate.load_document(Manifest, job, study.manifest.file, "release")
        if transition.opened_step == 3:
            files, sections = releases.build_full_data(job, study, manifest)
        else:
            files, sections = releases.build_step_release(job, proposal, manifest, transition.opened_step)
        return files | releases.seal_preview(study, sections, is_blind=transition.opened_step == 1)

    def apply(self, study: Study, user: User, entry: Entry) -> dict[str, str]:
        study.stage = TRANSITIONS_BY_EVENT[entry.event].target_stage
        study.save(update_fields=["stage"])
        releases.apply_releases(study, entry)
        if study.stage == Stage.STEP2_OPEN and study.split:
            for member in study.members.filter(role=Role.INVESTIGATOR, left_at=None):
                if member.user:
                    record_exposure(
                        study, member.user, Exposure.Extent.TRAINING, study.split, "the Step 2 release"
                    )
        scoring.score_closed_steps(study)
        return {}


@action("propose_stage")
def propose_stage(
    *, user: User, study: Study, absent: Mapping[str, str] | None = None, withheld: Sequence[str] = ()
) -> Proposal:
    """`absent` gives a reason for each team (by ID) that has not locked. `withheld` names columns not to release."""
    require_member(user, study, Role.COORDINATOR)
    transition = require_next_transition(study)
    if withheld:
        _check_withheld_columns(read_outline(user, study), transition, withheld)
    reasons = {team: reason.strip() for team, reason in (absent or {}).items() if reason.strip()}

    def get_terms() -> tuple[str, Facts]:
        if require_next_transition(study) != transition:
            raise Refusal("The study has just moved to another stage.", code="stage_changed")
        require_absence_reasons(study, transition.closed_step, reasons)
        return transition.event, {"absent": sorted(reasons)}

    note = seal_file(Note(absent=reasons, withheld=sorted(set(withheld))), study_id=study.id, kind="note")
    return open_proposal(StageChange(), user, study, get_terms, {"note": note})


def require_absence_reasons(study: Study, step: int | None, reasons: Mapping[str, str]) -> None:
    """Refuse unless `reasons` has the IDs of exactly the teams that have yet to lock in `step`."""
    teams = stages.list_teams_without_lock(study, step)
    if team_names := [team.name for team in teams if team.id not in reasons]:
        raise Refusal(
            f"Not yet locked: {', '.join(team_names)}. Wait, or give a reason for recording each as absent.",
            code="teams_not_locked",
            team_names=team_names,
        )
    if reasons.keys() - {team.id for team in teams}:
        raise Refusal(
            "Only a team that has not locked in the closing step can be recorded as absent.",
            code="team_not_absent",
        )


def _check_withheld_columns(outline: Outline, transition: stages.Transition, withheld: Sequence[str]) -> None:
    if unknown_names := set(withheld) - {column.name for column in outline.columns}:
        raise Refusal(
            f"The manifest has no column “{min(unknown_names)}” to withhold.",
            code="unknown_column",
            column=min(unknown_names),
        )
    if transition.opened_step not in (1, 2):
        raise Refusal("Columns are withheld when Step 1 or Step 2 opens.", code="cannot_withhold_columns")
