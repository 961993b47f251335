"""The power and expected specimens of a size, if the study proceeds in tranches."""

from math import asin, sqrt
from statistics import NormalDist

from analysis.sequential.design import OperatingCharacteristics, simulate_sequential_design
from studyvault.apps.preparation.documents.sizes import (
    CutoffQuestion,
    GainQuestion,
    Question,
    SensitivityQuestion,
    Size,
    TrancheSize,
)

# Far enough below any bound that a useless marker is never found effective.
_USELESS_TEST_DRIFT = -100.0


def compute_tranche_size(question: Question, size: Size) -> TrancheSize:
    """The test's drift is calibrated to `size.power`, the power of the same study with no look."""
    measure_count, quantile = 1 + isinstance(question, CutoffQuestion), NormalDist().inv_cdf
    drift = quantile(1 - question.error_rate) + quantile(min(size.power, 0.9999) ** (1 / measure_count))
    correlation = sqrt((1 - question.correlation) / 2) if isinstance(question, GainQuestion) else 1

    def simulate_design(test_drift: float, futility_drift: float) -> OperatingCharacteristics:
        return simulate_sequential_design(
            [*question.tranche_fractions, 1],
            [test_drift] * measure_count,
            [futility_drift, 0][:measure_count],
            alpha=question.error_rate,
            spending=question.efficacy_spending,
            futility_level=question.futility_level,
            correlation=correlation,
        )

    hoped = simulate_design(drift, 0)
    useless = simulate_design(_USELESS_TEST_DRIFT, _compute_useless_drift(question, size))
    specimen_count = size.validation_cases + size.validation_controls
    return TrancheSize(
        power=hoped.power,
        expected_specimens_hoped=hoped.expected_fraction * specimen_count,
        expected_specimens_useless=useless.expected_fraction * specimen_count,
    )


def _compute_useless_drift(question: Question, size: Size) -> float:
    """Chance minus the hoped-for value, in standard errors. Rates are on the arcsine scale, whose variance is fixed."""
    cases, controls = size.validation_cases, size.validation_controls
    if isinstance(question, GainQuestion):
        return (0.5 - question.hoped_auc) / sqrt((cases + controls + 1) / (12 * cases * controls))
    specificity = (
        question.specificity if isinstance(question, SensitivityQuestion) else question.hoped_specificity
    )
    return 2 * sqrt(cases) * (asin(sqrt(1 - specificity)) - asin(sqrt(question.hoped_sensitivity)))
