"""False candidates by selectivity ratio, VIP and coefficients, in simulated spiking experiments."""

import numpy as np

from tests.support.spiking import count_false_candidates, simulate_spiking


def run() -> None:
    print("Mean false candidates in 20 experiments: selectivity ratio, VIP, coefficients")
    for variation in (0.05, 0.1, 0.3):
        for snr in (3, 6, 12):
            counts = np.mean(
                [count_false_candidates(*simulate_spiking(snr, variation, seed)) for seed in range(20)],
                axis=0,
            )
            print(
                f"Peaks vary by {variation:.0%}, spikes at signal-to-noise {snr}:",
                *counts.round(1),
                flush=True,
            )
