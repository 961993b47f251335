"""The feature registry. An app declares one `Feature`, and registers it from its `AppConfig.ready`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from studyvault.apps.jobs.models import Job
from studyvault.apps.jobs.registry import JOB_KINDS, PERIODIC_TASKS, JobKind
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies import audit, hooks
from studyvault.apps.studies.changes import CHANGES, Change
from studyvault.apps.studies.entitlement import FILE_KINDS, JOB_READABLE_KINDS, FileKind, Viewer
from studyvault.apps.studies.links import PageLink
from studyvault.apps.studies.models import Proposal, Stage, Study
from studyvault.apps.studies.selectors.history import EVENT_TITLES
from studyvault.display import Section
from studyvault.protocol.scoring import ScoredLock
from studyvault.records.manifest import Manifest

if TYPE_CHECKING:
    from studyvault.protocol.leaks.variables import Variable


@dataclass(frozen=True)
class Feature:
    """What one app adds to the workflow's tables.

    `file_kinds` and `job_reads` (the file kinds that each job kind may open) extend those in `entitlement`.
    `periodic_tasks` are dotted paths. The events map a ledger event to its title. `changes` are kinds of proposal.
    `listeners` extends `audit.LISTENERS`, and the other callbacks extend the lists in `hooks`.
    """

    file_kinds: Mapping[str, FileKind] = field(default_factory=dict)
    jobs: Mapping[str, JobKind] = field(default_factory=dict)
    job_reads: Mapping[str, set[str]] = field(default_factory=dict)
    periodic_tasks: Sequence[str] = ()
    public_events: Mapping[str, str] = field(default_factory=dict)
    staff_events: Mapping[str, str] = field(default_factory=dict)
    changes: Sequence[Change] = ()
    guards: Mapping[Stage, Callable[[Study], Iterable[str]]] = field(default_factory=dict)
    listeners: Sequence[Callable[[Study, Entry], None]] = ()
    entrants: Sequence[Callable[[Study, int], Iterable[ScoredLock]]] = ()
    held_variables: Sequence[Callable[[Job, Study, Manifest], Iterable[Variable]]] = ()
    user_tasks: Sequence[Callable[[Viewer], Iterable[PageLink]]] = ()
    tabs: Sequence[Callable[[Viewer], Iterable[PageLink]]] = ()
    report_sections: Sequence[Callable[[Viewer], Iterable[Section]]] = ()
    preview_sections: Sequence[Callable[[Viewer, Proposal], Iterable[Section]]] = ()


def register_feature(feature: Feature) -> None:
    if duplicate_kinds := (FILE_KINDS.keys() & feature.file_kinds.keys()) | (
        JOB_KINDS.keys() & feature.jobs.keys()
    ):
        raise ValueError(f"file_kinds and jobs must not be registered twice, got {sorted(duplicate_kinds)}")
    FILE_KINDS.update(feature.file_kinds)
    JOB_KINDS.update(feature.jobs)
    for job_kind, file_kinds in feature.job_reads.items():
        JOB_READABLE_KINDS[job_kind] = JOB_READABLE_KINDS.get(job_kind, set()) | file_kinds
    PERIODIC_TASKS.extend(feature.periodic_tasks)
    EVENT_TITLES["public"].update(feature.public_events)
    EVENT_TITLES["staff"].update(feature.staff_events)
    CHANGES.update({change.kind: change for change in feature.changes})
    for stage, guard in feature.guards.items():
        hooks.GUARDS[stage].append(guard)
    audit.LISTENERS.extend(feature.listeners)
    hooks.ENTRANTS.extend(feature.entrants)
    hooks.HELD_VARIABLES.extend(feature.held_variables)
    hooks.USER_TASKS.extend(feature.user_tasks)
    hooks.TABS.extend(feature.tabs)
    hooks.REPORT_SECTIONS.extend(feature.report_sections)
    hooks.PREVIEW_SECTIONS.extend(feature.preview_sections)
