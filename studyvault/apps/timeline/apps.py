from django.apps import AppConfig


class TimelineConfig(AppConfig):
    name = "studyvault.apps.timeline"

    def ready(self) -> None:
        from studyvault.apps.studies.registry import register_feature
        from studyvault.apps.timeline.feature import FEATURE

        register_feature(FEATURE)
