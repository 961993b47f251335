"""Score specimens with a frozen model. Nothing is refitted, and only a PEB rule reads another specimen."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from analysis.checks import Floats
from studyvault.discovery.covariates import (
    Covariates,
    build_missing_values,
    encode_covariate,
    get_covariate_cells,
)
from studyvault.discovery.detection_limits import apply_fills, describe_unfilled
from studyvault.discovery.features import (
    Features,
    build_raw_features,
    compute_peak_areas,
    log_transform,
    require_spectral_axis,
    select_specimens,
)
from studyvault.discovery.frozen_model import FrozenModel, parse_frozen_model
from studyvault.discovery.recipe import COMPOUND_SCORE_LABEL, MODELS, SELECTIONS
from studyvault.display.numbers import format_count
from studyvault.errors import Refusal
from studyvault.records.base import Measured
from studyvault.records.histories import Histories
from studyvault.records.limit_marks import BELOW, LimitMarks
from studyvault.records.measurements import Measurements
from studyvault.records.model import Model, Predictions
from studyvault.records.replicates import restore_marks
from studyvault.tables.formatting import format_list
from studyvault.tables.labels import group_indices
from studyvault.tables.normalization import normalize_text

MAX_REPORTED_MARKERS = 200


def apply(
    frozen: FrozenModel | bytes | str,
    measurements: Measurements | Iterable[Measurements],
    covariates: Covariates | None = None,
    *,
    keys: Sequence[str] | None = None,
    histories: Histories | None = None,
    superseded_missing_rule: bool = False,
) -> Predictions:
    """Return a score and a call, or a failure reason, for each of `keys` (default: all keys, sorted).

    `frozen` may come from an untrusted file: it is fully validated and never executed. The result is what a
    lock stores. Its marker values are each feature's mean over replicates, and are omitted if the model has
    more than `MAX_REPORTED_MARKERS` features.

    Pass spectra with different m/z axes as one `Measurements` each, since a shared axis would depend on all
    of them. `superseded_missing_rule` reproduces a lock of release 0.1.0, in which a model that imputes
    medians scored every specimen that had at least one input. A PEB rule needs `histories`, with one row
    for each of `keys`.
    """
    model = parse_frozen_model(frozen)
    parts = [measurements] if isinstance(measurements, Measurements) else measurements
    requested = None if keys is None else set(keys)
    selected = (part if requested is None else select_specimens(part, requested) for part in parts)
    # Extreme parameters may overflow. A non-finite score becomes a failure below.
    with np.errstate(all="ignore"):
        features = _concatenate_features([_extract_features(model, part) for part in selected if part.keys])
        codes = sorted(set(features.table.keys)) if keys is None else list(keys)
        failed = features.get_failed_specimens(codes)
        measured_codes = [code for code in dict.fromkeys(codes) if code not in failed]
        values = features.compute_means(measured_codes)
        x = _build_scorer_inputs(model, values, measured_codes, covariates, failed, superseded_missing_rule)
        scores = model.scorer.score(x)
        if model.peb:
            if histories is None:
                raise Refusal(
                    "The PEB rule needs each subject's draws and their order.", code="histories_required"
                )
            indices = {code: index for index, code in enumerate(codes)}
            measured = histories.take([indices[code] for code in measured_codes])
            is_usable = np.isfinite(scores) & np.array([code not in failed for code in measured_codes], bool)
            scores = model.peb.score_draws(
                np.where(is_usable, scores, np.nan), measured.series, measured.draws
            )
    row_by_code = {}
    for row, code in enumerate(measured_codes):
        if not (np.isfinite(x[row]).all() and np.isfinite(scores[row])):
            failed.setdefault(code, "its score is not a finite number")
        if code not in failed:
            row_by_code[code] = row
    rows, cutoff = [row_by_code.get(code) for code in codes], model.cutoff
    specimen_indices = features.get_specimen_indices(measured_codes)
    names = (
        [feature.name for feature in model.features] if len(model.features) <= MAX_REPORTED_MARKERS else []
    )
    return Predictions(
        model=_build_model_record(model, names),
        codes=codes,
        scores=_to_measured(scores).take(rows),
        calls=None
        if cutoff is None
        else [None if row is None else bool(scores[row] > cutoff) for row in rows],
        failed=[failed.get(code) for code in codes],
        markers={
            name: restore_marks(_to_measured(values[:, index]), features.table, index, specimen_indices).take(
                rows
            )
            for index, name in enumerate(names)
        },
    )


def _to_measured(values: Floats) -> Measured:
    return Measured(values=[float(value) if np.isfinite(value) else None for value in values])


def _concatenate_features(parts: list[Features]) -> Features:
    if not parts:
        raise Refusal("None of the specimens has measurements.", code="no_measurements")
    if len(parts) == 1:
        return parts[0]
    offsets = np.cumsum([0, *(len(part.failures) for part in parts[:-1])])
    table = Measurements(
        [key for part in parts for key in part.table.keys],
        parts[0].table.features,
        np.vstack([part.table.values for part in parts]),
        limits=LimitMarks.concatenate(
            [
                replace(marks, rows=marks.rows + offset)
                for part, offset in zip(parts, offsets, strict=True)
                if (marks := part.table.limits)
            ]
        ),
    )
    return Features(table, [failure for part in parts for failure in part.failures])


def _extract_features(model: FrozenModel, measurements: Measurements) -> Features:
    """Return one column for each feature of `model`, with the model's fills in the marked cells."""
    names = [feature.name for feature in model.features]
    if measurements.spectra:
        measurements = replace(apply_fills(measurements, {}), limits=None)
    if points := [feature.point for feature in model.features if feature.point is not None]:
        mz = require_spectral_axis(measurements)
        if min(points) < mz[0] or max(points) > mz[-1]:
            raise Refusal(
                f"The spectra run from m/z {mz[0]:.6g} to {mz[-1]:.6g}, "
                f"and the model needs {min(points):.6g} to {max(points):.6g}.",
                code="spectra_out_of_range",
                mz_range=(mz[0], mz[-1]),
                required_range=(min(points), max(points)),
            )
        values = np.array([np.interp(points, mz, row) for row in measurements.values])
        if not np.isfinite(values).all():
            raise Refusal(
                "The spectra's intensities are too large to compute with.", code="intensity_overflow"
            )
        table = replace(
            measurements, features=names, values=values, mz=None, retention_time=None, spectra=False
        )
        return Features(table, build_raw_features(measurements).failures)
    features = (
        compute_peak_areas(model.preprocessing, measurements)
        if model.preprocessing
        else build_raw_features(measurements)
    )
    exact_matches = {name: [index] for index, name in enumerate(features.table.features)}
    normalized_matches = group_indices([normalize_text(name) for name in features.table.features])
    matches = [exact_matches.get(name) or normalized_matches.get(normalize_text(name), []) for name in names]
    if missing_names := [name for name, columns in zip(names, matches, strict=True) if len(columns) != 1]:
        raise Refusal(
            f"The model needs one column for each of {format_list(missing_names)} in the measurements.",
            code="missing_feature_columns",
            features=missing_names,
        )
    table = features.table.take_features([columns[0] for columns in matches])
    table = apply_fills(table, dict(enumerate(feature.fills for feature in model.features)))
    failures = list(features.failures)
    if marks := table.limits:
        unfilled = np.isnan(table.values[marks.rows, marks.columns])
        for row, column, side in np.transpose([marks.rows, marks.columns, marks.sides])[unfilled].tolist():
            if side == BELOW and (floor := model.features[column].floor):
                # Format 1 holds no fill, but its floor is half the minimum value in training.
                table.values[row, column] = 2 * floor
            else:
                failures[row] = describe_unfilled(names[column])
    return Features(table, failures)


