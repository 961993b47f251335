"""The result of testing a success criterion."""

from dataclasses import dataclass

from analysis.accuracy.failures import Failures, Imputation
from analysis.accuracy.inference import Interval
from analysis.checks import as_proportion


@dataclass(frozen=True)
class Bound:
    """One condition of a success criterion.

    Attributes
    ----------
    measure : str
        Name of the measure.
    imputation : {"median", "worst_case"} or None
        Imputation of the failed assays. None for the analysis of the scored specimens alone.
    estimate : float or None
        Point estimate.
    bound : float or None
        One-sided lower confidence bound.
    minimum : float
        Minimally acceptable value.
    met : bool or None
        Whether `bound` is strictly above `minimum`. None if the bound cannot be computed.
    reason : str or None
        Why a value is None, if one is.
    """

    measure: str
    imputation: Imputation | None
    estimate: float | None
    bound: float | None
    minimum: float
    met: bool | None
    reason: str | None

    @property
    def worst_case(self) -> bool:
        """Whether failed assays were imputed against their outcome."""
        return self.imputation == "worst_case"


@dataclass(frozen=True)
class Success:
    """The verdict on a success criterion.

    Attributes
    ----------
    met : bool
        Whether every bound is met. A bound that cannot be computed is not met.
    bounds : tuple of Bound
        The conditions: those on the scored specimens, then those with failures imputed.
    level : float
        One-sided confidence level.
    failed_cases, failed_controls : int
        Numbers of failed assays.
    worst_case_required : bool
        Whether failures had to be imputed against their outcome.
    seed : int or None
        Seed that reproduces the result. None if nothing was drawn.
    reason : str or None
        Why a bound cannot be computed, if one cannot.
    """

    met: bool
    bounds: tuple[Bound, ...]
    level: float
    failed_cases: int
    failed_controls: int
    worst_case_required: bool
    seed: int | None
    reason: str | None


def build_bound(
    measure: str,
    imputation: Imputation | None,
    estimate: float | None,
    ci: Interval | None,
    minimum: float,
    reason: str | None,
) -> Bound:
    minimum = as_proportion(minimum, "minimum", closed=True)
    if ci is None:
        return Bound(measure, imputation, estimate, None, minimum, None, reason)
    return Bound(measure, imputation, estimate, ci[0], minimum, ci[0] > minimum, None)


def build_success(bounds: list[Bound], level: float, failures: Failures, seed: int | None) -> Success:
    return Success(
        met=all(bound.met for bound in bounds),
        bounds=tuple(bounds),
        level=level,
        failed_cases=failures.cases,
        failed_controls=failures.controls,
        worst_case_required=failures.imputation == "worst_case",
        seed=seed,
        reason=next((bound.reason for bound in bounds if bound.met is None), None),
    )
