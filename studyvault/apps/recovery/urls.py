from django.urls import path

from studyvault.apps.recovery import views

urlpatterns = [path("keys/confirm/", views.confirm_key_copy, name="confirm_key_copy")]
study_patterns = [
    path("restore/", views.show_restores, name="restore"),
    path("restore/account/", views.propose_account, name="propose_account"),
]
