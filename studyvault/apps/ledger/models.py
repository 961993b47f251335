from functools import cached_property

from django.db import models

from studyvault import entropy
from studyvault.records.ledger import Header, Receipt


class Entry(models.Model):
    """A ledger entry. `text` is its canonical, hashed header. Other columns repeat header fields for queries."""

    id = models.CharField(primary_key=True, max_length=20, default=entropy.new_id)
    study_id = models.CharField(max_length=20)
    chain = models.CharField(max_length=6)
    position = models.PositiveIntegerField()
    event = models.CharField(max_length=40)
    actor_id = models.CharField(max_length=20, blank=True)
    time = models.DateTimeField()
    text = models.TextField()
    hash = models.CharField(max_length=64)
    public_key = models.CharField(max_length=64)
    signature = models.CharField(max_length=128)

    append_only = True

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["study_id", "chain", "position"], name="one_entry_a_position")
        ]
        indexes = [
            models.Index(fields=["study_id", "chain", "event", "position"], name="entries_by_event"),
            models.Index(fields=["study_id", "chain", "actor_id", "position"], name="entries_by_actor"),
        ]

    @cached_property
    def header(self) -> Header:
        return Header.model_validate_json(self.text)

    @property
    def receipt(self) -> Receipt:
        return Receipt(
            study=self.study_id,
            chain=self.header.chain,
            position=self.position,
            hash=self.hash,
            public_key=self.public_key,
            signature=self.signature,
            text=self.text,
        )
