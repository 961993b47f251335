"""A person's notifications. They are derived from a study's state, so each ends when its cause does.

Each depends only on what its recipient may already see, and none opens a sealed file.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from django.db.models import Q
from django.urls import reverse

from studyvault.apps.accounts.models import Invitation, User
from studyvault.apps.accounts.selectors import is_email_configured
from studyvault.apps.measurements.models import Share
from studyvault.apps.studies.changes import CHANGES
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.links import PageLink
from studyvault.apps.studies.models import Proposal, Read, Stage, Study
from studyvault.apps.studies.models.members import STAFF_ACCESS_ROLES, TEAM_ROLES
from studyvault.apps.studies.presenters import status
from studyvault.apps.studies.selectors import jobs


class Kind(StrEnum):
    SIGNATURE = "signature"
    RELEASE = "release"
    CORRECTION = "correction"
    REJECTION = "rejection"
    FAILED_JOB = "failed_job"
    INVITATION = "invitation"


@dataclass(frozen=True)
class Notification:
    """`subject_id` identifies its cause within `study`, and is empty if it is not to be e-mailed."""

    study: Study
    kind: Kind
    link: PageLink
    subject_id: str

    @property
    def key(self) -> str:
        return f"{self.study.id}:{self.kind}:{self.subject_id}"

    @property
    def path(self) -> str:
        return reverse(f"study:{self.link.page}", args=[self.study.id, *filter(None, [self.link.subject])])


def list_user_notifications(user: User) -> list[Notification]:
    """List the notifications of `user` in all studies."""
    condition = Q(members__user=user, members__left_at=None)
    if user.is_site_admin:
        condition |= Q(proposals__kind="membership", proposals__state=Proposal.State.OPEN)
        condition |= Q(members__role__in=STAFF_ACCESS_ROLES, members__user=None, members__left_at=None)
    studies = Study.objects.filter(condition).distinct().order_by("name", "id")
    return [item for study in studies for item in list_notifications(Viewer(user, study.id))]


def list_notifications(viewer: Viewer) -> list[Notification]:
    """List the notifications in one study. `viewer` is a member of it, or a site administrator."""
    sources = [_iter_signatures, _iter_unsent_invitations]
    if viewer.member:
        sources += [_iter_rejections, _iter_releases, _iter_shares, _iter_failed_jobs]
    return [notification for source in sources for notification in source(viewer)]


def _iter_signatures(viewer: Viewer) -> Iterator[Notification]:
    study = viewer.study
    for task in status.list_user_tasks(viewer):
        if task.page == "proposal":
            # A proposer has just made the proposal, so only the countersigner needs an e-mail.
            is_own = study.proposals.filter(id=task.subject, proposer=viewer.user).exists()
            yield Notification(study, Kind.SIGNATURE, task, "" if is_own else task.subject)
        elif task.signature:
            yield Notification(study, Kind.SIGNATURE, task, f"{task.signature}:{study.stage}")


def _iter_rejections(viewer: Viewer) -> Iterator[Notification]:
    """A rejection is listed for the proposer until they have opened it."""
    for proposal in viewer.study.proposals.filter(proposer=viewer.user, files__has_key="rejection"):
        if not _has_read(viewer, proposal.files["rejection"]):
            title = CHANGES[proposal.kind].get_title(proposal)
            link = PageLink(f"See why your proposal was turned down: {title}", "proposal", proposal.id)
            yield Notification(viewer.study, Kind.REJECTION, link, proposal.id)


def _iter_releases(viewer: Viewer) -> Iterator[Notification]:
    """A release is listed for its recipients until they open it, or a later one takes its place."""
    study = viewer.study
    if viewer.role not in TEAM_ROLES or study.stage == Stage.CLOSED:
        return
    for release in study.releases.filter(file__in=viewer.released_file_ids).select_related("file", "entry"):
        if not viewer.can_open(release.file) or _has_read(viewer, release.file_id) or release.replacement:
            continue
        if release.is_correction:
            link = PageLink(f"See what changed: {release.title}", "release_changes", release.file_id)
            yield Notification(study, Kind.CORRECTION, link, release.id)
        elif release.file.kind == "summary":
            link = PageLink("Read the blind-safe summary", "summary")
            yield Notification(study, Kind.RELEASE, link, release.id)
        elif release.person_id or (release.team_id and release.step == study.open_step):
            yield Notification(
                study, Kind.RELEASE, PageLink(f"Download: {release.title}", "team"), release.id
            )
    if study.stage == Stage.STEP3:
        for task in status.list_user_tasks(viewer):
            if task.page == "unblind":
                yield Notification(study, Kind.RELEASE, task, "step3")


def _iter_shares(viewer: Viewer) -> Iterator[Notification]:
    if viewer.team is None or viewer.study.open_step not in (1, 2):
        return
    for share in Share.objects.filter(team=viewer.team).select_related("file"):
        if viewer.can_open(share.file) and not _has_read(viewer, share.file_id):
            link = PageLink("Download the shared measurements", "measurements")
            yield Notification(viewer.study, Kind.RELEASE, link, share.id)


def _iter_failed_jobs(viewer: Viewer) -> Iterator[Notification]:
    for job in jobs.list_stopped_jobs(viewer).exclude(interruption="owner"):
        # Whether a job of the study fails can depend on outcomes. Its coordinator is told.
        if job.owner_id or not viewer.must_accept_exposure:
            link = PageLink(f"A job did not finish: {job.title}", "job", job.id)
            yield Notification(viewer.study, Kind.FAILED_JOB, link, f"{job.id}:{job.attempt}")


def _iter_unsent_invitations(viewer: Viewer) -> Iterator[Notification]:
    """List for an administrator the invitations that reached no mailbox, and that only they can renew."""
    if not viewer.user.is_site_admin:
        return
    pending = viewer.study.members.filter(role__in=STAFF_ACCESS_ROLES, user=None, left_at=None)
    for member in pending.select_related("invitation"):
        if member.is_staff and viewer.study.stage == Stage.CLOSED:
            continue
        if member.invitation.delivery == Invitation.Delivery.FAILED or not is_email_configured():
            text = f"The invitation of {member.label} was not e-mailed. Pass on a new link if they have none"
            yield Notification(viewer.study, Kind.INVITATION, PageLink(text, "administer"), member.id)


def _has_read(viewer: Viewer, file_id: str) -> bool:
    return Read.objects.filter(user=viewer.user, file=file_id).exists()
