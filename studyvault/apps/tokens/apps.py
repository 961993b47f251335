from django.apps import AppConfig


class TokensConfig(AppConfig):
    name = "studyvault.apps.tokens"
    # Stored tables and migrations have this label.
    label = "api"
