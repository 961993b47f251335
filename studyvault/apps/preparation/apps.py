from django.apps import AppConfig


class PreparationConfig(AppConfig):
    name = "studyvault.apps.preparation"

    def ready(self) -> None:
        from studyvault.apps.preparation.feature import FEATURE
        from studyvault.apps.studies.registry import register_feature

        register_feature(FEATURE)
