"""A study's full bundle and report, as its statistician would export them."""

from studyvault.apps.bundles import actions, selectors
from studyvault.apps.reports.actions import request_report
from studyvault.apps.reports.selectors import read_report_file
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Study
from studyvault.demo.driver import StudyDriver


def export_full_bundle(study: Study) -> bytes:
    driver = StudyDriver(study)
    bundle = actions.request_bundle(**driver.get_action_kwargs(driver.statistician), accept_exposure=True)
    driver.run_jobs()
    bundle.refresh_from_db()
    return selectors.get_bundle_download(Viewer(driver.statistician, study.id), bundle).content


def export_full_report(study: Study) -> bytes:
    driver = StudyDriver(study)
    report = request_report(**driver.get_action_kwargs(driver.statistician))
    driver.run_jobs()
    report.refresh_from_db()
    return read_report_file(driver.statistician, report, "report.pdf").content
