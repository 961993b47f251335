from django.apps import AppConfig


class ReportsConfig(AppConfig):
    name = "studyvault.apps.reports"

    def ready(self) -> None:
        from studyvault.apps.reports.feature import FEATURE
        from studyvault.apps.studies.registry import register_feature

        register_feature(FEATURE)
