"""Formatting of numbers for pages and reports. None, for a value that cannot be computed, becomes a dash."""

from collections.abc import Callable

MISSING_VALUE = "–"


def format_decimal(value: float | None, decimals: int = 3) -> str:
    return MISSING_VALUE if value is None else f"{value:z.{decimals}f}"


def format_percent(value: float | None, decimals: int = 1) -> str:
    return MISSING_VALUE if value is None else f"{100 * value:z.{decimals}f}%"


def format_number(value: float | None, digits: int = 4) -> str:
    """A measurement of any magnitude, rounded to `digits` significant digits."""
    return MISSING_VALUE if value is None else format_exact(float(f"{value:.{digits}g}"))


def format_exact(value: float) -> str:
    """Every digit, for a cut-off: rounding one would change the calls that it gives."""
    return repr(float(value) + 0.0).removesuffix(".0")


def format_share(value: float) -> str:
    """A planned fraction such as 0.975 as a percentage, with no digit added or lost."""
    return f"{100 * value:.10g}%"


def format_p_value(p: float | None) -> str:
    if p is None:
        return MISSING_VALUE
    if p < 1e-300:
        return "<1e-300"
    return f"{p:.1e}" if p < 0.0001 else f"{p:.4f}" if p < 0.01 else f"{p:.3f}"


def format_interval(
    low: float | None, high: float | None, format_bound: Callable[[float], str] = format_decimal
) -> str:
    return MISSING_VALUE if low is None or high is None else f"{format_bound(low)} to {format_bound(high)}"


def format_count(count: int, noun: str, plural: str | None = None) -> str:
    """Such as “1 case” or “1,200 cases”. `plural` defaults to `noun` with an s."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
