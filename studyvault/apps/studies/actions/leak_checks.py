"""Gives the leak check what teams already hold, and leaves out the leaks that were already answered."""

import operator
from collections.abc import Collection, Iterable, Iterator, Sequence

from studyvault.apps.jobs.models import Job
from studyvault.apps.studies import gate, hooks
from studyvault.apps.studies.models import Proposal, Study
from studyvault.apps.studies.permissions import require_signed_plan
from studyvault.protocol.source_ids import SourceIdFinder
from studyvault.records.manifest import Column, Identities, Manifest
from studyvault.records.release import CORRECTION_TEST, Leak, LeakCheck, Sheet, Split
lazy from studyvault.protocol.leaks import check_release
lazy from studyvault.protocol.leaks.variables import Variable

# An answer to a column's leak lapses if a correction changes more than this fraction of its cells.
MAX_CORRECTED_FRACTION = 0.1


def check_step_release(
    job: Job, study: Study, manifest: Manifest, columns: Sequence[Column], split: Split | None
) -> LeakCheck:
    """Check those of `columns` whose values teams do not hold yet. Pass `split` if the release has it."""
    held_columns = load_held_columns(job, study, manifest)
    # A column that has left the sheet may have been amended since, so only the last sheet's values are known.
    *_, last_names = [set[str](), *_list_released_names(job, study)]
    held_cells = {column.name: column.to_cells() for column in held_columns if column.name in last_names}
    new_columns = [column for column in columns if held_cells.get(column.name) != column.to_cells()]
    held = [Variable.from_column(column, is_held=True) for column in held_columns]
    if new_columns:
        held += [variable for hook in hooks.HELD_VARIABLES for variable in hook(job, study, manifest)]
    is_new_split = not study.releases.filter(step=2).exists()
    check = check_release(
        manifest, require_signed_plan(study), new_columns, split if is_new_split else None, held
    )
    check = check.model_copy(
        update={"leaks": [*check.leaks, *_iter_source_id_leaks(job, study, new_columns)]}
    )
    proposals = study.proposals.filter(kind__in=["stage", "manifest"])
    return omit_answered_leaks(job, check, proposals, _list_rewritten_names(held_columns, new_columns))


def _list_rewritten_names(held_columns: Sequence[Column], new_columns: Sequence[Column]) -> list[str]:
    held_cells = {column.name: column.to_cells() for column in held_columns}
    return [
        column.name
        for column in new_columns
        if (cells := held_cells.get(column.name))
        and sum(map(operator.ne, cells, column.to_cells(), strict=True)) > MAX_CORRECTED_FRACTION * len(cells)
    ]


def load_held_columns(job: Job, study: Study, manifest: Manifest) -> list[Column]:
    """Return the blind columns that have ever been released, with their current values in the rows of `manifest`."""
    names = {name for sheet_names in _list_released_names(job, study) for name in sheet_names}
    if not names or study.manifest is None:
        return []
    current = gate.load_document(Manifest, job, study.manifest.file_id, "release")
    indices = {specimen: index for index, specimen in enumerate(current.specimens)}
    rows = [indices[specimen] for specimen in manifest.specimens]
    return [column.take(rows) for column in current.columns if column.name in names]


def _list_released_names(job: Job, study: Study) -> list[set[str]]:
    """Return the names in each sheet of the first team to get one, without those that follow the outcome."""
    releases = list(study.releases.filter(step__in=(1, 2)))
    file_ids = [release.file_id for release in releases if release.team_id == releases[0].team_id]
    sheets = (gate.load_document(Sheet, job, file_id, "release") for file_id in file_ids)
    return [sheet.columns.keys() - sheet.with_outcome for sheet in sheets]


def omit_answered_leaks(
    job: Job, check: LeakCheck, proposals: Iterable[Proposal], rewritten_names: Collection[str] = ()
) -> LeakCheck:
    """Move to the notes each leak that the statistician answered in countersigning one of `proposals`.

    An answer does not apply to the columns in `rewritten_names`, whose values are no longer those that it judged.
    """
    leaks, notes = check.leaks, list(check.notes)
    for proposal in proposals:
        if leaks and proposal.entry and "leak_check" in proposal.files:
            answered = gate.load_document(LeakCheck, job, proposal.files["leak_check"], "release").leaks
            answered = [leak for leak in answered if not _involves_column(leak, rewritten_names)]
            remaining = [leak for leak in leaks if not any(_is_same_leak(leak, old) for old in answered)]
            if remaining != leaks:
                notes.append(
                    f"A leak that was answered in entry {proposal.entry.position} is not raised again."
                )
            leaks = remaining
    return LeakCheck(columns=check.columns, leaks=leaks, notes=notes)


def _involves_column(leak: Leak, names: Collection[str]) -> bool:
    is_combination = leak.test.startswith("combination:")
    return leak.column in names or (is_combination and any(name in leak.test for name in names))


def _is_same_leak(leak: Leak, answered: Leak) -> bool:
    # Each correction is new information, and a combination's test names its columns.
    if leak.test == CORRECTION_TEST:
        return False
    if leak.test.startswith("combination:"):
        return leak.test == answered.test
    return leak.column == answered.column and answered.test in (leak.test, "")


def _iter_source_id_leaks(job: Job, study: Study, columns: Sequence[Column]) -> Iterator[Leak]:
    text_columns = [column for column in columns if column.levels]
    if not text_columns or study.manifest is None:
        return
    identities = gate.load_document(Identities, job, study.manifest.identities_id, "release")
    finder = SourceIdFinder(identities.list_all_ids())
    for column in text_columns:
        if any(finder.find_word_number(level) for level in set(column.levels or []) if level):
            yield Leak(column=column.name, test="source ID", message="Its text quotes a source ID.")
