"""The parameters of spectrum preprocessing, and their valid ranges."""

from dataclasses import dataclass

LIMITS = {
    "max_shift": (0, 0.05),
    "threshold": (0, 20),
    "baseline_window": (2, 1000),
    "snr": (0.5, 1000),
    "bandwidth": (0.05, 5),
    "min_share": (0, 0.99),
}
MAX_LANDMARKS = 100


@dataclass(frozen=True)
class Settings:
    """The parameters of spectrum preprocessing. `LIMITS` holds their valid ranges.

    Parameters
    ----------
    max_shift : float, default 0.005
        Largest calibration shift, as a fraction of m/z at the middle of the flight time. 0 disables
        calibration. Any other value allows between 1 and 50 peak widths.
    threshold : float, default 3.5
        Wavelet threshold, in standard deviations of the local noise. 0 disables denoising.
    baseline_window : float, default 15.0
        Distance between the baseline's knots, in peak widths.
    snr : float, default 3.0
        Minimum signal-to-noise ratio of a peak.
    bandwidth : float, default 0.25
        Bandwidth of the kernel density of peak positions, in peak widths.
    min_share : float, default 0.05
        A common peak must occur in more than this fraction of the training spectra.
    """

    max_shift: float = 0.005
    threshold: float = 3.5
    baseline_window: float = 15.0
    snr: float = 3.0
    bandwidth: float = 0.25
    min_share: float = 0.05

    def __post_init__(self) -> None:
        for name, (low, high) in LIMITS.items():
            if not low <= getattr(self, name) <= high:
                raise ValueError(f"{name} must lie between {low:g} and {high:g}")
