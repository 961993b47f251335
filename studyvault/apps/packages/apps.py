from django.apps import AppConfig


class PackagesConfig(AppConfig):
    name = "studyvault.apps.packages"

    def ready(self) -> None:
        from studyvault.apps.packages.feature import FEATURE
        from studyvault.apps.studies.registry import register_feature

        register_feature(FEATURE)
