"""Sections that the pages and the API share: a comparison of runs, and the stages of a spectrum."""

from collections.abc import Sequence
from itertools import islice

from studyvault.apps.measurements.selectors import load_set
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.workbench import selectors
from studyvault.apps.workbench.documents import Wanted
from studyvault.apps.workbench.models import Run
from studyvault.discovery.presenters.preprocessing import describe_stages
from studyvault.discovery.presenters.runs import compare_runs
from studyvault.display import Paragraph, Section
from studyvault.display.numbers import MISSING_VALUE
from studyvault.errors import Refusal
from studyvault.protocol.codes import normalise_code

MAX_COMPARED_RUNS = 6


def describe_spectrum_stages(viewer: Viewer, run: Run, query: Wanted) -> tuple[list[Section], list[str], str]:
    """Return the charts, all keys of the set of measurements, and the key that the charts show."""
    request = selectors.read_request(viewer.user, run)
    preprocessing = selectors.read_model(viewer.user, run).preprocessing
    if preprocessing is None:
        raise Refusal("This run preprocessed no spectra.", code="run_has_no_spectra")
    measurements = load_set(viewer.user, viewer.study, query.source or request.setup.source, "view")
    keys = sorted(set(measurements.keys))
    key = query.code or keys[0]
    key = normalise_code(key) if key not in keys and normalise_code(key) in keys else key
    return describe_stages(preprocessing, measurements, key, low=query.low, high=query.high), keys, key


def describe_comparison(viewer: Viewer, run_ids: Sequence[str]) -> list[Section]:
    """Compare the runs `run_ids`, or if that is empty, the latest runs that have a model."""
    if len(run_ids) > MAX_COMPARED_RUNS:
        raise Refusal(
            f"Choose at most {MAX_COMPARED_RUNS} runs to compare.",
            code="too_many_compared_runs",
            max_count=MAX_COMPARED_RUNS,
        )
    runs_with_models = (
        run
        for run in selectors.list_visible_runs(viewer)
        if (headline := selectors.read_headline(viewer.user, run)) and headline.inputs
    )
    runs = [selectors.get_visible_run(viewer, run_id) for run_id in run_ids] or list(
        islice(runs_with_models, MAX_COMPARED_RUNS)
    )
    if not runs:
        return [Section(title="Runs side by side", blocks=[Paragraph(text="No run has a model yet.")])]
    reports, requests = {}, []
    for number, run in enumerate(runs, 1):
        requests.append(request := selectors.read_request(viewer.user, run))
        if (report := selectors.read_report(viewer.user, run)) is None:
            raise Refusal(
                f"“{request.setup.name}” has no results to compare.",
                code="run_has_no_report",
                name=request.setup.name,
            )
        reports[f"{number}. {request.setup.name}"] = report
    setup_rows = {
        "Outcomes": [f"Step {run.step}" for run in runs],
        "Features": [request.source_title for request in requests],
        "Batch column": [request.setup.batch or MISSING_VALUE for request in requests],
    }
    return compare_runs(reports, setup_rows)
