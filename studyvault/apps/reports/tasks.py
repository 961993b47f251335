"""The jobs that write a report in every format, and the data behind a result."""

import io
import json
import zipfile
from collections.abc import Callable
from functools import cache
from typing import Any

from studyvault.apps.jobs.models import Job
from studyvault.apps.jobs.registry import CommitCallback, ProgressCallback
from studyvault.apps.reports.models import Report, ResultTable
from studyvault.apps.reports.presenters.report import compose_report
from studyvault.apps.studies import gate
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.vault.actions import save_sealed_files, seal_file
from studyvault.apps.vault.selectors import get_file_ids
from studyvault.display import Chart, Section, charts, docx, html, pdf, xlsx
from studyvault.evaluation import Results
from studyvault.evaluation.scoring import build_step
from studyvault.evaluation.tidy import build_tidy_table
from studyvault.protocol.scoring import ScoringRequest, load_arguments
from studyvault.records.manifest import Manifest
from studyvault.tables import write_csv


def write_report(job: Job, progress: ProgressCallback) -> CommitCallback:
    report = Report.objects.get(id=job.subject_id)
    title, sections = compose_report(Viewer(report.owner, report.study_id))
    render_cached = cache(lambda spec: charts.render_svg(json.loads(spec)))

    def render_chart(spec: dict[str, Any]) -> str:
        return render_cached(json.dumps(spec))

    renderers: dict[str, Callable[[], bytes]] = {
        "report.pdf": lambda: pdf.render(title, sections, render_chart),
        "report.html": lambda: html.render(title, sections, render_chart).encode(),
        "report.docx": lambda: docx.render(title, sections, render_chart),
        "tables.xlsx": lambda: xlsx.render(sections),
        "figures.zip": lambda: _build_figure_archive(sections, render_chart),
    }
    files = {}
    for done_count, (name, render) in enumerate(renderers.items(), 1):
        files[name] = seal_file(render(), study_id=report.study_id, kind="export", owner_id=report.owner_id)
        progress(done_count / len(renderers))

    def commit() -> None:
        save_sealed_files(*files.values())
        Report.objects.filter(id=report.id).update(files=get_file_ids(files))

    return commit


def write_result_table(job: Job, progress: ProgressCallback) -> CommitCallback:
    table = ResultTable.objects.get(id=job.subject_id)
    result, study_id = table.result, table.result.study_id
    request = ScoringRequest.model_validate(result.request)
    step = build_step(**load_arguments(request, lambda file_id: gate.read_file(job, file_id, "export")))
    current = gate.load_document(Manifest, job, table.manifest.file_id, "export")
    results = gate.load_document(Results, job, result.file_id or "", "export")
    viewer, hidden_columns, hidden_teams = Viewer(table.owner, study_id), set(), set()
    if not viewer.holds_outcomes:
        # The gate never opens another team's locked predictions to an investigator or analyst.
        own_team = viewer.member and viewer.member.team
        hidden_teams = {
            model.team
            for model in results.models
            if model.team and not (own_team and model.team == own_team.name)
        }
        released = {column.name for column in current.columns if column.release != "never"} | {
            request.plan.shared_comparator
        }
        hidden_columns = {
            column.name
            for column in step.cohort.manifest.columns
            if column.release == "never" or column.name not in released
        }
    columns = build_tidy_table(step, results, set(current.specimens), hidden_columns, hidden_teams)
    content = write_csv(list(columns), list(zip(*columns.values(), strict=True)))
    file = seal_file(content, study_id=study_id, kind="export", owner_id=table.owner_id)

    def commit() -> None:
        save_sealed_files(file)
        ResultTable.objects.filter(id=table.id).update(file=file)

    return commit


def _build_figure_archive(sections: list[Section], render_chart: Callable[[dict[str, Any]], str]) -> bytes:
    figures = [
        (section, block) for section in sections for block in section.blocks if isinstance(block, Chart)
    ]
    captions = [
        f"figure-{number}: {section.title}. {chart.title}\n"
        for number, (section, chart) in enumerate(figures, 1)
    ]
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        archive.writestr(zipfile.ZipInfo("captions.txt"), "".join(captions))
        for number, (_, chart) in enumerate(figures, 1):
            svg = render_chart(chart.spec)
            archive.writestr(zipfile.ZipInfo(f"figure-{number}.svg"), svg)
            archive.writestr(zipfile.ZipInfo(f"figure-{number}.png"), charts.render_png(svg))
    return output.getvalue()
