from django.urls import path

from studyvault.apps.packages import views

study_patterns = [
    path("packages/", views.show_packages, name="packages"),
    path("packages/upload/", views.upload_package, name="upload_package"),
    path("packages/reenter/", views.reenter_model, name="reenter_model"),
]
