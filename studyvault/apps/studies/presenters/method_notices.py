"""What pages, the API and the report say about results from an earlier version of the scoring method."""

from collections.abc import Iterator

from studyvault.apps.accounts.models import User
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.entitlement import RESULT_KINDS, Viewer
from studyvault.apps.studies.models import Read, Result, Stage, Study
from studyvault.apps.studies.selectors import rescoring, results
from studyvault.display import Block, Paragraph, Section, Table
from studyvault.display.numbers import format_count
from studyvault.evaluation import describe_summary
from studyvault.evaluation.results import METHOD_VERSION


def get_rescoring_notice(viewer: Viewer) -> str:
    """The statistician's task, or an empty string if there is none."""
    outdated = list(rescoring.list_outdated_results(viewer.study)) if viewer.is_statistician else []
    if not outdated:
        return ""
    # The overview shows this notice unrequested, so it must not cause the viewer's first read of a result.
    reads = Read.objects.filter(user=viewer.user, file__study_id=viewer.study.id)
    if reads.filter(file__kind__in=RESULT_KINDS).exists():
        changes = [rescoring.read_changes(viewer.user, result) for result in outdated]
        if changed_count := sum(map(bool, changes)):
            return f"Review {format_count(changed_count, 'result')} that the new scoring method would change"
        if None not in changes and viewer.study.stage >= Stage.STEP3:
            return ""
    return f"Review {format_count(len(outdated), 'result')} from an earlier scoring method"


def describe_outdated_results(user: User, study: Study) -> list[Section]:
    return [
        Section(title=f"{result.title}: {result.standing}", blocks=list(describe_method(user, result)))
        for result in rescoring.list_outdated_results(study)
    ]


def get_method_sections(user: User, result: Result) -> list[Section]:
    blocks = list(describe_method(user, result))
    return [Section(title="Scoring method", blocks=blocks)] if blocks else []


def describe_method(user: User, result: Result) -> Iterator[Block]:
    """How a stored result relates to its scoring under another method version. Nothing, if there is no other."""
    if result.original and result.file_id:
        yield Paragraph(
            text=f"This result, from version {result.method_version} of the scoring method, replaces one from "
            f"version {result.original.method_version}, which stays on record. Their plan, data and seed are the same."
        )
        yield _describe_changes(rescoring.read_changes(user, result.original), result.method_version)
    if not result.has_earlier_method:
        return
    prefix = f"This result is from version {result.method_version} of the scoring method"
    if rescored := result.get_rescored():
        text = f"{prefix}. It is superseded: it has been scored again with version {rescored.method_version}."
        yield Paragraph(text=text, tone="warning")
        yield _describe_changes(rescoring.read_changes(user, result), rescored.method_version)
    elif hasattr(result, "rescoring") or rescoring.list_outdated_results(result.study).contains(result):
        text = f"{prefix}, and has not yet been scored again with the current version, {METHOD_VERSION}."
        yield Paragraph(text=text, tone="warning")
        yield _describe_changes(rescoring.read_changes(user, result), METHOD_VERSION)
    else:
        text = f"{prefix}. A later manifest or run has superseded it, so it is not scored again."
        yield Paragraph(text=text, tone="warning")


def describe_released_summary(user: User, study: Study) -> list[Section]:
    """Blind teams read this, so its notices depend only on public entries."""
    summary = results.read_summary(user, study)
    entry = study.releases.get(file__kind="summary").entry
    sections = describe_summary(summary, is_superseded=results.is_summary_superseded(study))
    # In each section, so that no table appears without them.
    notices = list(map(_describe_later_amendment, results.list_amendments_since_summary(study)))
    sections = [section.model_copy(update={"blocks": [*notices, *section.blocks]}) for section in sections]
    method_version = entry.header.facts["basis"].get("method_version", 1)
    if method_version == METHOD_VERSION:
        return sections
    notice = Paragraph(
        text=f"This summary was released under version {method_version} of the scoring method, and never changes. "
        f"The current version, {METHOD_VERSION}, may give other figures, which only the full results show.",
        tone="warning",
    )
    return [*sections, Section(title="Scoring method", blocks=[notice])]


def _describe_later_amendment(entry: Entry) -> Paragraph:
    consequence = (
        "manifest, and are superseded. The summary is never computed again, since two versions could give away "
        "outcomes, so only the full results have the current figures"
        if entry.event == "manifest.amended"
        else "plan. They follow the plan that was in force at their release"
    )
    text = f"These figures predate the amendment of {entry.time:%Y-%m-%d} (entry {entry.position}) to the {consequence}."
    return Paragraph(text=text, tone="warning")


def _describe_changes(changes: list[str] | None, method_version: int | None) -> Block:
    if changes is None:
        return Paragraph(text=f"No worker has yet computed what version {method_version} changes.")
    if not changes:
        return Paragraph(text=f"Version {method_version} changes no verdict and no primary figure.")
    return Table(
        caption=f"What version {method_version} of the scoring method changes",
        columns=["Change"],
        rows=[[change] for change in changes],
    )
