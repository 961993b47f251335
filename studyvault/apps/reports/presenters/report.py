"""Assembly of a report from stored results and the ledger. Only counts are computed here."""

from collections.abc import Iterator

from studyvault.apps.ledger.selectors import get_head
from studyvault.apps.reports.presenters import conduct, locked_models, methods, population, stard
from studyvault.apps.studies import analyses, hooks, restores
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Result, Stage
from studyvault.apps.studies.presenters import method_notices
from studyvault.apps.studies.selectors import results
from studyvault.display import Paragraph, Section
from studyvault.evaluation import Results, describe
from studyvault.records.ledger import compute_fingerprint
from studyvault.records.restores import list_lossy_restores


def compose_report(viewer: Viewer) -> tuple[str, list[Section]]:
    """Return the report's title and its sections, with only what `viewer` may see."""
    study = viewer.study
    runs = [run for run in results.list_visible_results(viewer) if run.file_id]
    main_ids = {run.id for run in analyses.list_main_results(study) if run.step < 3} if runs else set()
    loaded_runs = [(run, results.read_result(viewer.user, run)) for run in runs]
    main_runs = [(run, step_results) for run, step_results in loaded_runs if run.id in main_ids]
    planned_results = [step_results for _, step_results in main_runs]
    study_population = population.load_population(viewer)

    sections = [Section(title="About this report", blocks=list(_describe_provenance(viewer)))]
    plan_sections = methods.describe_plan(viewer) if study.plan else ()
    sections += plan_sections[:1]
    if study_population:
        sections += population.describe_population(study_population, planned_results)
    sections += locked_models.describe_models(planned_results)
    sections += _describe_runs(viewer, "Planned results", main_runs)
    if not runs and study.stage >= Stage.RESULTS_RELEASED:
        sections += method_notices.describe_released_summary(viewer.user, study)
    other_runs = [(run, step_results) for run, step_results in loaded_runs if run.id not in main_ids]
    sections += _describe_runs(viewer, "Exploratory and superseded results", other_runs)
    sections += [
        section for describe_feature in hooks.REPORT_SECTIONS for section in describe_feature(viewer)
    ]
    sections += conduct.describe_conduct(viewer)
    sections += plan_sections[1:]
    sections.append(stard.build_checklist(viewer, study_population, planned_results))
    return study.name + (" (simulated)" if study.simulated else ""), sections


def _describe_provenance(viewer: Viewer) -> Iterator[Paragraph]:
    study, head = viewer.study, get_head(viewer.study.id, "public")
    assert head is not None and viewer.member is not None
    if study.simulated:
        yield Paragraph(text="Every person, specimen and value in this study is simulated.", tone="warning")
    yield Paragraph(
        text=f"Written for {viewer.user.name} ({viewer.member.get_role_display().lower()}) at the stage "
        f"“{Stage(study.stage).label}”. It holds only what they may see."
    )
    if list_lossy_restores(restores.list_restore_headers(study)):
        yield Paragraph(
            text="The site was restored from a backup, and part of this study's record was lost. "
            "See “Restores from a backup”.",
            tone="serious" if restores.needs_account(study) else "warning",
        )
    if viewer.holds_outcomes or viewer.is_unblinded:
        yield Paragraph(
            text="It shows outcomes. Do not pass it to anyone who must stay blind.", tone="warning"
        )
    yield Paragraph(
        text=f"It reflects the public ledger up to entry {head.position}, whose hash is", tone="note"
    )
    yield Paragraph(text=head.hash, tone="note")
    yield Paragraph(text="The fingerprint of the key that signed it is", tone="note")
    yield Paragraph(text=compute_fingerprint(head.public_key), tone="note")


def _describe_runs(viewer: Viewer, title: str, runs: list[tuple[Result, Results]]) -> Iterator[Section]:
    """Yield each run under a heading that gives its standing, so that no figure appears without it."""
    for run, step_results in runs:
        text = (
            f"{run.standing[0].upper()}{run.standing[1:]}, on version {run.manifest.number} of the manifest, "
            f"with version {run.method_version} of the scoring method."
        )
        if run.manifest_id != run.study.manifest_id:
            text += " That version has since been amended, so these figures are superseded."
        elif (
            run.basis == Result.Basis.PLANNED
            and run.step < 3
            and run not in analyses.list_main_results(run.study)
        ):
            text += " A later run has superseded it."
        blocks = [Paragraph(text=text), *method_notices.describe_method(viewer.user, run)]
        # Excel tables and figure files show only their section's title.
        suffix = (
            f" (method version {run.method_version})" if run.has_earlier_method or run.original_id else ""
        )
        for section in (Section(title=f"{title}. {run.title}", blocks=blocks), *describe(step_results)):
            yield section.model_copy(update={"title": section.title + suffix})
