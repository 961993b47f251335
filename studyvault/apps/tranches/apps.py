from django.apps import AppConfig


class TranchesConfig(AppConfig):
    name = "studyvault.apps.tranches"

    def ready(self) -> None:
        from studyvault.apps.studies.registry import register_feature
        from studyvault.apps.tranches.feature import FEATURE

        register_feature(FEATURE)
