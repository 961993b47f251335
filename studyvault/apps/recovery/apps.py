from django.apps import AppConfig


class RecoveryConfig(AppConfig):
    name = "studyvault.apps.recovery"

    def ready(self) -> None:
        from studyvault.apps.recovery.feature import FEATURE
        from studyvault.apps.studies.registry import register_feature

        register_feature(FEATURE)
