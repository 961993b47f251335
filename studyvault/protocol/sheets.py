"""Builds the released tables. All manifest data that reaches a team passes through this module."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import compress, count

from studyvault.evaluation import Entrant
from studyvault.protocol.histories import build_history_columns
from studyvault.records.manifest import Column, Manifest
from studyvault.records.release import (
    EVENT,
    OUTCOME,
    PART,
    QUALITY_CONTROL,
    TIME,
    Cell,
    CodeKey,
    Sheet,
    Split,
)

BLIND_RELEASES_BY_STEP = {1: ("step1",), 2: ("step1", "step2")}


def list_blind_columns(manifest: Manifest, step: int, withheld: Collection[str]) -> list[Column]:
    return [
        column
        for column in manifest.columns
        if column.release in BLIND_RELEASES_BY_STEP[step] and column.name not in withheld
    ]


def build_step_sheet(
    manifest: Manifest, key: CodeKey, step: int, withheld: Collection[str], split: Split
) -> Sheet:
    """Build a team's release for Step 1 or 2.

    A duplicate or pool is in the same part as its specimen. In the training part it has no outcome, so that no
    specimen counts twice.
    """
    rows, quality_controls = _get_rows_by_code(manifest, key.displayed_specimens), key.duplicates | key.pools
    training = set(split.specimens) if step == 2 else set()
    is_training = [specimen in training for specimen in manifest.specimens]
    parts = [
        "validation" if not is_training[row] else QUALITY_CONTROL if code in quality_controls else "training"
        for code, row in rows.items()
    ]
    reveals_outcome = [part == "training" for part in parts]
    columns: dict[str, list[Cell]] = {}
    if step == 2:
        columns[PART] = list(parts)
        with_outcome = {
            column.name: column.to_cells() for column in manifest.columns if column.release == "with_outcome"
        }
        for name, cells in (get_outcome_columns(manifest) | with_outcome).items():
            columns[name] = [
                cells[row] if is_revealed else None
                for row, is_revealed in zip(rows.values(), reveals_outcome, strict=True)
            ]
    histories = None
    for column in list_blind_columns(manifest, step, withheld):
        if column.role == "draw_time":
            history_columns, histories = build_history_columns(manifest, column, rows, quality_controls)
            columns |= history_columns
        else:
            columns[column.name] = column.take(list(rows.values())).to_cells()
    to_predict = [code for code, part in zip(rows, parts, strict=True) if part == "validation"]
    return Sheet(
        codes=list(rows),
        columns=columns,
        to_predict=to_predict,
        survival=manifest.time is not None,
        same_subject=_group_codes_by_subject(manifest, compress(rows.items(), reveals_outcome)),
        with_outcome=_list_outcome_dependent_columns(manifest) if step == 2 else [],
        histories=histories,
    )


def build_disclosure_sheet(manifest: Manifest, key: CodeKey, specimens: Collection[str]) -> Sheet:
    """Build an emergency unblinding: the outcomes of `specimens`, under a team's codes."""
    rows = {
        code: row
        for code, row in _get_rows_by_code(manifest, key.aliquots).items()
        if manifest.specimens[row] in specimens
    }
    columns = {
        name: [cells[row] for row in rows.values()] for name, cells in get_outcome_columns(manifest).items()
    }
    return Sheet(codes=list(rows), columns=columns, to_predict=[], survival=manifest.time is not None)


def build_full_sheet(manifest: Manifest, split: Split | None, entrants: Sequence[Entrant]) -> Sheet:
    """Build Step 3's release, under specimen pseudonyms."""
    columns = get_outcome_columns(manifest)
    if split:
        training = set(split.specimens)
        columns[PART] = [
            "training" if specimen in training else "validation" for specimen in manifest.specimens
        ]
    columns |= {column.name: column.to_cells() for column in manifest.columns if column.release != "never"}
    histories = None
    if times := manifest.find_column_by_role("draw_time"):
        rows = {specimen: row for row, specimen in enumerate(manifest.specimens)}
        history_columns, histories = build_history_columns(manifest, times, rows)
        del columns[times.name]
        columns |= history_columns
    markers = _pool_markers(manifest, entrants)
    return Sheet(
        codes=manifest.specimens,
        columns=columns | markers,
        same_subject=_group_codes_by_subject(manifest, zip(manifest.specimens, count())),
        with_outcome=_list_outcome_dependent_columns(manifest),
        pooled=list(markers),
        histories=histories,
        to_predict=manifest.specimens,
        survival=manifest.time is not None,
    )


def _group_codes_by_subject(manifest: Manifest, rows: Iterable[tuple[str, int]]) -> list[list[str]]:
    """Group the codes that share a subject. Groups have no identifier that could link two releases."""
    specimen_counts = Counter(manifest.subjects)
    repeated = [specimen_counts[subject] > 1 for subject in manifest.subjects]
    codes: dict[str, list[str]] = {}
    for code, row in sorted(pair for pair in rows if repeated[pair[1]]):
        codes.setdefault(manifest.subjects[row], []).append(code)
    return [subject_codes for subject_codes in codes.values() if len(subject_codes) > 1]


def _list_outcome_dependent_columns(manifest: Manifest) -> list[str]:
    return [column.name for column in manifest.columns if column.release == "with_outcome"]


def _pool_markers(manifest: Manifest, entrants: Sequence[Entrant]) -> dict[str, list[Cell]]:
    """Return one column for each `team:marker`, and another for each later lock whose values conflict."""
    columns: dict[str, list[Cell]] = {}
    for entrant in entrants:
        positions = {specimen: row for row, specimen in enumerate(entrant.specimens)}
        rows = [positions.get(specimen) for specimen in manifest.specimens]
        for marker, measured in entrant.predictions.markers.items():
            name, cells = f"{entrant.team}:{marker}", measured.take(rows).to_cells()
            pairs = list(zip(columns.get(name, cells), cells, strict=True))
            if all(old == new or None in (old, new) for old, new in pairs):
                columns[name] = [new if old is None else old for old, new in pairs]
            else:
                version = (
                    sum(
                        existing_name == name or existing_name.startswith(f"{name} (version ")
                        for existing_name in columns
                    )
                    + 1
                )
                columns[f"{name} (version {version})"] = cells
    return columns


def get_outcome_columns(manifest: Manifest) -> dict[str, list[Cell]]:
    """Return the outcome, or the time and event of a survival study, under their released names."""
    if manifest.time is None:
        return {OUTCOME: get_outcome_cells(manifest)}
    return {TIME: list(manifest.time), EVENT: list(map(float, manifest.causes))}


def get_outcome_cells(manifest: Manifest) -> list[Cell]:
    return [
        f"other: {label}" if outcome == "other" else outcome
        for outcome, label in zip(manifest.outcomes, manifest.labels, strict=True)
    ]


def _get_rows_by_code(manifest: Manifest, specimens: Mapping[str, str]) -> dict[str, int]:
    """Map each code to its manifest row, omitting withdrawn specimens."""
    rows = {specimen: row for row, specimen in enumerate(manifest.specimens)}
    return {code: row for code, specimen in specimens.items() if (row := rows.get(specimen)) is not None}
