"""Loading `Measurements` from a table, an LC-MS peak table or a collection of spectra."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from studyvault.errors import Refusal
from studyvault.loading.base import LoadedMeasurements, LoadRequest
from studyvault.loading.matching import get_natural_sort_key
from studyvault.loading.orientation import find_key_column
from studyvault.loading.specimen_columns import load_specimen_columns
from studyvault.loading.specimen_rows import load_specimen_rows
from studyvault.loading.spectrum_files import collect_spectra
from studyvault.records.measurements import Measurements
from studyvault.records.reading import ColumnRole, Reading
from studyvault.tables import ReadOptions, read_table
from studyvault.tables.formatting import format_list
from studyvault.tables.spectra.axis import is_profile, stack_spectra
from studyvault.tables.spectra.files import Source, contains_spectra


def load_measurements(
    source: Source,
    *,
    name: str = "",
    id_column: str | None = None,
    ids: Collection[str] | None = None,
    other_ids: Collection[str] = (),
    files: Mapping[str, str] | None = None,
    roles: Mapping[str, ColumnRole] | None = None,
    exclude: Sequence[str] = (),
    features: Sequence[str] = (),
    quantity: str | None = None,
    run_column: str | None = None,
    replicate_column: str | None = None,
    is_scoring: bool = False,
    options: ReadOptions | None = None,
    progress: Callable[[float], None] = lambda share: None,
) -> LoadedMeasurements:
    """Read measurements, or raise a Refusal that names the cause or asks what a column is.

    `ids` are the specimens to expect. They identify runs by name (unless `files` maps names to IDs) and tell
    whether specimens are a table's rows or its columns. `other_ids` are known, but not needed.

    Columns in `roles` or `exclude` are not features, and those in `features` are, whatever they look like.
    `quantity` chooses among a run's columns. `is_scoring` means that `features` are a model's: they may be absent,
    and nothing is asked about other columns. A stream must be seekable.
    """
    name = name or (source.resolve().name if isinstance(source, Path) else "")
    if contains_spectra(source):
        all_ids = None if ids is None else [*ids, *other_ids]
        try:
            loaded = _load_spectra(source, all_ids, files, options, progress)
        except MemoryError:
            raise Refusal(
                "The spectra are too large for this computer's memory.", code="out_of_memory", file_name=name
            ) from None
        return replace(
            loaded, reading=loaded.reading.model_copy(update={"file_name": name}), uses_files=bool(files)
        )
    all_roles: dict[str, ColumnRole] = {**dict.fromkeys(exclude, "unused"), **(roles or {})}
    if run_column:
        all_roles[run_column] = "batch"
    if replicate_column:
        all_roles[replicate_column] = "replicate"
    request = LoadRequest(
        name,
        id_column,
        ids,
        other_ids,
        files,
        all_roles,
        features,
        quantity,
        run_column,
        replicate_column,
        is_scoring,
    )
    expected_columns = [column for column in (id_column, *all_roles) if column]
    table = read_table(source, name=name, options=options, expect=expected_columns, progress=progress)
    if key_column := find_key_column(table, request):
        return load_specimen_rows(table, request, key_column)
    return load_specimen_columns(table, request)


def _load_spectra(
    source: Source,
    ids: Collection[str] | None,
    files: Mapping[str, str] | None,
    options: ReadOptions | None,
    progress: Callable[[float], None],
) -> LoadedMeasurements:
    collection = collect_spectra(source, ids, files, options, progress)
    spectra, keys, unmatched = collection.spectra, collection.keys, collection.unmatched
    if unmatched and not spectra:
        raise Refusal(
            f"No file's name holds a known ID. The files are {format_list(unmatched, 3)}.",
            code="no_matching_file",
            names=unmatched,
        )
    if not spectra:
        raise Refusal(
            "There is no spectrum: no CSV, text, mzML, mzXML or Bruker file.", code="no_spectrum_file"
        )
    names = sorted(spectra, key=get_natural_sort_key)
    if ids is None and len(set(keys.values())) < len(keys):
        keys = {name: name for name in names}
    is_centroided = any(spectrum.centroided for spectrum in spectra.values())
    mz, values, is_interpolated = stack_spectra({name: spectra.pop(name) for name in names})
    is_raw = is_profile(mz) and not is_centroided
    features = [repr(value) for value in mz.tolist()]
    measurements = Measurements([keys[name] for name in names], features, values, mz=mz, spectra=is_raw)
    note = f"The spectra were interpolated to one m/z axis, from {mz[0]:g} to {mz[-1]:g}, as theirs differ."
    reading = Reading(
        file_name="",
        orientation="spectrum_files",
        notes=collection.notes + ([note] if is_interpolated else []),
    )
    return LoadedMeasurements(measurements, names, sorted(unmatched, key=get_natural_sort_key), reading)
