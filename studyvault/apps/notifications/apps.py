from django.apps import AppConfig


class NotificationsConfig(AppConfig):
    name = "studyvault.apps.notifications"

    def ready(self) -> None:
        from studyvault.apps.studies.registry import Feature, register_feature

        register_feature(Feature(periodic_tasks=["studyvault.apps.notifications.tasks.send_notifications"]))
