"""The abstract base of the models of this app and of the feature apps."""

from typing import ClassVar, Self

from django.db import models
from django.utils import timezone

from studyvault import entropy


class SelectJobManager[R: models.Model](models.Manager[R]):
    """Selects a row and its job in one query. With two, the job could be done while the row lacks its result."""

    def get_queryset(self) -> models.QuerySet[R]:
        queryset = super().get_queryset()
        return queryset.select_related("job") if hasattr(self.model, "job") else queryset


class TimestampedModel(models.Model):
    id = models.CharField(primary_key=True, max_length=20, default=entropy.new_id, editable=False)
    created_at = models.DateTimeField(default=timezone.now)

    objects: ClassVar[SelectJobManager[Self]] = SelectJobManager()

    class Meta:
        abstract = True
        ordering = ["created_at", "id"]
