"""Who may open which kind of sealed file. A kind that is not in the table opens to nobody."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from studyvault.apps.accounts.models import User
from studyvault.apps.jobs.models import Job
from studyvault.apps.studies.exposure import list_user_exposures
from studyvault.apps.studies.models import (
    Exposure,
    Lock,
    Member,
    Proposal,
    Registration,
    Release,
    Role,
    Stage,
    Study,
    Team,
)
from studyvault.apps.studies.models.members import TEAM_ROLES
from studyvault.apps.studies.permissions import get_membership
from studyvault.apps.studies.tranches import LOOK_PROPOSAL_KIND
from studyvault.apps.vault.models import SealedFile
from studyvault.protocol.model_to_data import APPLICATION_JOB
from studyvault.records.release import LeakCheck, Note, Sheet


class Viewer:
    """A user's role and exposures in a study. It caches what it reads, so create one for each request."""

    def __init__(self, user: User, study_id: str) -> None:
        self.user = user
        self.study = Study.objects.get(id=study_id)
        self.member = self._get_membership()
        self.role = self.member.role if self.member else None
        self.team = self.member.team if self.member and self.role == Role.INVESTIGATOR else None
        self.is_coordinator = self.role == Role.COORDINATOR
        self.is_statistician = self.role == Role.STATISTICIAN
        self.is_staff = self.is_coordinator or self.is_statistician
        self.is_auditor = self.member is not None and self.member.is_auditor
        self.has_staff_access = self.member is not None and self.member.has_staff_access
        self.has_statistician_access = self.has_staff_access and not self.is_coordinator
        self.holds_outcomes = self.is_coordinator or (
            self.has_staff_access and self.study.plan_id is not None
        )

    def can_open(self, file: SealedFile) -> bool:
        kind = FILE_KINDS.get(file.kind)
        if self.member is None or kind is None or file.study_id != self.study.id:
            return False
        return kind.rule(self, file) and self._is_exposed_to(file.sources)

    def can_see_step(self, step: int) -> bool:
        """Whether the step's locks and results are open to the user through their role."""
        if not self.study.has_closed(step):
            return False
        return self.has_statistician_access or (
            self.is_coordinator and self.study.stage >= Stage.RESULTS_RELEASED
        )

    @cached_property
    def exposures(self) -> list[Exposure]:
        return list(list_user_exposures(self.study.family, self.user.id))

    @property
    def knows_all_outcomes(self) -> bool:
        """Whether this study's own ledger records that the user may know every outcome."""
        extents = {exposure.extent for exposure in self.exposures if exposure.study_id == self.study.id}
        return Exposure.Extent.ALL in extents

    @cached_property
    def is_unblinded(self) -> bool:
        """Whether this is an investigator or analyst who has signed for the full data."""
        return self.role in TEAM_ROLES and self.knows_all_outcomes

    @property
    def must_accept_exposure(self) -> bool:
        """Whether reading outcomes or results would be the user's first exposure to all of these subjects."""
        return self.is_statistician and all(
            exposure.extent != Exposure.Extent.ALL for exposure in self.exposures
        )

    @property
    def is_blind_statistician(self) -> bool:
        """Whether this is a statistician who has not yet seen an outcome or a result."""
        return self.must_accept_exposure

    @cached_property
    def must_register(self) -> bool:
        plan = self.study.signed_plan
        is_required = bool(plan and plan.step1 and plan.require_registration) and not self.study.has_closed(1)
        if not is_required or self.team is None:
            return False
        return not Registration.objects.filter(team=self.team).exists()

    @cached_property
    def released_file_ids(self) -> set[str]:
        """The files that have been released to this user, to their team or to every member."""
        team_id = self.team.id if self.team else None
        releases = Release.objects.filter(study=self.study).values_list("file", "team", "person")
        return {
            file_id
            for file_id, team, person in releases
            if person == self.user.id or (person is None and team in (None, team_id))
        }

    @cached_property
    def lock_steps_by_file(self) -> dict[str, int]:
        """The first step in which a lock committed to each file."""
        locks = Lock.objects.filter(study=self.study).select_related("entry").order_by("-step")
        return {file.id: lock.step for lock in locks for file in lock.entry.header.files.values()}

    def _get_membership(self) -> Member | None:
        return get_membership(self.user, self.study)

    def _is_exposed_to(self, sources: list[str]) -> bool:
        if not sources or self.holds_outcomes or self.is_unblinded:
            return True
        return {exposure.file_id for exposure in self.exposures}.issuperset(sources)


