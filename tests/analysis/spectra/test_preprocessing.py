from dataclasses import replace

import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from analysis import SpectrumPreprocessor, fit_preprocessing
from analysis.spectra import fitting
from analysis.spectra.axis import to_flight_time
from analysis.spectra.peaks import find_common_peaks
from analysis.spectra.results import FEW_PEAKS, FLAT, UNCALIBRATED
from analysis.spectra.settings import Settings
from analysis.spectra.simulation import match_peaks, simulate_spectra
from tests.support.shared import get_shared_path


@pytest.fixture(scope="module")
def truth():
    return simulate_spectra(12, points=6000, peaks=40, rng=7)


@pytest.fixture(scope="module")
def fitted(truth):
    return fit_preprocessing(truth.mz, truth.spectra)


@pytest.mark.parametrize("width", [5, 12, 30])
def test_finds_the_peaks_above_the_cut_and_few_others(width):
    truth = simulate_spectra(20, points=1000 * width, width=width, rng=50)
    preprocessing, _ = fit_preprocessing(truth.mz, truth.spectra)
    stages = [preprocessing.stages(truth.mz, spectrum) for spectrum in truth.spectra]
    matched = np.array(
        [
            match_peaks(truth, preprocessing.time[s.peaks] + s.shift - d)
            for s, d in zip(stages, truth.shifts, strict=True)
        ]
    )
    assert matched[truth.snr >= 3].mean() >= 0.95
    assert matched.sum() >= 0.95 * sum(len(stage.peaks) for stage in stages)
    common = match_peaks(truth, to_flight_time(preprocessing.peak_mz) - np.median(truth.shifts))
    assert common[np.median(truth.snr, axis=0) >= 3].mean() >= 0.95
    assert common.sum() >= 0.95 * len(preprocessing.peaks)


def test_known_masses_recover_each_shift(truth):
    known = truth.masses[np.argsort(truth.snr[0])[-4:]]
    preprocessing, _ = fit_preprocessing(truth.mz, truth.spectra, known_masses=known)
    shifts = [preprocessing.stages(truth.mz, spectrum).shift for spectrum in truth.spectra]
    assert shifts == pytest.approx(truth.shifts, abs=0.02 * truth.widths[0])


def test_noise_and_baseline_follow_the_truth(truth, fitted):
    stages = fitted[0].stages(truth.mz, truth.spectra[0])
    assert np.median(stages.noise / truth.noise[0]) == pytest.approx(1, abs=0.1)
    assert np.quantile(np.abs(stages.baseline - truth.baselines[0]) / truth.noise[0], 0.95) < 1.5
    quiet = stages.corrected < stages.noise
    assert np.std(((stages.denoised - truth.baselines[0]) / truth.noise[0])[quiet]) < 0.4


def test_area_is_the_gaussians_and_ignores_gain():
    mz = np.linspace(40, 60, 4000) ** 2
    peaks = sum(
        h * np.exp(-0.5 * ((mz - centre) / 4) ** 2) for h, centre in ((1000, 2000), (500, 2500), (250, 3000))
    )
    spectrum = 50 + peaks + np.random.default_rng(0).normal(0, 0.1, len(mz))
    preprocessing, result = fit_preprocessing(mz, [spectrum, 3 * spectrum, spectrum / 2])
    tall = np.sort(np.argsort(result.areas[0])[-3:])
    assert preprocessing.peak_mz[tall] == pytest.approx([2000, 2500, 3000], abs=0.6)
    expected = np.array([1000, 500, 250]) * 4 * np.sqrt(2 * np.pi)
    assert result.areas[:, tall] == pytest.approx(np.tile(expected, (3, 1)), rel=0.04)


def test_a_common_peak_needs_more_than_the_share():
    result = [np.array([100, 300, 500]), np.array([101, 301]), *[np.array([99])] * 18]
    peaks = find_common_peaks(result, np.full(600, 10.0), 0.25, 0.05)
    assert [(peak.apex, peak.share) for peak in peaks] == [(99, 1.0), (pytest.approx(300, abs=1), 0.1)]


def test_a_spectrum_added_after_fitting_changes_no_feature(truth, fitted):
    preprocessing, result = fitted
    extended = np.vstack([simulate_spectra(1, points=6000, peaks=40, rng=8).spectra, truth.spectra])
    assert np.array_equal(preprocessing.transform(truth.mz, extended).areas[1:], result.areas)


def test_spectra_beyond_the_memory_bound_get_the_same_areas(truth, fitted, monkeypatch):
    monkeypatch.setattr(fitting, "MAX_CACHED_POINTS", 10_000)
    assert np.array_equal(fit_preprocessing(truth.mz, truth.spectra)[1].areas, fitted[1].areas)


