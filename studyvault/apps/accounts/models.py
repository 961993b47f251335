from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.utils import timezone

from studyvault.entropy import new_id


class User(AbstractBaseUser):
    id = models.CharField(primary_key=True, max_length=20, default=new_id, editable=False)
    email = models.EmailField(unique=True)
    name = models.CharField(max_length=150)
    is_active = models.BooleanField(default=True)
    is_site_admin = models.BooleanField(default=False)
    requires_second_factor = models.BooleanField(default=False)
    times_disabled = models.PositiveIntegerField(default=0)

    USERNAME_FIELD = "email"
    objects = BaseUserManager["User"]()

    def get_session_auth_hash(self) -> str:
        # Re-enabling an account must not make its earlier sessions valid again.
        return f"{super().get_session_auth_hash()}:{self.times_disabled}"


class Invitation(models.Model):
    """A one-time link, stored as a hash. One with a blank `email` creates the site's first administrator.

    `appointed_by` is the administrator who invited a further one. `delivery` is blank if no e-mail was attempted.
    """

    class Delivery(models.TextChoices):
        EMAILED = "emailed"
        FAILED = "failed"

    id = models.CharField(primary_key=True, max_length=20, default=new_id, editable=False)
    email = models.EmailField(blank=True)
    token_hash = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()
    accepted_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    revoked = models.BooleanField(default=False)
    description = models.TextField(blank=True)
    delivery = models.CharField(max_length=10, choices=Delivery, blank=True)
    appointed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    @property
    def makes_first_admin(self) -> bool:
        return not self.email

    @property
    def makes_admin(self) -> bool:
        return self.makes_first_admin or self.appointed_by_id is not None

    @property
    def is_expired(self) -> bool:
        return self.expires_at <= timezone.now()
