"""A report that release 0.1.0 wrote, of simulated data."""

from pathlib import Path

from studyvault.display import text
from studyvault.scans.describing import describe
from studyvault.scans.report import ScanReport

STORED_REPORT = Path(__file__).parent / "stored" / "report-0.1.0.json"


def test_a_stored_report_is_shown_whole_and_says_that_its_method_is_earlier():
    report = ScanReport.model_validate_json(STORED_REPORT.read_text())
    rendered = " ".join(text.render(describe(report)).split())
    assert "1 serious finding from 3 checks of 12 cases and 12 controls" in rendered
    assert len(report.findings) == 2 and all(finding.message in rendered for finding in report.findings)
    assert "Compared only within batches" in rendered and "An earlier version made this scan" in rendered
