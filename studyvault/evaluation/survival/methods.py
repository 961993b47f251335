"""The methods behind a set of survival results, in the words that are stored with them."""

from collections.abc import Iterator

from studyvault.records.plan import Plan


def list_methods(plan: Plan, *, repeated: bool) -> Iterator[tuple[str, str]]:
    robust = " Where subjects repeat, the variance is by subject." * repeated
    yield (
        "Harrell's C",
        "Tied scores count half, and two events at one time are left out. Infinitesimal-jackknife variance, "
        f"with a logit interval by Student's t.{robust}",
    )
    if plan.horizon:
        yield (
            "Uno's C",
            "The same, on events up to the horizon, weighted by the inverse squared chance of being uncensored.",
        )
    yield (
        "Hazard ratio",
        "A Cox model of the locked score alone, with Efron's ties, a Wald interval and a likelihood-ratio test."
        + " Where subjects repeat, a Wald test with the sandwich variance." * repeated,
    )
    yield (
        "Risk groups",
        f"Bounds as locked. Kaplan-Meier curves with log-log intervals, and the log-rank test.{robust}",
    )
    yield "Comparisons", "A normal test of the paired difference in C, with its jackknife variance."
