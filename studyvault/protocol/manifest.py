"""Converts a coordinator's table into the stored manifest, and summarises a manifest as its outline."""

from collections import Counter

from studyvault.errors import BadInput, Problem
from studyvault.evaluation.design_columns import read_design_column
from studyvault.evaluation.draw_times import read_draw_times
from studyvault.evaluation.survival.follow_up import read_follow_up, split_competing
from studyvault.protocol.codes import derive_group_pseudonym, derive_specimen_pseudonym
from studyvault.protocol.feasibility.counts import count_design
from studyvault.protocol.split import count_cohort_specimens
from studyvault.records.drafts import MappedColumn, Mapping
from studyvault.records.histories import HISTORY_COLUMNS
from studyvault.records.manifest import Column, ColumnOutline, Identities, Manifest, Outcome, Outline
from studyvault.records.release import CODE, EVENT, OUTCOME, PART, TIME
from studyvault.tables import Table
from studyvault.tables.missing_outcomes import drop_missing_outcomes
from studyvault.tables.subjects import read_subjects

ROLE_NAMES = {
    "covariate": "covariate",
    "comparator": "comparator marker",
    "site": "site",
    "cohort": "cohort",
    "control_group": "control group",
    "days": "days to diagnosis",
    "matched_set": "matched set",
    "subtype": "case subtype",
    "weight": "sampling weight",
    "entry": "time of entry",
    "draw_time": "time of draw",
}
OUTCOME_DEPENDENT_ROLES = ("control_group", "days", "matched_set", "subtype", "weight", "entry")
# The uses that the outcome's own column can also have, as a diagnosis that names the tumour type does.
OUTCOME_COLUMN_ROLES = ("covariate", "subtype", "control_group")


def read_manifest(table: Table, mapping: Mapping, secret: bytes) -> tuple[Manifest, Identities]:
    """Return the pseudonymised manifest and its source IDs. Raises BadInput with every problem in `table`."""
    _check_mapping(table, mapping)
    named_labels = [*mapping.case, *mapping.control, *mapping.other]
    table = drop_missing_outcomes(table, mapping.outcome, mapping.time, named_labels)
    problems: list[Problem] = []
    source_ids = table.ids(mapping.source_id, problems)
    subjects = read_subjects(table, mapping.subject, source_ids, problems) if mapping.subject else source_ids
    time = competing = None
    if mapping.time:
        time, outcomes = read_follow_up(
            table, mapping.time, mapping.outcome, mapping.case, mapping.control, problems, mapping.competing
        )
        outcomes, competing = split_competing(outcomes)
    else:
        outcomes = table.outcomes(
            mapping.outcome, problems, case=mapping.case, control=mapping.control, other=mapping.other
        )
    # If the outcome column is invalid, skip the rules that depend on it: they would repeat its errors.
    valid_outcomes = (
        None
        if any(problem.column == table.require_column(mapping.outcome) for problem in problems)
        else outcomes
    )
    if valid_outcomes and not mapping.time and not {"case", "control"} <= set(valid_outcomes):
        problems.append(Problem("A study needs both cases and controls.", column=mapping.outcome))
    columns = [
        _read_column(table, mapped, valid_outcomes, subjects, time, secret, problems)
        for mapped in mapping.columns
    ]
    if problems:
        raise BadInput(problems)

    specimens = [derive_specimen_pseudonym(secret, source_id) for source_id in source_ids]
    order = sorted(range(len(specimens)), key=specimens.__getitem__)
    labels = table.levels(mapping.outcome)
    manifest = Manifest(
        specimens=[specimens[row] for row in order],
        subjects=[derive_group_pseudonym(secret, "subject", subjects[row]) for row in order],
        outcomes=[outcomes[row] for row in order],
        labels=[labels[row] or "" for row in order],
        time=time and [time[row] for row in order],
        time_unit=mapping.time_unit if time else None,
        competing=competing and [competing[row] for row in order],
        columns=[column.take(order) for column in columns],
    )
    return manifest, Identities(
        source_ids={specimens[row]: source_ids[row] for row in order},
        subject_ids=sorted(set(subjects) - set(source_ids)),
    )


def build_outline(manifest: Manifest) -> Outline:
    """Return the counts and column descriptions that staff may see without seeing any outcome."""
    classes, groups = Counter(manifest.outcomes), manifest.find_column_by_role("control_group")
    others = [
        label for label, kind in zip(manifest.labels, manifest.outcomes, strict=True) if kind == "other"
    ]
    cohort_sizes = count_cohort_specimens(manifest)
    return Outline(
        survival=manifest.time is not None,
        time_unit=manifest.time_unit,
        cohorts=cohort_sizes,
        specimens=len(manifest.specimens),
        subjects=len(set(manifest.subjects)),
        cases=classes["case"],
        controls=classes["control"],
        others=Counter(sorted(others)),
        control_groups=Counter(sorted(filter(None, groups.levels or []))) if groups else {},
        subtypes=manifest.count_subtypes(),
        competing=sum(manifest.competing or []),
        columns=[
            ColumnOutline(
                name=column.name, role=column.role, release=column.release, numeric=bool(column.numbers)
            )
            for column in manifest.columns
        ],
        design=count_design(manifest, [role for role in ("cohort", "site") if role in cohort_sizes]),
    )


