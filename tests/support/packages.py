"""Small model packages. Their scripts use only the standard library, so that they start quickly."""

import shutil
import subprocess

import pytest

from studyvault.apps.packages.actions import upload_package
from studyvault.apps.studies.actions.locks import sign_lock
from studyvault.apps.studies.selectors.drafts import read_draft
from studyvault.apps.studies.selectors.statements import build_lock_statement
from studyvault.demo.driver import sign_statement
from studyvault.packages.package import read_package
from studyvault.records.drafts import DraftRequest
from tests.support.archives import build_zip


def explain_missing_sandbox() -> str:
    """Return why no sandbox can run here, or "". It does not use the product's own code."""
    if not shutil.which("bwrap"):
        return "needs bubblewrap"
    command = ["bwrap", "--unshare-all", "--unshare-user", "--ro-bind", "/", "/", "true"]
    return "needs user namespaces" if subprocess.run(command, capture_output=True).returncode else ""


_SKIP_REASON = explain_missing_sandbox()
requires_bubblewrap = pytest.mark.skipif(bool(_SKIP_REASON), reason=_SKIP_REASON)

SCRIPT = """import csv, os, sys
rows = list(csv.DictReader(open(sys.argv[1])))
values = [float(row["m"] or "nan") for row in rows]
{prelude}
with open(sys.argv[2], "w") as output:
    csv.writer(output).writerows([("id", "score")] + [(row["id"], {score}) for i, (row, m) in enumerate(zip(rows, values))])
"""


def write_package(score="2 * m", prelude="", markers=("m",)):
    """Return a zipped Python package. `score` may use the marker `m`, its row index `i`, and all `values`."""
    spec = f'runtime = "python"\nscript = "predict.py"\nmarkers = {list(markers)}\n'
    return build_zip(
        {"model.toml": spec.encode(), "predict.py": SCRIPT.format(score=score, prelude=prelude).encode()}
    )


def build_package(**options):
    return read_package(write_package(**options))


@pytest.fixture
def packages_enabled(settings, tmp_path, monkeypatch):
    """Enable packages with the default runtimes. Return the list of waits that applications would have made."""
    settings.PACKAGE_RUNTIMES_FILE, waits = tmp_path / "runtimes.toml", []
    settings.PACKAGE_RUNTIMES_FILE.write_text("limits.timeout_seconds = 900")
    monkeypatch.setenv("STUDYVAULT_RUNTIMES", str(settings.PACKAGE_RUNTIMES_FILE))
    monkeypatch.setattr("studyvault.apps.packages.tasks.applications.sleep", waits.append)
    return waits


def check_package(world, user, package, content, model):
    """Return the checked draft and its report."""
    request = DraftRequest(file_name="markers.csv", model=model)
    draft = upload_package(**world.get_action_kwargs(user), request=request, content=content, package=package)
    return read_checked_draft(world, user, draft)


def read_checked_draft(world, user, draft):
    world.run_jobs()
    draft.refresh_from_db()
    return draft, read_draft(user, world.study, draft)[1]


def lock_draft(world, user, draft):
    action_kwargs = world.get_action_kwargs(user, draft=draft)
    return sign_lock(**action_kwargs, signature=sign_statement(build_lock_statement(**action_kwargs)))


def lock_package(world, user, *arguments):
    draft, report = check_package(world, user, *arguments)
    assert draft.passed, report
    return lock_draft(world, user, draft)
