"""The power of an exact binomial bound, computed independently of `analysis`."""

from scipy.stats import beta, binom


def compute_exact_power(n: int, minimum_rate: float, true_rate: float, tail: float = 0.025 / 4) -> float:
    """The default `tail` is for two teams and two steps."""
    successes = [x for x in range(1, n + 1) if beta.ppf(tail, x, n - x + 1) > minimum_rate]
    return float(sum(binom.pmf(x, n, true_rate) for x in successes))
