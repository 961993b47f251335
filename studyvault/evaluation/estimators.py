"""The statistics that differ between method versions. The verifier replaces them to recompute old results."""

from collections.abc import Callable
from dataclasses import dataclass

from analysis.accuracy import paired, score_pairs, sensitivity


@dataclass(frozen=True)
class Estimators:
    estimate_sensitivity: Callable[..., sensitivity.SensitivityEstimate] = sensitivity.sensitivity_interval
    compare_sensitivities: Callable[..., score_pairs.SensitivityComparison] = paired.compare_sensitivities
    compare_calls_with_score: Callable[..., score_pairs.SensitivityComparison] = (
        paired.sensitivity_at_matched_specificity
    )
    pools_validation_markers: bool = True
