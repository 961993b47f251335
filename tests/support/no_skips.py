"""With CI set, a skipped test fails, unless it lacks what CI cannot install: public data, or user namespaces."""

import os
from collections.abc import Generator

import pytest


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport() -> Generator[None, pytest.TestReport, pytest.TestReport]:
    return _fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report() -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    return _fail_if_skipped((yield))


def _fail_if_skipped[R: (pytest.TestReport, pytest.CollectReport)](report: R) -> R:
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2]
        if "needs ../shared/" not in reason and "needs user namespaces" not in reason:
            report.outcome, report.longrepr = "failed", f"Nothing may be skipped in CI. {reason}"
    return report
