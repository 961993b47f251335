from studyvault.apps.scans.documents import Findings


def test_stored_findings_with_no_check_say_that_nothing_was_checked():
    stored = '{"format":1,"subject":"S","cases":9,"controls":9,"checks":0,"findings":[],"profile":null,"threshold":1e-6}'
    assert Findings.model_validate_json(stored).summary.headline.startswith("Nothing was checked")
