"""How often a scan raises a false alarm, and how often it finds a planted bias, on simulated studies."""

from collections.abc import Callable
from functools import partial

import numpy as np

from studyvault.scans.scanning import run_scan
from studyvault.scans.settings import ScanSettings
from tests.support import scan_designs as designs
from tests.support.scan_studies import EXPECTED_FINDINGS, FAST_SETTINGS, has_expected_finding, simulate_study

CLEAN_STUDIES, BIASED_STUDIES = 200, 100
# Each design's simulator, and the minimum and maximum acceptable share of studies with a serious finding.
DESIGNS: dict[str, tuple[Callable[[int], designs.Study], float, float]] = {
    "shares 37 and 23, 2 batches": (partial(designs.simulate_batch_shares, case_count=37), 0.9, 1),
    "shares 37 and 23, 6 batches": (
        partial(designs.simulate_batch_shares, case_count=37, batch_count=6),
        0.9,
        1,
    ),
    "random shares, 2 batches": (partial(designs.simulate_batch_shares, case_count=None), 0, 0.1),
    "random shares, 10 batches": (
        partial(designs.simulate_batch_shares, case_count=None, batch_count=10),
        0,
        0.1,
    ),
    "plate drift, cases 1 SD later": (partial(designs.simulate_plate_drift, delay=1), 0.9, 1),
    "curved drift, cases 2 SD later": (partial(designs.simulate_plate_drift, delay=2, curved=True), 0.9, 1),
    "plate drift, controls first": (partial(designs.simulate_plate_drift, delay=100), 0.9, 1),
    "plate drift, random order": (partial(designs.simulate_plate_drift, delay=0), 0, 0.1),
    "metabolomics, undeclared": (designs.simulate_metabolomics, 0, 0.05),
    "high limit in 60% and 40%": (partial(designs.simulate_limits, case_share=0.6, control_share=0.4), 0, 1),
    "high limit in 70% and 30%": (
        partial(designs.simulate_limits, case_share=0.7, control_share=0.3),
        0.9,
        1,
    ),
    "high limit in 50% of each": (
        partial(designs.simulate_limits, case_share=0.5, control_share=0.5),
        0,
        0.05,
    ),
    "one common limit": (partial(designs.simulate_limits, case_share=0, control_share=0), 0, 0.05),
}
DESIGN_STUDIES, MAX_FALSE_SUPPORT = 200, 0.1


def measure_design(name: str) -> bool:
    """Prints the design's rates, and returns whether they meet their targets."""
    simulate_design, min_share, max_share = DESIGNS[name]
    reports = [
        run_scan(*simulate_design(seed), ScanSettings(permutations=199)) for seed in range(DESIGN_STUDIES)
    ]
    serious_share = np.mean([bool(report.serious) for report in reports])
    marker_counts, false_counts = np.transpose([designs.count_supported(report) for report in reports])
    line = f"{name}: {serious_share:.1%} serious"
    if reports[0].batches:
        line += f"; {marker_counts.mean() / designs.MARKER_COUNT:.0%} of real markers supported"
        line += f"; a false one in {np.mean(false_counts > 0):.1%}"
    print(line, flush=True)
    return bool(min_share <= serious_share <= max_share and np.mean(false_counts > 0) <= MAX_FALSE_SUPPORT)


def run() -> None:
    clean_reports = [run_scan(*simulate_study(seed), FAST_SETTINGS) for seed in range(CLEAN_STUDIES)]
    false_alarm_count = sum(bool(report.serious) for report in clean_reports)
    print(
        f"Clean: {false_alarm_count} of {CLEAN_STUDIES} with a serious finding, "
        f"{sum(bool(report.findings) for report in clean_reports)} with any"
    )
    missed = ["false alarms"] * (false_alarm_count > 0.05 * CLEAN_STUDIES)
    for number, bias in enumerate(EXPECTED_FINDINGS, 1):
        reports = [
            run_scan(*simulate_study(1_000 * number + seed, bias), FAST_SETTINGS)
            for seed in range(BIASED_STUDIES)
        ]
        hit_count, serious = (
            sum(has_expected_finding(report, bias) for report in reports),
            sum(bool(report.serious) for report in reports),
        )
        print(
            f"{bias}: found in {hit_count} of {BIASED_STUDIES}; {serious} with any serious finding",
            flush=True,
        )
        missed += [bias] * (hit_count < 0.9 * BIASED_STUDIES)
    missed += [name for name in DESIGNS if not measure_design(name)]
    if missed:
        raise AssertionError(f"targets missed: {', '.join(missed)}")
