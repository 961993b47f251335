from django.apps import AppConfig


class WorkbenchConfig(AppConfig):
    name = "studyvault.apps.workbench"

    def ready(self) -> None:
        from studyvault.apps.studies.registry import register_feature
        from studyvault.apps.workbench.feature import FEATURE

        register_feature(FEATURE)
