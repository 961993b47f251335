from django.apps import AppConfig


class ApiConfig(AppConfig):
    name = "studyvault.web.api"
    label = "web_api"
