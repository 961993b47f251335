"""Charts of one spectrum before and after each preprocessing stage."""

import numpy as np

from analysis.spectra.axis import to_mz
from analysis.spectra.preprocessing import Preprocessing
from studyvault.discovery.features import refuse_preprocessing_errors, require_spectral_axis, select_specimens
from studyvault.discovery.presenters.charts import build_spectrum_chart
from studyvault.display import Block, Paragraph, Section
from studyvault.display.numbers import format_count, format_number
from studyvault.errors import Refusal
from studyvault.records.measurements import Measurements
from studyvault.tables.formatting import quote_text


def describe_stages(
    preprocessing: Preprocessing,
    measurements: Measurements,
    key: str,
    *,
    low: float | None = None,
    high: float | None = None,
) -> list[Section]:
    """Return a section for each spectrum of the specimen `key`, drawn from m/z `low` to `high`."""
    spectra = select_specimens(measurements, {key})
    if not spectra.keys:
        raise Refusal(f"There is no spectrum of {quote_text(key)}.", code="no_spectrum", key=key)
    axis, mz = preprocessing.axis, require_spectral_axis(spectra)
    indices = np.flatnonzero(
        (axis >= (-np.inf if low is None else low)) & (axis <= (np.inf if high is None else high))
    )
    if len(indices) < 2:
        raise Refusal(
            f"The range to draw must overlap m/z {format_number(axis[0], 6)} to {format_number(axis[-1], 6)}.",
            code="mz_range_outside_spectra",
            mz_range=(axis[0], axis[-1]),
        )
    sections = []
    for run, replicate, intensity in zip(spectra.runs, spectra.replicates, spectra.values, strict=True):
        title = (
            f"Spectrum of {key}"
            + f", run {run}" * bool(run)
            + f", replicate {replicate}" * (len(spectra.keys) > 1)
        )
        with refuse_preprocessing_errors():
            sections.append(
                Section(title=title, blocks=_describe_spectrum(preprocessing, mz, intensity, indices))
            )
    return sections


def _describe_spectrum(
    preprocessing: Preprocessing, mz: np.ndarray, intensity: np.ndarray, indices: np.ndarray
) -> list[Block]:
    stages, axis = preprocessing.stages(mz, intensity), preprocessing.axis
    x, corrected = axis[indices], stages.corrected[indices]
    middle_time = preprocessing.time[len(axis) // 2]
    mz_shift = float(to_mz(middle_time) - to_mz(middle_time + stages.shift))
    blocks: list[Block] = [
        Paragraph(text=f"This spectrum is left out: {stages.failure}.", tone="warning")
        if stages.failure
        else Paragraph(
            text=f"Calibration moved it by {format_number(mz_shift, 2)} at m/z {format_number(float(to_mz(middle_time)))}. "
            f"It has {format_count(len(stages.peaks), 'peak')}."
        ),
        build_spectrum_chart(
            "1. Calibration", x, {"Raw": stages.raw[indices], "Calibrated": stages.calibrated[indices]}
        ),
        build_spectrum_chart(
            "2. Denoising",
            x,
            {"Calibrated": stages.calibrated[indices], "Denoised": stages.denoised[indices]},
        ),
        build_spectrum_chart(
            "3. Baseline", x, {"Denoised": stages.denoised[indices], "Baseline": stages.baseline[indices]}
        ),
    ]
    if stages.failure:
        return blocks
    scale = preprocessing.median_area / stages.area
    peaks = np.flatnonzero(np.isin(indices, stages.peaks)).tolist()
    peak_threshold = preprocessing.settings.snr * stages.noise[indices] * scale
    spans = [
        (float(axis[peak.start]), float(axis[peak.stop - 1]))
        for peak in preprocessing.peaks
        if peak.stop > indices[0] and peak.start <= indices[-1]
    ]
    return [
        *blocks,
        build_spectrum_chart(
            "4. Normalisation", x, {"Less the baseline": corrected, "Normalised": corrected * scale}
        ),
        build_spectrum_chart(
            "5. Peaks",
            x,
            {"Signal-to-noise cut": peak_threshold, "Normalised": corrected * scale},
            dots=peaks,
        ),
        build_spectrum_chart(
            "6. Common peaks, whose areas are the features", x, {"Normalised": corrected * scale}, spans=spans
        ),
    ]
