"""Loading a scan's inputs, `Samples` and `Measurements`, from a user's files outside any study."""

from dataclasses import replace
from pathlib import Path

from studyvault.errors import BadInput, Problem
from studyvault.loading.matching import get_natural_sort_key
from studyvault.loading.measurements import load_measurements as load_measurements
from studyvault.loading.samples import SampleFiles
from studyvault.loading.sheets import (
    SheetColumns,
    read_covariate,
    read_levels,
    read_numbers,
)
from studyvault.records.measurements import Measurements
from studyvault.records.reading import Reading
from studyvault.scans.samples import Samples
from studyvault.tables import ReadOptions, Table
from studyvault.tables.formatting import quote_text
from studyvault.tables.normalization import normalize_text
from studyvault.tables.subjects import read_subjects


def load_scan_inputs(
    data_path: Path, sheet_path: Path | None, columns: SheetColumns, options: ReadOptions
) -> tuple[Samples, Measurements, list[Reading]]:
    """Return the samples, their measurements and the reading of each file."""
    return read_scan_inputs(SampleFiles(data_path, sheet_path, columns, options))


def read_scan_inputs(files: SampleFiles) -> tuple[Samples, Measurements, list[Reading]]:
    samples = _read_samples(files.table, files.columns)
    if files.has_file_order:
        samples = replace(samples, orders={})
    outcomes = {
        key: outcome
        for key, outcome in zip(samples.ids, samples.outcomes, strict=True)
        if outcome is not None
    }
    return samples, *files.load_measurements(outcomes)


def _read_samples(table: Table, columns: SheetColumns) -> Samples:
    problems: list[Problem] = []
    ids = table.ids(columns.id, problems)
    outcomes = table.outcomes(
        columns.outcome, problems, case=columns.case, control=columns.control, other=columns.other
    )
    run_order = read_numbers(table, columns.run_order, problems) if columns.run_order else None
    if columns.time:
        table.require_column(columns.time)
    id_ranks = {key: rank for rank, key in enumerate(sorted(ids, key=get_natural_sort_key))}
    subjects = None
    if columns.subject:
        is_analysed = [outcome != "other" for outcome in outcomes]
        subjects = read_subjects(table, columns.subject, ids, problems, is_analysed)
    training = None
    if columns.split:
        training = [
            normalize_text(cell) == normalize_text(columns.train) for cell in table.text(columns.split)
        ]
        if not any(training):
            problems.append(
                Problem(f"no row has the training value {quote_text(columns.train)}", column=columns.split)
            )
    samples = Samples(
        ids=ids,
        outcomes=[{"case": True, "control": False}.get(outcome) for outcome in outcomes],
        subjects=subjects,
        batch=read_levels(table, columns.batch) if columns.batch else None,
        run_order=run_order,
        covariates={
            table.require_column(name): read_covariate(table, name, problems) for name in columns.covariates
        },
        orders={"ID order": [id_ranks[key] for key in ids]}
        | ({} if list(id_ranks) == ids else {"row order": list(range(len(ids)))}),
        training=training,
        survival=bool(columns.time),
    )
    if problems:
        raise BadInput(problems)
    if other_count := outcomes.count("other"):
        table.notes.append(f"Left out for being neither case nor control: {other_count:,} of the rows.")
    return samples
