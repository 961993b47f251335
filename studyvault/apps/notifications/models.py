from django.db import models

from studyvault.apps.accounts.models import User


class Delivery(models.Model):
    """Records that the notification `key` was e-mailed to `user`, so that it is sent once.

    Until `is_sent`, the row is one worker's claim, which another may take over after `claimed_until`.
    """

    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    key = models.CharField(max_length=100)
    claimed_until = models.DateTimeField()
    is_sent = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "key"], name="one_delivery_a_key")]
