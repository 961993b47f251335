from django.db import models
from django.utils import timezone

from studyvault import entropy
from studyvault.apps.jobs.registry import JOB_KINDS
from studyvault.apps.vault.models import SealedFile


class Job(models.Model):
    """A unit of background work. `due_at` is the expiry of its lease."""

    class State(models.TextChoices):
        WAITING = "waiting"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    class Interruption(models.TextChoices):
        """Why a job is postponed or has stopped, where its input is not the cause. Unlike `error`, it has no content."""

        STORAGE = "storage"
        TIMEOUT = "timeout"
        MEMORY = "memory"
        CANCELLED_BY_OWNER = "owner"
        CANCELLED_BY_STAFF = "staff"

    PENDING_STATES = (State.WAITING, State.RUNNING)
    IS_POSTPONED = models.Q(state=State.WAITING, interruption=Interruption.STORAGE)
    IS_CLAIMABLE = models.Q(state=State.WAITING, attempts_left__gt=0, interruption="")
    # Excludes a job that was cancelled along with its subject, such as a withdrawn proposal.
    IS_RETRYABLE = models.Q(state=State.FAILED) | (
        models.Q(state=State.CANCELLED) & ~models.Q(interruption="")
    )

    id = models.CharField(primary_key=True, max_length=20, default=entropy.new_id)
    study_id = models.CharField(max_length=20, db_index=True)
    kind = models.CharField(max_length=30)
    subject_id = models.CharField(max_length=20, help_text="The row that the job works on")
    owner_id = models.CharField(
        max_length=20, blank=True, help_text="The person it works for, if it is private"
    )
    state = models.CharField(max_length=10, choices=State, default=State.WAITING)
    attempt = models.PositiveSmallIntegerField(default=0)
    attempts_left = models.PositiveSmallIntegerField(default=3)
    due_at = models.DateTimeField(default=timezone.now, help_text="When the sweeper should step in")
    progress = models.FloatField(default=0)
    error = models.ForeignKey(SealedFile, models.PROTECT, null=True, related_name="+")
    interruption = models.CharField(max_length=10, choices=Interruption, blank=True, default="")
    dismissed = models.BooleanField(default=False, help_text="Its failure is no longer announced")
    created_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True, help_text="When its latest attempt began")

    class Meta:
        indexes = [models.Index(fields=["state", "due_at"], name="jobs_due")]

    @property
    def pending(self) -> bool:
        return self.state in self.PENDING_STATES

    @property
    def retryable(self) -> bool:
        return self.state == self.State.FAILED or (
            self.state == self.State.CANCELLED and self.interruption != ""
        )

    @property
    def title(self) -> str:
        """A name that depends only on the job's kind."""
        return JOB_KINDS[self.kind].title
