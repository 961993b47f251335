"""What earlier versions wrote must still open. make_stored.py adds a version."""

import json
import subprocess
import sys

import pytest
from nacl.signing import SigningKey

from studyvault.evaluation.results import METHOD_VERSION
from studyvault.records.ledger import Receipt
from studyvault.verify import verifier
from tests.support.forgery import Forgery, get_failures
from tests.support.site import KEY_FILE_ENVIRONMENT, build_environment, get_site_environment, run_studyvault
from tests.support.stored_sites import MAX_STORED_SITE_BYTES, STORED_SITES_DIR

SITE_DIRECTORIES = sorted(path for path in STORED_SITES_DIR.iterdir() if path.is_dir())
FIRST_RELEASE = STORED_SITES_DIR / "0.1.0"


def assert_bundle_verifies(bundle, site_directory):
    with bundle.open("rb") as source:
        report = verifier.verify_bundle(
            source, receipts=[Receipt.model_validate_json((site_directory / "receipt.json").read_text())]
        )
    assert (report.sound, report.full, report.origin) == (True, True, "checked"), report.findings


def test_a_small_site_is_stored():
    assert SITE_DIRECTORIES
    for site_directory in SITE_DIRECTORIES:
        assert sum(path.stat().st_size for path in site_directory.glob("*.*")) < MAX_STORED_SITE_BYTES


@pytest.mark.parametrize("site_directory", SITE_DIRECTORIES, ids=lambda path: path.name)
def test_a_stored_bundle_verifies(site_directory):
    assert_bundle_verifies(site_directory / "bundle.zip", site_directory)


def resign_ledger(forgery, site_directory):
    return forgery.rewrite_ledger(
        SigningKey(bytes.fromhex((site_directory / "keys" / "signing.key").read_text()))
    )


def raise_auc(document):
    document["models"][0]["binary"]["windows"][0]["auc"]["value"] += 1e-6


def meet_criterion(document):
    document["models"][0]["binary"]["criteria"][0]["estimate"]["low"] = 0.6


@pytest.mark.parametrize(
    ("edit", "expected_failure"),
    [
        (raise_auc, "auc.value: stored"),
        (meet_criterion, "estimate.low: stored 0.6"),
        (lambda document: document.update(method_version=2), "records method version 1, but its file has"),
    ],
)
def test_a_stored_bundle_fails_when_a_result_is_edited_and_signed_again(edit, expected_failure):
    forgery = Forgery((FIRST_RELEASE / "bundle.zip").read_bytes())
    file = forgery.get_entry("result.stored")["files"]["result"]
    document = forgery.read_document(file)
    edit(document)
    forgery.replace_and_recommit(file, document)
    assert expected_failure in get_failures(resign_ledger(forgery, FIRST_RELEASE))


@pytest.mark.long
@pytest.mark.parametrize("site_directory", SITE_DIRECTORIES, ids=lambda path: path.name)
def test_a_stored_site_restores_is_scored_again_and_exports_bundles_that_verify(site_directory, tmp_path):
    restored = run_studyvault(
        tmp_path,
        "restore",
        site_directory / "backup.zip",
        "--keys",
        site_directory / "keys",
        **KEY_FILE_ENVIRONMENT,
    )
    assert restored.returncode == 0, restored.stderr
    overrides = {
        "STUDYVAULT_DATA_DIR": str(tmp_path / "data"),
        "DJANGO_SETTINGS_MODULE": "studyvault.settings",
    }
    output = subprocess.check_output(
        [sys.executable, "-m", "tests.apps.operations.upgraded_site", tmp_path],
        env=build_environment(**get_site_environment(tmp_path) | KEY_FILE_ENVIRONMENT | overrides),
        cwd=STORED_SITES_DIR.parents[3],
    )
    observed = json.loads(output)
    assert observed["needs_account"]
    assert observed["main_versions_after"] == [METHOD_VERSION] * 3
    if site_directory == FIRST_RELEASE:
        assert observed["versions_before"] == [1, 1, 1]
        assert observed["predicted_changes"] == observed["changes"] and all(observed["changes"])
        assert observed["tasks"][0] == "Review 3 results that the new scoring method would change"
    assert_bundle_verifies(tmp_path / "before.zip", site_directory)
    assert_bundle_verifies(tmp_path / "after.zip", site_directory)
    checked = run_studyvault(tmp_path, "check-site", **KEY_FILE_ENVIRONMENT)
    assert checked.returncode == 0, checked.stdout + checked.stderr
