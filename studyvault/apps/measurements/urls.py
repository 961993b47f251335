from django.urls import path

from studyvault.apps.measurements import views

study_patterns = [
    path("measurements/", views.list_measurements, name="measurements"),
    path("measurements/upload/", views.upload_measurements, name="upload_measurements"),
    path("measurements/uploads/<upload_id>/", views.show_upload, name="measurement_upload"),
    path(
        "measurements/uploads/<upload_id>/problems.csv", views.download_problems, name="measurement_problems"
    ),
    path("measurements/uploads/<upload_id>/share/", views.share_measurements, name="share_measurements"),
    path("measurements/<set_id>/retire/", views.retire_set, name="retire_measurements"),
    path(
        "measurements/<set_id>/table.csv",
        views.download_measurements,
        {"file_format": "csv"},
        name="measurement_table",
    ),
    path(
        "measurements/<set_id>/spectra.zip",
        views.download_measurements,
        {"file_format": "zip"},
        name="measurement_archive",
    ),
]
