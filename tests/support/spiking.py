"""A simulated spiking experiment, after Rajalahti et al. (2009): one fluid, with and without added peptides."""

import numpy as np

from analysis.checks import Bools, Floats, Ints
from analysis.discovery.selectivity import selectivity_ratio
from analysis.spectra.axis import to_flight_time
from analysis.spectra.simulation import simulate_spectra

SPECTRUM_COUNT, PEAK_COUNT, SPIKE_COUNT = 40, 80, 5


def simulate_spiking(snr: float, variation: float, rng: int) -> tuple[Bools, Floats, Ints, Bools]:
    """Which spectra are spiked, the whole profiles, each point's nearest peak, and which peaks are spikes.

    Every peak varies on its own by `variation`. Profiles are aligned, scaled and baseline-corrected from the
    known truth, so that only the choice of variables is evaluated.
    """
    spiked, spikes = (
        np.arange(SPECTRUM_COUNT) % 2 == 1,
        np.arange(PEAK_COUNT) % (PEAK_COUNT // SPIKE_COUNT) == 7,
    )
    design = {"points": 4000, "peaks": PEAK_COUNT, "width": 6, "variation": variation, "rng": rng}
    typical = np.median(simulate_spectra(SPECTRUM_COUNT, **design).snr, axis=0)
    truth = simulate_spectra(
        SPECTRUM_COUNT, abundance=np.where(spikes, np.outer(spiked, snr / typical), 1), **design
    )
    time = to_flight_time(truth.mz)
    rows = zip(
        (truth.spectra - truth.baselines) / truth.noise * truth.noise.mean(axis=0), truth.shifts, strict=True
    )
    profiles = np.array([np.interp(time + shift, time, row) for row, shift in rows])
    return spiked, profiles, np.abs(time[:, None] - to_flight_time(truth.masses)).argmin(axis=1), spikes


def count_false_candidates(spiked: Bools, profiles: Floats, nearest: Ints, spikes: Bools) -> list[int]:
    """For the ratio, VIP and the coefficients: the other peaks above the highest cut that passes every spike."""
    selectivity, counts = selectivity_ratio(spiked, profiles), []
    for merit in (selectivity.ratio, selectivity.vip, selectivity.coefficients):
        best = np.zeros(len(spikes))
        np.maximum.at(best, nearest, np.abs(merit))
        counts.append(int((best[~spikes] >= best[spikes].min()).sum()))
    return counts
