"""Runs, and the applications of their models."""

from django.db import models

from studyvault.apps.accounts.models import User
from studyvault.apps.jobs.models import Job
from studyvault.apps.studies.models import Draft, Study, Team
from studyvault.apps.studies.models.base import TimestampedModel
from studyvault.apps.vault.models import SealedFile


class Run(TimestampedModel):
    """One fit of a recipe. `basis` is the release that it is fitted on, and `step` is that release's step.

    Once it has finished, `files` names a headline, a report and a model. The last two may be empty files, so
    that the table does not reveal whether the fit produced a model.
    """

    study = models.ForeignKey(Study, models.PROTECT, related_name="runs")
    team = models.ForeignKey(Team, models.PROTECT, related_name="+")
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    step = models.PositiveSmallIntegerField()
    basis = models.ForeignKey(SealedFile, models.PROTECT, related_name="+")
    request = models.ForeignKey(SealedFile, models.PROTECT, related_name="+")
    files = models.JSONField(default=dict)
    job = models.ForeignKey(Job, models.PROTECT, related_name="+")


class Application(TimestampedModel):
    """A run's model applied to a `source` of features. It has a `draft` once its job is done."""

    run = models.ForeignKey(Run, models.PROTECT, related_name="applications")
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    source = models.CharField(max_length=20)
    job = models.ForeignKey(Job, models.PROTECT, related_name="+")
    draft = models.ForeignKey(Draft, models.PROTECT, null=True, related_name="+")
