"""Validates a manifest amendment, and lists its differences from the current version."""

from studyvault.errors import BadInput, Problem
from studyvault.protocol.sheets import get_outcome_columns
from studyvault.records.manifest import Identities, Manifest


def check_amendment(
    old: Manifest, new: Manifest, identities: Identities, *, accepts_additions: bool = False
) -> None:
    """Raise BadInput if `new` adds a specimen, regroups one, or changes the outcome type or time unit.

    Codes and the split are fixed by then, so an amendment can only withdraw specimens or correct their values.
    With `accepts_additions`, one that withdraws nobody can also add new subjects, for the next tranche.
    """
    before, after = _get_specimen_groups(old), _get_specimen_groups(new)
    problems = []
    if (old.time is None, old.time_unit) != (new.time is None, new.time_unit):
        problems.append(
            Problem("The type of outcome and the unit of time are fixed, since the plan rests on them.")
        )
    if accepts_additions and after.keys() - before.keys() and before.keys() - after.keys():
        problems.append(
            Problem(
                "The file adds specimens and omits others. Keep every current row, or withdraw in another amendment."
            )
        )
    subjects, matched_sets = set(old.subjects), {matched_set for _, matched_set in before.values()} - {None}
    for specimen, groups in after.items():
        source_id = identities.source_ids[specimen]
        if specimen not in before and accepts_additions:
            if groups[0] in subjects or groups[1] in matched_sets:
                problems.append(
                    Problem(f"Specimen “{source_id}” is new, so its subject and matched set must be new too.")
                )
        elif specimen not in before:
            problems.append(
                Problem(f"Specimen “{source_id}” is not in the current manifest, and none can be added.")
            )
        elif groups != before[specimen]:
            problems.append(Problem(f"Specimen “{source_id}” cannot move to another subject or matched set."))
    if problems:
        raise BadInput(problems)


def list_changes(old: Manifest, new: Manifest, identities: Identities) -> list[tuple[str, str, str, str]]:
    """Return each difference as (source ID, field, old value, new value). `identities` belongs to `old`."""
    before, after = (
        {f"the {name}": cells for name, cells in get_outcome_columns(version).items()}
        | {column.name: column.to_cells() for column in version.columns}
        for version in (old, new)
    )
    changes = []
    settings = [
        {column.name: f"{column.role}, {column.release}" for column in version.columns}
        for version in (old, new)
    ]
    for name in sorted(settings[0].keys() | settings[1].keys()):
        old_value, new_value = (by_column.get(name, "not in the manifest") for by_column in settings)
        if old_value != new_value:
            changes.append(("all", name, old_value, new_value))
    rows = {specimen: row for row, specimen in enumerate(new.specimens)}
    common_columns = [name for name in before if name in after]
    for row, specimen in enumerate(old.specimens):
        source_id = identities.source_ids[specimen]
        if specimen not in rows:
            changes.append((source_id, "specimen", "in the study", "withdrawn"))
            continue
        for name in common_columns:
            values = before[name][row], after[name][rows[specimen]]
            if values[0] != values[1]:
                old_value, new_value = ("" if value is None else str(value) for value in values)
                changes.append((source_id, name, old_value, new_value))
    if added_count := len(rows.keys() - set(old.specimens)):
        changes.insert(
            0, (f"{added_count:,} new", "specimen", "not in the study", "added for the next tranche")
        )
    return changes


def _get_specimen_groups(manifest: Manifest) -> dict[str, tuple[str, object]]:
    """Map each specimen to its (subject, matched set)."""
    sets = manifest.find_column_by_role("matched_set")
    cells = sets.to_cells() if sets else [None] * len(manifest.specimens)
    return dict(zip(manifest.specimens, zip(manifest.subjects, cells, strict=True), strict=True))
