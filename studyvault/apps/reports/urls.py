from django.urls import path

from studyvault.apps.reports import views

study_patterns = [
    path("report/", views.show_report, name="report"),
    path("report/<report_id>/<report_file>", views.download_report_file, name="report_file"),
    path("results/<result_id>/table/", views.show_result_table, name="result_table"),
    path("result-tables/<table_id>/", views.download_result_table, name="result_table_file"),
]
