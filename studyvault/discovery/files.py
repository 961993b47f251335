"""Input and output files of the `fit`, `predict` and `preprocess` commands, which run outside a study."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from studyvault.discovery.covariates import Covariates
from studyvault.discovery.detection_limits import get_cells
from studyvault.discovery.frozen_model import MAX_MODEL_BYTES, FrozenModel, parse_frozen_model
from studyvault.discovery.survival import FollowUps
from studyvault.errors import BadInput, Problem, Refusal
from studyvault.evaluation.survival.follow_up import read_follow_up
from studyvault.loading.measurements import LoadedMeasurements, load_measurements
from studyvault.loading.roles import build_sheet_reading
from studyvault.loading.samples import SampleFiles, note_unmatched
from studyvault.loading.sheets import read_file_ids, read_levels, read_sample_sheet
from studyvault.records.measurements import Measurements
from studyvault.records.reading import ColumnRole, Reading
from studyvault.tables import ReadOptions, Table
from studyvault.tables.formatting import quote_text
from studyvault.tables.normalization import normalize_text
from studyvault.tables.spectra.files import contains_spectra, iter_spectrum_files
from studyvault.tables.spectra.spectrum import read_spectra
from studyvault.tables.subjects import read_subjects


def read_model(path: Path) -> FrozenModel:
    with path.open("rb") as file:
        return parse_frozen_model(file.read(MAX_MODEL_BYTES + 1))


def read_measurements(
    data: Path,
    sheet: Path | None,
    id_column: str | None,
    roles: Mapping[str, ColumnRole],
    options: ReadOptions,
    *,
    samples_sheet: str | None = None,
    **arguments: Any,
) -> tuple[LoadedMeasurements, Table | None, list[Reading]]:
    """Return the measurements, the table with the columns in `roles`, and each file's reading.

    That table is `sheet`, or else the one in `data`. `arguments` go to `load_measurements`.
    """
    if sheet is None:
        loaded = load_measurements(data, id_column=id_column, roles=roles, options=options, **arguments)
        return loaded, loaded.table, [loaded.reading]
    if id_column is None:
        raise Refusal("--samples needs --id, to name the column of IDs.", code="samples_need_id")
    table = read_sample_sheet(sheet, options, [id_column, *roles], sheet=samples_sheet)
    ids, files = read_ids(table, id_column), read_file_ids(table, id_column)
    loaded = load_measurements(
        data, id_column=id_column, ids=ids, files=files, roles=roles, options=options, **arguments
    )
    sheet_reading = build_sheet_reading(table, sheet.name, {**roles, id_column: "id"}, uses_design=False)
    return loaded, table, [note_unmatched(loaded), sheet_reading]


def iterate_scoring_inputs(
    data: Path, loaded: LoadedMeasurements, options: ReadOptions
) -> Iterator[Measurements]:
    """Yield the measurements in `loaded`, undoing the loading steps that make one row depend on the others."""
    measurements = loaded.measurements
    if measurements.spectra and loaded.notes and contains_spectra(data):
        # Loading interpolated them to the mean of their axes, so each is read again on its own.
        keys = dict(zip(loaded.sources, measurements.keys, strict=True))
        # A spectrum that shares its file has “ #” and a number after the file's name.
        file_names = {
            *keys,
            *(source[: match.start()] for source in keys for match in re.finditer(" #", source)),
        }
        for file_name, content in iter_spectrum_files(data):
            for name, spectrum in (
                read_spectra(content, file_name, options).items() if file_name in file_names else ()
            ):
                if name in keys:
                    mz, values = spectrum.mz, spectrum.intensity[None]
                    yield Measurements(
                        [keys[name]], list(map(str, range(len(mz)))), values, mz=mz, spectra=True
                    )
        return
    yield measurements


def read_survival_data(
    files: SampleFiles, time_column: str
) -> tuple[Measurements, FollowUps, dict[str, str] | None, list[Reading]]:
    """Return the measurements, the training rows' time and event, their subjects, and each file's reading."""
    table, columns = files.table, files.columns
    ids, problems = read_ids(table, columns.id), list[Problem]()
    times, statuses = read_follow_up(
        table, time_column, columns.outcome, columns.case, columns.control, problems
    )
    subjects = None
    if columns.subject:
        subjects = dict(zip(ids, read_subjects(table, columns.subject, ids, problems), strict=True))
    if problems:
        raise BadInput(problems)
    parts = table.text(columns.split) if columns.split else [columns.train] * len(ids)
    rows = zip(ids, times, statuses, parts, strict=True)
    follow_up = {
        key: (duration, status == "case")
        for key, duration, status, part in rows
        if normalize_text(part) == normalize_text(columns.train)
    }
    if not follow_up:
        raise Refusal(
            f"No row has the training value {quote_text(columns.train)}.",
            code="no_training_rows",
            value=columns.train,
        )
    measurements, readings = files.load_measurements(
        {key: has_event for key, (_, has_event) in follow_up.items()}
    )
    return measurements, follow_up, subjects, readings


def read_ids(table: Table, id_column: str | None) -> list[str]:
    problems: list[Problem] = []
    ids = table.ids(id_column or table.columns[0], problems)
    if problems:
        raise BadInput(problems)
    return ids


def read_matched_sets(table: Table, id_column: str, column: str) -> dict[str, str | None]:
    """Return the matched set of each ID, or None where its cell is blank."""
    sets = read_levels(table, column)
    names = [name for name in sets if name]
    if len(set(names)) == len(names):
        raise Refusal(
            f"No two rows share a value of {quote_text(column)}, so it is not a column of matched sets.",
            code="not_matched_sets",
            column=column,
        )
    return dict(zip(read_ids(table, id_column), sets, strict=True))


def read_covariates(
    table: Table, id_column: str | None, is_numeric_by_name: Mapping[str, bool]
) -> Covariates:
    """Read the columns in `is_numeric_by_name`, each as numbers or as levels."""
    ids = read_ids(table, id_column)
    problems: list[Problem] = []
    columns = {
        name: get_cells(table.numbers(name, problems)) if is_numeric else read_levels(table, name)
        for name, is_numeric in is_numeric_by_name.items()
    }
    if problems:
        raise BadInput(problems)
    return {name: dict(zip(ids, cells, strict=True)) for name, cells in columns.items()}


def check_output_paths(outputs: Mapping[str, Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse an unusable output path before any work starts. `outputs` maps each required suffix to its path."""
    input_paths = [path.resolve() for path in inputs if path]
    for suffix, path in outputs.items():
        if path is None:
            continue
        if path.suffix.lower() != suffix:
            raise Refusal(
                f"The name {path.name} must end in {suffix}.",
                code="wrong_file_suffix",
                file_name=path.name,
                suffix=suffix,
            )
        if not path.parent.is_dir():
            raise Refusal(
                f"{path.name} cannot be written: there is no folder {path.parent}.",
                code="missing_output_directory",
                directory=path.parent,
            )
        if any(path.resolve().is_relative_to(source) for source in input_paths):
            raise Refusal(
                f"{path} would be written over or among the inputs. Choose another place.",
                code="output_among_inputs",
                path=path,
            )


def write_file(path: Path, content: bytes) -> None:
    try:
        path.write_bytes(content)
    except OSError as error:
        raise Refusal(
            f"{path.name} cannot be written: {error.strerror}.", code="write_failed", file_name=path.name
        ) from None
