from django.apps import AppConfig
from django.db.models.signals import post_migrate

from studyvault.apps.ledger import triggers


class LedgerConfig(AppConfig):
    name = "studyvault.apps.ledger"

    def ready(self) -> None:
        post_migrate.connect(triggers.install_triggers)
