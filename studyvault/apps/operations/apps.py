from django.apps import AppConfig
from django.db.backends.signals import connection_created

from studyvault.apps.jobs import registry
from studyvault.apps.operations.postgresql import install_transaction_settings


class OperationsConfig(AppConfig):
    name = "studyvault.apps.operations"

    def ready(self) -> None:
        connection_created.connect(install_transaction_settings)
        registry.BEFORE_COMMIT_HOOKS.append(lock_study_row)
        registry.PERIODIC_TASKS.append("studyvault.apps.operations.tasks.clear_expired_sessions")


def lock_study_row(study_id: str) -> None:
    from studyvault.apps.studies.models import Study

    Study.objects.select_for_update().filter(id=study_id).values("id").first()
