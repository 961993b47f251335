"""Accepting the exposure."""

from studyvault.apps.studies.models import Stage
from tests.blinding.rules import allow

ACCEPTORS = allow("coordinator") | allow("statistician", Stage.STEP1_OPEN)
ROUTES = {"study:accept_exposure": ACCEPTORS, "api:accept_exposure": {"POST": ACCEPTORS}}

# The routes that ask a blind statistician for consent, and what each shows. No other route may ask.
CONSENT_ROUTES = {
    route: content
    for routes, content in {
        "study:file api:file": "a manifest, a release with outcomes, or a result",
        "study:release_changes api:release_changes": "corrected outcomes",
        "study:proposal api:proposal": "the preview of a release with outcomes",
        "study:result api:result study:summary api:summary": "results",
        "study:result_table api:reports.request_result_table": "results",
        "study:report api:reports.request_report": "the population and the results",
        "study:scan study:scan_features study:respond": "a scan's findings",
        "api:findings.scan api:findings.features api:findings.statement": "a scan's findings",
        "study:sample api:preparation.sample study:flow api:preparation.flow": "counts by outcome",
        "study:layout api:preparation.layout": "the balance of cases across plates",
        "study:layout_file api:preparation.layout_file": "a plate map, which is checked against the manifest",
    }.items()
    for route in routes.split()
}
