from django.urls import path

from studyvault.apps.preparation.views import layouts, overview, precision, samples, shipments, sizes

study_patterns = [
    path("preparation/", overview.show_overview, name="preparation"),
    path("preparation/size/new/<aim>/", sizes.request_size, name="ask_size"),
    path("preparation/size/<size_id>/", sizes.show_size, name="size"),
    path("preparation/size/<size_id>/plan/", sizes.apply_size_to_plan, name="size_to_plan"),
    path("preparation/cohort/", samples.upload_cohort, name="upload_cohort"),
    path("preparation/samples/<sample_id>/", samples.show_sample, name="sample"),
    path("preparation/samples/<sample_id>/repeat/", samples.repeat_sample, name="repeat_sample"),
    path("preparation/samples/<sample_id>/use/", samples.use_sample, name="use_sample"),
    path("preparation/samples/<sample_id>/sample.csv", samples.download_sample, name="sample_file"),
    path("preparation/layouts/", layouts.propose_layout, name="lay_out"),
    path("preparation/layouts/<team_id>/", layouts.show_layout, name="layout"),
    path("preparation/layouts/<team_id>/<layout_file>", layouts.download_layout_file, name="layout_file"),
    path("preparation/flow/", layouts.show_flow, name="flow"),
    path("preparation/precision/", precision.show_precision, name="assay_precision"),
    path("shipment/", shipments.show_shipment, name="shipment"),
    path("shipment/<shipment_file>", shipments.download_shipment_file, name="shipment_file"),
]
