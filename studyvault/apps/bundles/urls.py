from django.urls import path

from studyvault.apps.bundles import views

study_patterns = [
    path("bundles/", views.export_bundle, name="export_bundle"),
    path("bundles/<bundle_id>/", views.download_bundle, name="bundle"),
]