def test_failed_spectra_do_not_affect_the_fit(truth):
    noise = truth.baselines[0] + truth.noise[0] * np.random.default_rng(0).normal(size=6000)
    _, clean = fit_preprocessing(truth.mz, truth.spectra[:2])
    _, result = fit_preprocessing(truth.mz, [truth.spectra[0], np.full(6000, 5.0), truth.spectra[1]])
    assert result.failures == [None, FLAT, None]
    assert np.isnan(result.areas[1]).all()
    assert result.areas[[0, 2]] == pytest.approx(clean.areas)
    assert fit_preprocessing(truth.mz, [*truth.spectra, noise])[1].failures == [None] * 12 + [FEW_PEAKS]


@pytest.mark.parametrize("points", [30, 45, 80, 300])
def test_a_shift_beyond_the_limit_fails(truth, fitted, points):
    assert fitted[0].transform(truth.mz, [np.roll(truth.spectra[0], points)]).failures == [UNCALIBRATED]


def test_a_huge_new_peak_does_not_capture_the_calibration(truth, fitted):
    preprocessing, spectrum = fitted[0], truth.spectra[0]
    beside = np.searchsorted(truth.mz, preprocessing.landmarks[0]) + 60
    extra_peak = 3 * spectrum.max() * np.exp(-0.5 * ((np.arange(6000) - beside) / 5) ** 2)
    stages = preprocessing.stages(truth.mz, spectrum + extra_peak)
    assert stages.failure is None
    assert stages.shift == pytest.approx(
        preprocessing.stages(truth.mz, spectrum).shift, abs=0.01 * truth.widths[0]
    )


@pytest.mark.parametrize("kind", ["noisy peak", "mostly zeros", "zeros", "counts"])
def test_short_and_sparse_spectra_give_finite_stages(kind):
    generator, bump = np.random.default_rng(0), np.exp(-0.5 * ((np.arange(101) - 50) / 2) ** 2)
    spectrum = {
        "noisy peak": 100 * bump + generator.normal(size=101),
        "mostly zeros": np.round(100 * bump),
        "zeros": np.zeros(101),
        "counts": generator.poisson(0.05, 101),
    }[kind]
    mz = np.arange(1000.0, 1101)
    stages = fit_preprocessing(mz, [spectrum])[0].stages(mz, spectrum)
    for values in (stages.calibrated, stages.noise, stages.denoised, stages.baseline, stages.corrected):
        assert values.shape == (101,) and np.isfinite(values).all()
    assert stages.peaks.tolist() == ([50] if kind in ("noisy peak", "mostly zeros") else [])


def test_nan_is_refused_by_position(truth):
    spectra = truth.spectra.copy()
    spectra[2, 0] = np.nan
    with pytest.raises(ValueError, match=r"spectrum 3 has nan at point 1 \(m/z 1500\)"):
        fit_preprocessing(truth.mz, spectra)


def test_another_axis_is_interpolated_if_it_covers_the_frozen_one(truth, fitted):
    preprocessing, result = fitted
    finer = np.linspace(1490, 15_010, 40_000)
    areas = preprocessing.transform(finer, [np.interp(finer, truth.mz, truth.spectra[0])]).areas[0]
    tall = np.argsort(result.areas[0])[-10:]
    assert areas[tall] == pytest.approx(result.areas[0, tall], rel=0.03)
    with pytest.raises(ValueError, match="needs 1500 to 15000"):
        preprocessing.transform(truth.mz[500:], truth.spectra[:, 500:])


def test_impossible_parameters_are_refused(fitted):
    with pytest.raises(ValueError, match="snr must lie"):
        Settings(snr=0)
    with pytest.raises(ValueError, match="in order and apart"):
        replace(fitted[0], peaks=fitted[0].peaks[::-1])


def test_fiedler_duplicates_are_nearest_neighbours():
    files = sorted(get_shared_path("data/fiedler2009/spectra").iterdir())
    data = np.array([np.loadtxt(file, delimiter=",", skiprows=1) for file in files])
    logs = np.log(SpectrumPreprocessor(data[0, :, 0]).fit_transform(data[:, :, 1]))
    distance = np.linalg.norm(logs[:, None] - logs, axis=2) + np.diag(np.full(16, np.inf))
    samples = [file.name.split(".")[0] for file in files]
    assert [samples[nearest] for nearest in distance.argmin(axis=1)] == samples


def test_passes_scikit_learns_checks():
    assert any(check["status"] == "passed" for check in check_estimator(SpectrumPreprocessor(), on_skip=None))