class TeamViewer(Viewer):
    """Represents any blind investigator of a team, for `can_open`. Its user is unsaved, so the gate refuses it."""

    def __init__(self, team: Team) -> None:
        self._team = team
        super().__init__(User(id="placeholder"), team.study_id)
        has_training_outcomes = self.study.split_id and team.releases.filter(step=2).exists()
        training_exposure = Exposure(
            study=self.study, extent=Exposure.Extent.TRAINING, file_id=self.study.split_id or ""
        )
        self.exposures = [training_exposure] if has_training_outcomes else []

    def _get_membership(self) -> Member:
        return Member(study=self.study, role=Role.INVESTIGATOR, team=self._team)


Rule = Callable[[Viewer, SealedFile], bool]


@dataclass(frozen=True)
class FileKind:
    """`rule` decides who may open a file. If `reveals_outcomes`, a member of staff who opens one becomes exposed.

    `is_outcome_free` exempts a file by its content, where a separate kind would disclose that content: every
    member sees the kinds of the files that a public entry names.
    """

    rule: Rule
    reveals_outcomes: bool
    is_outcome_free: Callable[[Viewer, SealedFile, bytes], bool] | None = None


def allow_nobody(viewer: Viewer, file: SealedFile) -> bool:
    return False


def allow_staff(viewer: Viewer, file: SealedFile) -> bool:
    return viewer.has_staff_access


def allow_coordinator(viewer: Viewer, file: SealedFile) -> bool:
    return viewer.is_coordinator


def allow_outcome_holders(viewer: Viewer, file: SealedFile) -> bool:
    return viewer.holds_outcomes


def allow_full_report_readers(viewer: Viewer, file: SealedFile) -> bool:
    return viewer.holds_outcomes or viewer.is_unblinded


def can_open_reason(viewer: Viewer, file: SealedFile) -> bool:
    return viewer.has_staff_access or viewer.is_unblinded or allow_owner(viewer, file)


def allow_result_readers(viewer: Viewer, file: SealedFile) -> bool:
    return can_see_results(viewer)


def allow_own_team(viewer: Viewer, file: SealedFile) -> bool:
    return viewer.team is not None and viewer.team.id == file.team_id


def can_open_team_work(viewer: Viewer, file: SealedFile) -> bool:
    if not viewer.has_staff_access:
        return allow_own_team(viewer, file)
    return file.id in viewer.lock_steps_by_file and viewer.can_see_step(viewer.lock_steps_by_file[file.id])


def can_open_registration(viewer: Viewer, file: SealedFile) -> bool:
    return allow_own_team(viewer, file) or viewer.can_see_step(1)


def can_open_release(viewer: Viewer, file: SealedFile) -> bool:
    return viewer.holds_outcomes or (file.id in viewer.released_file_ids and not viewer.must_register)


def can_open_disclosure(viewer: Viewer, file: SealedFile) -> bool:
    return viewer.holds_outcomes or file.id in viewer.released_file_ids


def can_open_summary(viewer: Viewer, file: SealedFile) -> bool:
    return viewer.is_statistician or file.id in viewer.released_file_ids


def can_open_full_data(viewer: Viewer, file: SealedFile) -> bool:
    # An earlier version may hold a subject who has since withdrawn.
    current_release = viewer.study.releases.filter(step=3).last() if viewer.is_unblinded else None
    return viewer.can_see_step(1) or (current_release is not None and current_release.file_id == file.id)


def allow_owner(viewer: Viewer, file: SealedFile) -> bool:
    return file.owner_id == viewer.user.id


def can_open_job_error(viewer: Viewer, file: SealedFile) -> bool:
    job = Job.objects.filter(error=file).first()
    if job is not None and job.owner_id:
        return job.owner_id == viewer.user.id
    return viewer.is_statistician and viewer.holds_outcomes


def can_open_rejection(viewer: Viewer, file: SealedFile) -> bool:
    # Its writer chose the words for the proposer, so it may tell another blind person too much.
    return allow_owner(viewer, file) or (viewer.has_staff_access and not viewer.must_accept_exposure)


def can_open_code_key(viewer: Viewer, file: SealedFile) -> bool:
    is_own_key = viewer.member is not None and viewer.member.team_id == file.team_id
    return allow_outcome_holders(viewer, file) or (viewer.is_unblinded and is_own_key)


def can_open_refusal(viewer: Viewer, file: SealedFile) -> bool:
    return viewer.has_statistician_access and viewer.holds_outcomes


def has_no_leak(viewer: Viewer, file: SealedFile, content: bytes) -> bool:
    return not LeakCheck.model_validate_json(content).leaks


def has_no_reason(viewer: Viewer, file: SealedFile, content: bytes) -> bool:
    return not Note.model_validate_json(content).reason


