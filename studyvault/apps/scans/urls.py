from django.urls import path

from studyvault.apps.scans import views

study_patterns = [
    path("scans/", views.list_scans, name="scans"),
    path("scans/new/", views.request_scan, name="request_scan"),
    path("scans/<scan_id>/", views.show_scan, name="scan"),
    path("scans/<scan_id>/features.csv", views.download_features, name="scan_features"),
    path("scans/<scan_id>/findings/<int:number>/", views.sign_response, name="respond"),
]
