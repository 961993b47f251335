"""The two-signature change that applies the stopping rule, and releases the next tranche."""

from collections.abc import Mapping

from studyvault.apps.accounts.models import User
from studyvault.apps.jobs.models import Job
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies import analyses, gate, tranches
from studyvault.apps.studies.actions import leak_checks, releases, scoring
from studyvault.apps.studies.actions.changes.stage import require_absence_reasons
from studyvault.apps.studies.actions.proposals import open_proposal
from studyvault.apps.studies.audit import action
from studyvault.apps.studies.changes import Change, Facts, Files
from studyvault.apps.studies.models import Proposal, Role, Study, Team
from studyvault.apps.studies.permissions import require_member, require_signed_plan
from studyvault.apps.studies.selectors.tranches import load_split
from studyvault.apps.tranches.selectors import require_pending_look
from studyvault.apps.vault.actions import seal_file
from studyvault.errors import Refusal
from studyvault.protocol import codes, sheets
from studyvault.protocol.scoring import ScoringRequest
from studyvault.protocol.tranches import LOOK_EVENT, add_arrived_tranche, select_specimens, select_tranches
from studyvault.records.manifest import Column, Manifest
from studyvault.records.release import CodeKey, LeakCheck, Note, Split
lazy from studyvault.protocol.leaks import check_release
lazy from studyvault.protocol.looks import compute_look


class LookChange(Change):
    kind = tranches.LOOK_PROPOSAL_KIND

    def get_title(self, proposal: Proposal) -> str:
        return f"Take the look after tranche {proposal.facts['tranche']}"

    def describe_effect(self, proposal: Proposal) -> str:
        return (
            "Every member learns whether each team continues or stops. A team that continues gets the next "
            "tranche's codes. Only the statistician and any unblinded auditor see the figures."
        )

    def get_basis(self, study: Study) -> Facts:
        return super().get_basis(study) | {
            "locks": sorted(study.locks.values_list("id", flat=True)),
            "looks": len(tranches.list_looks(study)),
        }

    def check_allowed(self, study: Study, facts: Facts) -> None:
        require_pending_look(study)

    def prepare_files(self, job: Job, proposal: Proposal) -> Files:
        study, tranche = proposal.study, proposal.facts["tranche"]
        assert study.manifest is not None
        plan, locks = analyses.list_plans_in_force(study)[0][1], tranches.list_scored_locks(study)
        request = ScoringRequest(
            step=proposal.facts["step"],
            plan=plan,
            planned=True,
            manifest=study.manifest.file_id,
            split=tranches.get_split_id(study),
            seed=scoring.get_scoring_seed(study),
            locks=[analyses.build_scored_lock(lock) for lock in locks],
        )
        look = compute_look(request, tranche, lambda file_id: gate.read_file(job, file_id, "look"))
        continuing_lock_ids = {decision.lock for decision in look.decisions if decision.continues}
        teams = [lock.team for lock in locks if lock.id in continuing_lock_ids]
        manifest = gate.load_document(Manifest, job, study.manifest.file, "release")
        split, files = load_split(job, study, "release"), Files()
        if plan.tranche_source == "arriving":
            split = add_arrived_tranche(manifest, split)
        if plan.tranche_source == "arriving" and teams:
            leak_check = _check_arrived_tranche(job, proposal, manifest, split)
            files["leak_check"] = seal_file(leak_check, study_id=study.id, kind="leak_check")
        for team in teams:
            files |= _build_team_files(
                job, proposal, team, select_tranches(manifest, split, tranche + 1), split
            )
        return files | {
            "look": seal_file(look, study_id=study.id, kind="look"),
            "split": seal_file(split, study_id=study.id, kind="split"),
        }

    def apply(self, study: Study, user: User, entry: Entry) -> dict[str, str]:
        releases.apply_releases(study, entry)
        return {}


def _build_team_files(job: Job, proposal: Proposal, team: Team, manifest: Manifest, split: Split) -> Files:
    """`manifest` holds only the specimens that `team` is to have."""
    study, step, files = proposal.study, proposal.facts["step"], Files()
    key = gate.load_document(CodeKey, job, team.key_id or "", "release")
    if uncoded_specimens := set(manifest.specimens) - set(key.specimens):
        key = codes.extend_code_key(
            gate.read_file(job, study.secret, "release"), team.prefix, key, uncoded_specimens
        )
        files[f"key/{team.id}"] = seal_file(key, study_id=study.id, kind="code_key", team_id=team.id)
    sheet = sheets.build_step_sheet(manifest, key, step, releases.get_withheld_columns(job, proposal), split)
    return files | {
        f"release/{step}/{team.id}": seal_file(sheet, study_id=study.id, kind="release", team_id=team.id)
    }


def _check_arrived_tranche(job: Job, proposal: Proposal, manifest: Manifest, split: Split) -> LeakCheck:
    """Check the new specimens' columns, and whether membership of a tranche predicts the outcome."""
    plan, arrived = require_signed_plan(proposal.study), select_specimens(manifest, set(split.tranches[-1]))
    columns = sheets.list_blind_columns(
        arrived, proposal.facts["step"], releases.get_withheld_columns(job, proposal)
    )
    labels = {name: f"tranche {number}" for number, names in enumerate(split.tranches, 1) for name in names}
    hidden = select_specimens(manifest, labels)
    membership = Column(
        name="tranche", role="cohort", release="step1", levels=[labels[name] for name in hidden.specimens]
    )
    checks = [check_release(arrived, plan, columns, None), check_release(hidden, plan, [membership], None)]
    check = LeakCheck(
        columns=[name for item in checks for name in item.columns],
        leaks=[leak for item in checks for leak in item.leaks],
        notes=[note for item in checks for note in item.notes],
    )
    return leak_checks.omit_answered_leaks(job, check, proposal.study.proposals.filter(kind="stage"))


@action("propose_look")
def propose_look(*, user: User, study: Study, absent: Mapping[str, str] | None = None) -> Proposal:
    """`absent` gives a reason for each team (by ID) that has not locked the current tranche. Such a team stops."""
    require_member(user, study, Role.COORDINATOR)
    require_pending_look(study)
    if tranches.accepts_additions(study) and len(absent or {}) < len(tranches.list_active_teams(study)):
        _require_arrived_tranche(user, study)
    reasons = {team: reason.strip() for team, reason in (absent or {}).items() if reason.strip()}

    def get_terms() -> tuple[str, Facts]:
        require_pending_look(study)
        require_absence_reasons(study, study.open_step, reasons)
        tranche = len(tranches.list_looks(study)) + 1
        return LOOK_EVENT, {"step": study.open_step, "tranche": tranche, "absent": sorted(reasons)}

    note = seal_file(Note(absent=reasons), study_id=study.id, kind="note")
    return open_proposal(LookChange(), user, study, get_terms, {"note": note})


def _require_arrived_tranche(user: User, study: Study) -> None:
    """The refusal precedes the look, so that it cannot depend on whether a team continues."""
    assert study.manifest is not None
    manifest = gate.load_document(Manifest, user, study.manifest.file, "look")
    if not add_arrived_tranche(manifest, load_split(user, study, "look")).tranches[-1]:
        raise Refusal(
            "A look releases the next tranche, so add its specimens first, by an amendment of the manifest.",
            code="tranche_not_arrived",
        )
