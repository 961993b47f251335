"""Samples, layouts and the flow of specimens, for members who hold the outcomes."""

from collections import Counter
from collections.abc import Iterator

from studyvault.apps.preparation.documents.layouts import STATUSES, Randomisation
from studyvault.apps.preparation.models import Layout, Sample
from studyvault.apps.preparation.presenters.layouts import describe_layout, describe_randomisation
from studyvault.apps.preparation.presenters.samples import describe_sample_summary
from studyvault.apps.preparation.selectors.layouts import list_layouts, read_plate_map, read_statuses
from studyvault.apps.preparation.selectors.samples import get_adopted_sample, list_draws, read_summary
from studyvault.apps.studies import gate
from studyvault.apps.studies.entitlement import Viewer
from studyvault.display import Block, Paragraph, Section, Table
from studyvault.display.flow import build_flow_chart
from studyvault.display.numbers import format_count
from studyvault.records.manifest import Manifest
from studyvault.records.release import CodeKey, Split

MAX_FLOW_TEAMS = 6


def describe_specimen_flow(viewer: Viewer) -> Iterator[Section]:
    """Describe the specimens' flow from the cohort, if there is one, to each lab."""
    layouts = list(list_layouts(viewer.study))
    sample = get_adopted_sample(viewer.study)
    boxes, rows, specimen_count = list[str](), list[list[str]](), 0
    for layout in layouts:
        randomisation, key, manifest = _read_layout_documents(viewer, layout)
        counts, specimen_count = _count_arrivals(viewer, layout, key, manifest), len(manifest.specimens)
        recorded = [f"{counts[name].total():,} {name}" for name in STATUSES]
        has_record = counts["unrecorded"].total() < specimen_count
        boxes.append("\n".join([layout.team.name, *(recorded if has_record else ["no record"])]))
        plates = (
            f"{format_count(randomisation.plates, 'plate')} of {randomisation.settings.size:,}\n"
            f"{describe_randomisation(randomisation)}"
        )
        extra_tubes = f"{format_count(len(key.duplicates), 'duplicate')}\n{len(key.pools):,} pooled"
        rows.append(
            [
                layout.team.name,
                plates,
                extra_tubes,
                *(_format_outcome_counts(outcome_counts, manifest) for outcome_counts in counts.values()),
            ]
        )
    extra_flow_rows = (
        [[f"{format_count(specimen_count, 'specimen')} laid out for each lab"], boxes]
        if 0 < len(boxes) <= MAX_FLOW_TEAMS
        else []
    )
    if sample:
        yield describe_sample(viewer, sample, extra_flow_rows)
    if rows:
        blocks: list[Block] = (
            [build_flow_chart("From the repository to the labs", extra_flow_rows)]
            if extra_flow_rows and not sample
            else []
        )
        blocks += [
            Table(
                caption="Each team's plates, and what its lab recorded",
                columns=["Team", "Plates", "Further tubes", "Arrived", "Missing", "Failed", "Not recorded"],
                rows=rows,
                note="The last four count primary aliquots. Only those are scored, so a duplicate never counts twice.",
            ),
            Paragraph(
                text="A lab's record changes no result: the failed assays in a result are those of its lock.",
                tone="note",
            ),
        ]
        yield Section(title="Run order and shipments", blocks=blocks)


def describe_sample(
    viewer: Viewer, sample: Sample, extra_flow_rows: list[list[str]] | None = None
) -> Section:
    draws = list_draws(viewer.study)
    draw_number = draws.index(sample.repeats or sample) + 1
    return describe_sample_summary(
        read_summary(viewer.user, sample), draw_number, len(draws), extra_flow_rows or []
    )


def describe_run_order(viewer: Viewer, layout: Layout) -> Section:
    study, (randomisation, key, manifest) = viewer.study, _read_layout_documents(viewer, layout)
    has_split = study.plan and study.plan.settings.step2
    split = gate.load_document(Split, viewer.user, study.split_id or "", "view") if has_split else None
    return describe_layout(
        layout.team.name, randomisation, key, read_plate_map(viewer, layout), manifest, split
    )


def _read_layout_documents(viewer: Viewer, layout: Layout) -> tuple[Randomisation, CodeKey, Manifest]:
    assert viewer.study.manifest is not None
    return (
        gate.load_document(Randomisation, viewer.user, layout.drawing_id, "view"),
        gate.load_document(CodeKey, viewer.user, layout.team.key_id or "", "view"),
        gate.load_document(Manifest, viewer.user, viewer.study.manifest.file_id, "view"),
    )


def _count_arrivals(
    viewer: Viewer, layout: Layout, key: CodeKey, manifest: Manifest
) -> dict[str, Counter[str]]:
    """Count the primary aliquots by arrival status and outcome."""
    statuses, code_by_specimen = (
        read_statuses(viewer, layout),
        dict(zip(key.specimens, key.codes, strict=True)),
    )
    counts = {name: Counter[str]() for name in (*STATUSES, "unrecorded")}
    for specimen, outcome in zip(manifest.specimens, manifest.outcomes, strict=True):
        counts[statuses.get(code_by_specimen[specimen], "unrecorded")][outcome] += 1
    return counts


def _format_outcome_counts(outcome_counts: Counter[str], manifest: Manifest) -> str:
    return (
        f"{outcome_counts.total():,}\n{format_count(outcome_counts['case'], 'event' if manifest.time else 'case')}"
        if outcome_counts
        else "0"
    )
