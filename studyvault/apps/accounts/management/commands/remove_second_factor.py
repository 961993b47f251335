from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from studyvault.apps.accounts.actions import reset_account
from studyvault.apps.accounts.models import User


class Command(BaseCommand):
    help = "Remove the second factor of someone who has lost both their app and their recovery codes."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("email")

    def handle(self, *args: Any, email: str, **options: Any) -> None:
        user = User.objects.filter(email__iexact=email, authenticator__isnull=False).first()
        if user is None:
            raise CommandError(f"No account with the address {email} has a second factor.", returncode=2)
        self.stdout.write(reset_account(user, second_factor=True))
