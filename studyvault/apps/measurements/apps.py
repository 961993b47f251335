from django.apps import AppConfig


class MeasurementsConfig(AppConfig):
    name = "studyvault.apps.measurements"

    def ready(self) -> None:
        from studyvault.apps.measurements.feature import FEATURE
        from studyvault.apps.studies.registry import register_feature

        register_feature(FEATURE)
