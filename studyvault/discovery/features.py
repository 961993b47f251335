"""Convert measurements to features, with one row a specimen. Fitting and applying share every step."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

import numpy as np

from analysis.arrays import compute_group_means
from analysis.bias.replicates import VarianceComponents, variance_components
from analysis.checks import Floats, NotEstimable
from analysis.spectra.fitting import fit_preprocessing
from analysis.spectra.preprocessing import Preprocessing
from analysis.spectra.results import FLAT, PeakAreas
from studyvault.discovery.recipe import Recipe
from studyvault.discovery.report import BadSpectrum, SpectraSummary
from studyvault.errors import Refusal
from studyvault.records.measurements import Measurements
from studyvault.tables.formatting import format_list, quote_text

Progress = Callable[[float], None]
NO_MEASUREMENTS_REASON = "it has no measurements"


@dataclass(frozen=True)
class Features:
    """One row of `table` for each measurement. A row that has a reason in `failures` is excluded from every result."""

    table: Measurements
    failures: list[str | None]

    def get_specimen_indices(self, keys: Sequence[str]) -> np.ndarray:
        """Return the index in `keys` of each row's specimen, or -1 if the row failed or its key is absent."""
        index_by_key = {key: index for index, key in enumerate(keys)}
        pairs = zip(self.table.keys, self.failures, strict=True)
        return np.array([-1 if failure else index_by_key.get(key, -1) for key, failure in pairs], np.intp)

    def get_failed_specimens(self, keys: Collection[str]) -> dict[str, str]:
        """Return the failure reason of each of `keys` that has no usable row."""
        pairs = list(zip(self.table.keys, self.failures, strict=True))
        usable_keys, reasons = {key for key, failure in pairs if not failure}, dict(pairs)
        return {key: reasons.get(key) or NO_MEASUREMENTS_REASON for key in keys if key not in usable_keys}

    def compute_means(self, keys: Sequence[str], columns: np.ndarray | None = None) -> Floats:
        """Return a new matrix of means over replicates. Each of `keys` must have a usable row."""
        columns = np.arange(len(self.table.features)) if columns is None else columns
        if not keys or not len(columns):
            return np.empty((len(keys), len(columns)))
        return np.ascontiguousarray(
            compute_group_means(self.table.values, self.get_specimen_indices(keys), columns), dtype=float
        )

    def list_bad_spectra(self) -> list[BadSpectrum]:
        rows = zip(self.table.keys, self.table.runs, self.table.replicates, self.failures, strict=True)
        return [
            BadSpectrum(key=key, run=run, replicate=replicate, reason=reason)
            for key, run, replicate, reason in sorted(rows)
            if reason
        ]

    @property
    def has_replicates(self) -> bool:
        return len(set(self.table.keys)) < len(self.table.keys)

    def compute_variance_components(self, columns: Sequence[int]) -> dict[str, VarianceComponents]:
        """Return the variance between specimens, between runs and within both, for each estimable column."""
        is_usable, components = [not failure for failure in self.failures], {}
        keys, runs = np.array(self.table.keys)[is_usable], np.array(self.table.runs)[is_usable]
        for column in columns if self.has_replicates else ():
            with suppress(NotEstimable):
                components[self.table.features[column]] = variance_components(
                    self.table.values[is_usable, column], keys, runs if all(runs) else None
                )
        return components


def select_specimens(measurements: Measurements, keys: Collection[str]) -> Measurements:
    """Return the rows of `keys`, keeping their runs and replicate numbers."""
    rows = [row for row, key in enumerate(measurements.keys) if key in keys]
    if len(rows) == len(measurements.keys):
        return measurements
    return replace(
        measurements,
        keys=[measurements.keys[row] for row in rows],
        runs=[measurements.runs[row] for row in rows],
        replicates=[measurements.replicates[row] for row in rows],
        values=measurements.values[np.array(rows, np.intp)],
        limits=measurements.limits and measurements.limits.take_rows(np.array(rows, np.intp)),
    )


def build_empty_measurements(keys: Collection[str]) -> Measurements:
    """Return measurements with no features, for a model that has only covariates."""
    return Measurements(sorted(keys), [], np.empty((len(keys), 0)))


