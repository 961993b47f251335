"""A study's teams and members."""

from typing import ClassVar

from django.db import models

from studyvault.apps.accounts.models import Invitation, User
from studyvault.apps.studies.models.base import SelectJobManager, TimestampedModel
from studyvault.apps.studies.models.study import Study
from studyvault.apps.vault.models import SealedFile


class Role(models.TextChoices):
    COORDINATOR = "coordinator"
    STATISTICIAN = "statistician"
    INVESTIGATOR = "investigator"
    ANALYST = "analyst", "Outside analyst"
    BLIND_AUDITOR = "blind_auditor", "Blind auditor"
    UNBLINDED_AUDITOR = "unblinded_auditor", "Unblinded auditor"


TEAM_ROLES = (Role.INVESTIGATOR, Role.ANALYST)
AUDITOR_ROLES = (Role.BLIND_AUDITOR, Role.UNBLINDED_AUDITOR)
# An unblinded auditor reads what the statistician reads.
STAFF_ACCESS_ROLES = (Role.COORDINATOR, Role.STATISTICIAN, Role.UNBLINDED_AUDITOR)


class CurrentTeamManager(SelectJobManager["Team"]):
    def get_queryset(self) -> models.QuerySet[Team]:
        return super().get_queryset().filter(removed_at=None)


class Team(TimestampedModel):
    """`prefix` starts each of the team's codes. `key` maps them to specimens, and is null until the first release."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="teams")
    name = models.CharField(max_length=80)
    prefix = models.CharField(max_length=2)
    key = models.ForeignKey(SealedFile, models.PROTECT, null=True, related_name="+")
    removed_at = models.DateTimeField(null=True)

    # `study.teams` uses the first manager. A removed team's row stays for the ledger and its former members.
    objects: ClassVar[CurrentTeamManager] = CurrentTeamManager()
    including_removed: ClassVar[models.Manager[Team]] = models.Manager()

    class Meta:
        ordering = ["prefix"]
        constraints = [models.UniqueConstraint(fields=["study", "prefix"], name="one_team_a_prefix")]


class Member(TimestampedModel):
    """`user` is null until the invitation is accepted. An analyst's `team` is the one that named them."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="members")
    invitation = models.OneToOneField(Invitation, models.PROTECT, related_name="+")
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="memberships")
    role = models.CharField(max_length=20, choices=Role)
    team = models.ForeignKey(Team, models.PROTECT, null=True, related_name="members")
    left_at = models.DateTimeField(null=True)

    class Meta(TimestampedModel.Meta):
        constraints = [
            models.UniqueConstraint(
                fields=["study", "user"], condition=models.Q(left_at=None), name="one_role"
            ),
            models.CheckConstraint(
                condition=models.Q(
                    role__in=["coordinator", "statistician", "blind_auditor", "unblinded_auditor"], team=None
                )
                | models.Q(role__in=["investigator", "analyst"], team__isnull=False),
                name="staff_have_no_team",
            ),
        ]

    @property
    def is_staff(self) -> bool:
        return self.role in (Role.COORDINATOR, Role.STATISTICIAN)

    @property
    def is_auditor(self) -> bool:
        return self.role in AUDITOR_ROLES

    @property
    def has_staff_access(self) -> bool:
        return self.role in STAFF_ACCESS_ROLES

    @property
    def label(self) -> str:
        return self.user.name if self.user else self.invitation.email


class Reminder(TimestampedModel):
    """Records that a deadline reminder was sent, so that it is sent once."""

    member = models.ForeignKey(Member, models.PROTECT, related_name="+")
    due = models.DateField()
    days_before = models.SmallIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["member", "due", "days_before"], name="remind_once")]
