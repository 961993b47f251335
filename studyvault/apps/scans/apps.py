from django.apps import AppConfig


class ScansConfig(AppConfig):
    name = "studyvault.apps.scans"
    # Stored tables and migrations have this label.
    label = "findings"

    def ready(self) -> None:
        from studyvault.apps.scans.feature import FEATURE
        from studyvault.apps.studies.registry import register_feature

        register_feature(FEATURE)
