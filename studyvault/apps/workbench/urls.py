from django.urls import path

from studyvault.apps.workbench import views

study_patterns = [
    path("workbench/", views.list_runs, name="workbench"),
    path("workbench/new/", views.start_run, name="new_run"),
    path("workbench/compare/", views.compare_runs, name="compare_runs"),
    path("workbench/runs/<run_id>/", views.show_run, name="run"),
    path("workbench/runs/<run_id>/cancel/", views.cancel_run, name="cancel_run"),
    path("workbench/runs/<run_id>/model/", views.download_model, name="run_model"),
    path("workbench/runs/<run_id>/spectra/", views.show_spectra, name="run_spectra"),
    path("workbench/runs/<run_id>/apply/", views.apply_run, name="apply_run"),
    path("workbench/applications/<application_id>/", views.show_application, name="application"),
]