def require_spectral_axis(measurements: Measurements) -> Floats:
    """Return the m/z axis. Refuse unless `measurements` are raw spectra with no missing intensity."""
    if not measurements.spectra or measurements.mz is None:
        raise Refusal(
            f"This needs raw spectra, and the measurements are of {format_list(measurements.features, 3)}.",
            code="not_spectra",
            features=measurements.features,
        )
    for key, row in zip(measurements.keys, measurements.values, strict=True):
        if len(gaps := np.flatnonzero(np.isnan(row))):
            location = f"point {gaps[0] + 1:,} (m/z {measurements.mz[gaps[0]]:.10g})"
            raise Refusal(
                f"A spectrum of {quote_text(key)} has no intensity at {location}.",
                code="spectrum_gap",
                key=key,
                point=int(gaps[0]) + 1,
            )
    return measurements.mz


@contextmanager
def refuse_preprocessing_errors(*errors: type[Exception]) -> Iterator[None]:
    """Convert `errors` to a Refusal. The default is any numerical error, since frozen parameters are untrusted."""
    error_types = errors or (ValueError, ArithmeticError)
    try:
        yield
    except error_types as cause:
        raise Refusal(
            f"The spectra cannot be preprocessed: {cause}.", code="preprocessing_failed", cause=str(cause)
        ) from None


def build_raw_features(measurements: Measurements) -> Features:
    """Use `measurements` as features without preprocessing. An empty row or a flat spectrum fails."""
    if not measurements.spectra:
        return Features(
            measurements,
            ["it has no values" if len(row) and np.isnan(row).all() else None for row in measurements.values],
        )
    require_spectral_axis(measurements)
    return Features(measurements, [None if np.ptp(row) else FLAT for row in measurements.values])


def fit_peaks(
    recipe: Recipe, measurements: Measurements, progress: Progress = lambda share: None
) -> tuple[Preprocessing, Features]:
    """Fit the preprocessing on these spectra, and return it with their peak areas."""
    mz = require_spectral_axis(measurements)
    with refuse_preprocessing_errors(NotEstimable):
        preprocessing, peak_areas = fit_preprocessing(
            mz,
            measurements.values,
            recipe.settings,
            known_masses=recipe.known_masses,
            min_mz=recipe.get_min_mz(spectra=True),
            max_mz=recipe.max_mz,
            progress=progress,
        )
    if not preprocessing.peaks:
        reasons = sorted({failure for failure in peak_areas.failures if failure})
        cause = f"Every spectrum is bad: {'; '.join(reasons)}." if all(peak_areas.failures) else ""
        raise Refusal(
            f"The spectra have no peak in common. {cause or 'Lower the share that must show one.'}",
            code="no_common_peaks",
            reasons=reasons,
        )
    return preprocessing, _build_peak_features(measurements, preprocessing, peak_areas)


def compute_peak_areas(preprocessing: Preprocessing, measurements: Measurements) -> Features:
    mz = require_spectral_axis(measurements)
    with refuse_preprocessing_errors():
        return _build_peak_features(
            measurements, preprocessing, preprocessing.transform(mz, measurements.values)
        )


def _build_peak_features(
    measurements: Measurements, preprocessing: Preprocessing, peak_areas: PeakAreas
) -> Features:
    names, mz = preprocessing.peak_names, preprocessing.peak_mz
    table = replace(
        measurements,
        features=names,
        values=peak_areas.areas,
        mz=mz,
        retention_time=None,
        spectra=False,
        limits=None,
    )
    return Features(table, peak_areas.failures)


def summarise_spectra(features: Features, preprocessing: Preprocessing | None) -> SpectraSummary:
    mz = np.asarray(preprocessing.mz if preprocessing else features.table.mz)
    peaks = len(preprocessing.peaks) if preprocessing else 0
    return SpectraSummary(
        spectra=len(features.failures), bad=features.list_bad_spectra(), mz=(mz[0], mz[-1]), peaks=peaks
    )


def log_transform(values: Floats, floors: Floats) -> None:
    """Clip at its floor and take the logarithm of each column whose floor is not NaN, in place."""
    is_logged = ~np.isnan(floors)
    np.maximum(values, floors, out=values, where=is_logged)
    np.log(values, out=values, where=is_logged)
