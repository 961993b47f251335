"""Stored estimates, from the results of `analysis`."""

from math import isclose
from typing import Any

from analysis.accuracy.inference import Comparison, Figure, Interval
from analysis.accuracy.influence import PairedComparison
from analysis.accuracy.rates import Rate
from studyvault.evaluation.results import Estimate


def build_estimate(
    value: float | None, ci: Interval | None, reason: str | None = None, **fields: Any
) -> Estimate:
    """`reason` is kept only where the interval is missing."""
    low, high = ci or (None, None)
    return Estimate(value=value, low=low, high=high, reason=None if ci else reason, **fields)


def convert_rate(rate: Rate) -> Estimate:
    """A weighted rate is not the ratio of its counts, and so is stored without them."""
    has_counts = not rate.total or isclose(rate.estimate or 0, rate.count / rate.total, abs_tol=1e-12)
    return build_estimate(
        rate.estimate, rate.ci, rate.reason, **{"k": rate.count, "n": rate.total} if has_counts else {}
    )


def convert_figure(figure: Figure) -> Estimate:
    return build_estimate(figure.estimate, figure.ci, figure.reason, se=figure.se)


def build_contrast_fields(
    test: Comparison, a: float, b: float, *, resampled: bool = False, sign: int = 1
) -> dict[str, Any]:
    """The fields of a `Contrast` of `a` and `b`. With a `sign` of -1, `test` is of `b` minus `a`."""
    ci = test.ci if sign > 0 or test.ci is None else (-test.ci[1], -test.ci[0])
    difference = build_estimate(
        test.difference and sign * test.difference, ci, test.reason, se=test.se, resampled=resampled
    )
    z = test.z and sign * test.z
    return {
        "method": test.method,
        "a": float(a),
        "b": float(b),
        "difference": difference,
        "z": z,
        "p": test.p,
    }


def convert_paired_test(test: PairedComparison, *, resampled: bool = False) -> dict[str, Any]:
    """The p that is reported agrees with the interval."""
    return build_contrast_fields(test, test.first, test.second, resampled=resampled) | {
        "p": test.p if test.interval_p is None else test.interval_p,
        "interval_p": test.interval_p,
    }