def _build_scorer_inputs(
    model: FrozenModel,
    values: Floats,
    keys: list[str],
    covariates: Covariates | None,
    failed: dict[str, str],
    superseded_missing_rule: bool,
) -> Floats:
    """Return the scorer's input matrix, and add the specimens that cannot be scored to `failed`."""
    parts, medians = [values.copy()], [feature.median for feature in model.features]
    variable_names = [feature.name for feature in model.features]
    log_transform(parts[0], np.array([feature.floor for feature in model.features], float))
    for covariate in model.covariates:
        encoded, reasons = encode_covariate(covariate, get_covariate_cells(covariates, covariate.name, keys))
        failed |= {key: reason for key, reason in zip(keys, reasons, strict=True) if reason}
        parts.append(encoded)
        medians += covariate.medians
        variable_names += [covariate.name] * len(covariate.medians)
    x = np.hstack(parts)
    missing = np.isnan(x)
    if superseded_missing_rule and model.max_missing_share:
        failures = missing.all(axis=1)
    else:
        rule = build_missing_values(missing, model.covariates, model.max_missing_share)
        failures = rule.find_failures(np.arange(len(x)), np.arange(x.shape[1]))
    for row in np.flatnonzero(failures):
        missing_names = list(dict.fromkeys(compress(variable_names, missing[row])))
        failed.setdefault(keys[row], f"it has no value for {format_list(missing_names, 3)}")
    return np.where(missing, medians, x)


def _build_model_record(model: FrozenModel, markers: list[str]) -> Model:
    """Return the description of `model` that a lock stores."""
    recipe, is_survival = model.recipe, model.cutoff is None
    source = "peak area" if model.preprocessing else "feature"
    name = COMPOUND_SCORE_LABEL if is_survival else MODELS[recipe.model]
    description = (
        f"{name} on {format_count(len(model.features), source)} and "
        f"{format_count(len(model.covariates), 'covariate')}. "
        f"Ranking: {'Cox screen' if is_survival else SELECTIONS[recipe.selection]}. "
        "The frozen model holds every parameter."
    )
    rule = {"risk_bounds": model.risk_bounds} if is_survival else {"cutoff": model.cutoff, "operator": ">"}
    return Model.model_validate({"name": name, "description": description, "markers": markers} | rule)