def has_no_training_part(viewer: Viewer, file: SealedFile, content: bytes) -> bool:
    sheet = Sheet.model_validate_json(content)
    return sheet.to_predict == sheet.codes


def is_error_of_own_read(viewer: Viewer, file: SealedFile, content: bytes) -> bool:
    """A job that reads as its owner had only what the gate allows them, so its error quotes nothing more."""
    return (
        Job.objects.filter(error=file, owner_id=viewer.user.id).exclude(kind__in=JOB_READABLE_KINDS).exists()
    )


FILE_KINDS: dict[str, FileKind] = {
    "secret": FileKind(allow_nobody, reveals_outcomes=False),
    "manifest_draft": FileKind(allow_coordinator, reveals_outcomes=True),
    "identities": FileKind(allow_coordinator, reveals_outcomes=False),
    "manifest": FileKind(allow_outcome_holders, reveals_outcomes=True),
    "outline": FileKind(allow_staff, reveals_outcomes=False),
    "seed": FileKind(allow_full_report_readers, reveals_outcomes=False),
    "split": FileKind(allow_full_report_readers, reveals_outcomes=False),
    "code_key": FileKind(can_open_code_key, reveals_outcomes=False),
    "subjects": FileKind(allow_outcome_holders, reveals_outcomes=False),
    "preview": FileKind(allow_outcome_holders, reveals_outcomes=True),
    "blind_preview": FileKind(allow_outcome_holders, reveals_outcomes=False),
    "leak_check": FileKind(allow_full_report_readers, reveals_outcomes=True, is_outcome_free=has_no_leak),
    "note": FileKind(allow_full_report_readers, reveals_outcomes=True, is_outcome_free=has_no_reason),
    "reason": FileKind(can_open_reason, reveals_outcomes=False),
    "rejection": FileKind(can_open_rejection, reveals_outcomes=False),
    "release": FileKind(can_open_release, reveals_outcomes=True, is_outcome_free=has_no_training_part),
    "disclosure": FileKind(can_open_disclosure, reveals_outcomes=True),
    "summary": FileKind(can_open_summary, reveals_outcomes=True),
    "full_data": FileKind(can_open_full_data, reveals_outcomes=True),
    "registration": FileKind(can_open_registration, reveals_outcomes=False),
    "team_work": FileKind(can_open_team_work, reveals_outcomes=False),
    "result": FileKind(allow_result_readers, reveals_outcomes=True),
    "method_changes": FileKind(allow_result_readers, reveals_outcomes=True),
    "export": FileKind(allow_owner, reveals_outcomes=False),
    "job_error": FileKind(can_open_job_error, reveals_outcomes=True, is_outcome_free=is_error_of_own_read),
    "refusal": FileKind(can_open_refusal, reveals_outcomes=False),
}

# The kinds above that hold scoring results.
RESULT_KINDS = frozenset({"result", "summary", "method_changes"})

# What each job that works for the study as a whole may open. Any other job reads as its owner.
_SCORING_KINDS = {"manifest", "split", "code_key", "subjects", "registration", "team_work"}
JOB_READABLE_KINDS: dict[str, set[str]] = {
    "check_manifest": {"secret", "manifest_draft", "manifest"},
    "draw_split": {"manifest", "seed"},
    "prepare": _SCORING_KINDS | {"secret", "identities", "note", "release", "result", "leak_check"},
    "score": _SCORING_KINDS,
    "compare_methods": _SCORING_KINDS | {"result"},
}


def can_job_open(job: Job, file: SealedFile) -> bool:
    if file.study_id != job.study_id or file.kind not in JOB_READABLE_KINDS.get(job.kind, ()):
        return False
    if job.kind == APPLICATION_JOB:
        applied_lock = Lock.objects.get(id=job.subject_id)
        locked_ids = {locked_file.id for locked_file in applied_lock.entry.header.files.values()}
        is_input = file.id in locked_ids if file.kind == "team_work" else file.team_id == applied_lock.team_id
        return is_input and applied_lock.study.has_closed(applied_lock.step)
    if file.kind != "team_work":
        return True
    # Scoring a draft, or a lock whose step is still open, would let a team tune its model on hidden outcomes.
    lock = Lock.objects.filter(file=file).select_related("study").first()
    return lock is not None and (
        # A look is the one exception: its model is fixed, and the team learns only the signed decision.
        lock.study.has_closed(lock.step) or Proposal.objects.filter(job=job, kind=LOOK_PROPOSAL_KIND).exists()
    )


def can_see_results(viewer: Viewer) -> bool:
    # A result exists only once its step has closed.
    return viewer.can_see_step(1) or viewer.is_unblinded