def _check_mapping(table: Table, mapping: Mapping) -> None:
    identifiers = {table.require_column(name) for name in (mapping.source_id, mapping.subject) if name}
    outcome_columns = [table.require_column(name) for name in (mapping.outcome, mapping.time) if name]
    reserved = (CODE, PART, OUTCOME, *((TIME, EVENT) if mapping.time else ()))
    if any(mapped.role == "draw_time" for mapped in mapping.columns):
        reserved += HISTORY_COLUMNS
    names = Counter(table.require_column(mapped.name) for mapped in mapping.columns)
    roles = Counter(mapped.role for mapped in mapping.columns if mapped.role not in ("covariate", "subtype"))
    problems = [
        Problem(f"Only one column can be the {ROLE_NAMES[role]}.")
        for role, column_count in roles.items()
        if column_count > 1
    ]
    problems += [
        Problem("The outcome cannot also be an ID.", column=name)
        for name in outcome_columns
        if name in identifiers
    ]
    if mapping.time and mapping.other:
        problems.append(
            Problem("In a survival study no value can be reported apart. Name it as a competing event.")
        )
    if mapping.competing and not mapping.time:
        problems.append(Problem("A competing event needs a follow-up time."))
    for mapped in mapping.columns:
        name, released = table.require_column(mapped.name), mapped.release != "never"
        violations = {
            "It is mapped more than once.": names[name] > 1 or name in identifiers,
            f"It holds the outcome, so it cannot also be the {ROLE_NAMES[mapped.role]}.": (
                name in outcome_columns and mapped.role not in OUTCOME_COLUMN_ROLES
            ),
            "It holds the outcome, so it is released with the outcome or never.": (
                name in outcome_columns and mapped.release in ("step1", "step2")
            ),
            f"A survival study has no {ROLE_NAMES[mapped.role]}.": mapping.time
            and mapped.role in ("control_group", "days", "subtype", "draw_time"),
            "Teams need the order of the draws, so release it at Step 1 or 2. They get no date, only the spacing.": (
                mapped.role == "draw_time" and mapped.release not in ("step1", "step2")
            ),
            "A time of entry needs a follow-up time.": mapped.role == "entry" and not mapping.time,
            f"The {ROLE_NAMES[mapped.role]} gives the outcome away, so it is released with the outcome or never.": (
                mapped.role in OUTCOME_DEPENDENT_ROLES and mapped.release in ("step1", "step2")
            ),
            "Releases use this name for a column of their own. Rename it.": (
                released and name.casefold() in reserved and mapped.role != "draw_time"
            ),
            "It repeats an ID column, and IDs are never released.": (
                released
                and mapped.role != "matched_set"
                and any(table.text(name) == table.text(identifier) for identifier in identifiers)
            ),
        }
        problems += [
            Problem(message, column=name) for message, is_violated in violations.items() if is_violated
        ]
    if problems:
        raise BadInput(dict.fromkeys(problems))


def _read_column(
    table: Table,
    mapped: MappedColumn,
    outcomes: list[Outcome] | None,
    subjects: list[str],
    time: list[float] | None,
    secret: bytes,
    problems: list[Problem],
) -> Column:
    name, role = table.require_column(mapped.name), mapped.role
    if role == "draw_time":
        numbers = read_draw_times(table, name, subjects, outcomes, problems)
        return Column(name=name, role=role, release=mapped.release, numbers=numbers)
    if role in ("weight", "entry"):
        numbers = read_design_column(table, name, role, time if outcomes else None, problems)
        return Column(name=name, role=role, release=mapped.release, numbers=numbers)
    if role in ("days", "comparator") or (role == "covariate" and table.is_numeric(name)):
        earlier_problem_count = len(problems)
        numbers = table.numbers(name, problems)
        if role == "days" and outcomes and earlier_problem_count == len(problems):
            censored_rows = {*numbers.below, *numbers.above}
            is_missing = [
                outcome == "case" and (days is None or row in censored_rows)
                for row, (outcome, days) in enumerate(zip(outcomes, numbers.values, strict=True))
            ]
            _report_rows(table, name, is_missing, "A case needs its number of days to diagnosis.", problems)
        return Column(name=name, role=role, release=mapped.release, numbers=numbers)

    levels = table.levels(name)
    if role == "control_group" and outcomes:
        levels = [
            level if outcome == "control" else None for level, outcome in zip(levels, outcomes, strict=True)
        ]
        is_missing = [
            outcome == "control" and not level for level, outcome in zip(levels, outcomes, strict=True)
        ]
        _report_rows(table, name, is_missing, "A control needs its group.", problems)
    if role == "subtype" and outcomes:
        levels = [
            level if outcome == "case" else None for level, outcome in zip(levels, outcomes, strict=True)
        ]
    if role == "cohort":
        _report_rows(table, name, [not level for level in levels], "The cohort is blank.", problems)
    if role in ("matched_set", "cohort"):
        first_levels: dict[str, str | None] = {}
        has_conflict = [
            first_levels.setdefault(subject, level) != level
            for subject, level in zip(subjects, levels, strict=True)
        ]
        _report_rows(
            table,
            name,
            has_conflict,
            f"This subject is in another {ROLE_NAMES[role]} in an earlier row.",
            problems,
        )
    if role == "matched_set":
        levels = [level and derive_group_pseudonym(secret, "set", level) for level in levels]
    return Column(name=name, role=role, release=mapped.release, levels=levels)


def _report_rows(
    table: Table, column: str, invalid_flags: list[bool], message: str, problems: list[Problem]
) -> None:
    """Append a problem with `message` for each row whose flag is set."""
    problems += [
        Problem(message, row, column)
        for row, is_invalid in zip(table.row_numbers, invalid_flags, strict=True)
        if is_invalid
    ]
