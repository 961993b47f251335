"""Whether stored results are those that their inputs give."""

from collections.abc import Iterator
from contextlib import suppress
from math import isclose, sqrt
from statistics import NormalDist
from typing import Any

from studyvault.evaluation.results import Conditional, Contrast, Estimate, Results
from studyvault.records.base import Record
lazy from studyvault.evaluation.multiplicity import adjust_p_values

CLOSED_FORM_TOLERANCE = 1e-9
# A resampled figure may move by this many times its scale, over the root of the number of resamples.
RESAMPLING_TOLERANCE = 10


def differences(stored: Results, recomputed: Results) -> list[str]:
    """Each figure that disagrees, by its path. The list is empty if the results agree.

    Counts and text must be equal, and closed forms agree to 1e-9. numpy's random streams may change between
    versions, so with B resamples a resampled bound may move by 10/√B of its interval's width, and a
    resampled z, or the z of a p, by 10/√B of its size or of 1. No verdict may change.
    """
    expected = recomputed.comparisons
    if [c.contrasts[:1] and c.kind for c in stored.comparisons] == [c.kind for c in recomputed.comparisons]:
        # An adjusted p must follow exactly from the stored p, which is itself checked below.
        with suppress(ValueError):
            exact = zip(recomputed.comparisons, adjust_p_values(stored.plan, stored.comparisons), strict=True)
            expected = [new.model_copy(update={"adjusted_p": old.adjusted_p}) for new, old in exact]
    mismatches = list_record_differences(
        "results", stored, recomputed.model_copy(update={"comparisons": expected}), recomputed.plan.resamples
    )
    if mismatches:
        return mismatches
    before, after = _collect_verdicts(stored), _collect_verdicts(recomputed)
    return [
        f"{subject}: stored {old}, recomputed {after[subject]}"
        for subject, old in before.items()
        if old != after[subject]
    ]


def list_record_differences(
    root_name: str, stored: Record, recomputed: Record, resample_count: int
) -> list[str]:
    """Compare two records field by field, with the tolerances of `differences`."""
    share = RESAMPLING_TOLERANCE / sqrt(resample_count)

    def is_within_tolerance(parent: Record | None, name: str, old: float, new: float) -> bool:
        if isclose(old, new, rel_tol=CLOSED_FORM_TOLERANCE, abs_tol=CLOSED_FORM_TOLERANCE):
            return True
        match parent, name:
            case Estimate(resampled=True, low=float(low), high=float(high)), "low" | "high":
                return abs(old - new) <= share * (high - low)
            case Conditional(), "adjusted":
                return abs(old - new) <= share / 10
            case Estimate(resampled=True), "se":
                return abs(old - new) <= share * new
            case Contrast(difference=Estimate(resampled=True)), "z":
                return abs(old - new) <= share * max(1, abs(new))
            case Contrast(difference=Estimate(resampled=True)), "p":
                return abs(_convert_p_to_z(old) - _convert_p_to_z(new)) <= share * max(
                    1, abs(_convert_p_to_z(new))
                )
        return False

    def compare_values(path: str, parent: Record | None, name: str, old: Any, new: Any) -> Iterator[str]:
        if isinstance(old, Record) and type(old) is type(new):
            for field in type(old).model_fields:
                yield from compare_values(
                    f"{path}.{field}", new, field, getattr(old, field), getattr(new, field)
                )
        elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
            for index, pair in enumerate(zip(old, new, strict=True)):
                yield from compare_values(f"{path}[{index}]", None, name, *pair)
        elif not (
            is_within_tolerance(parent, name, old, new) if type(old) is type(new) is float else old == new
        ):
            yield f"{path}: stored {_format_value(old)}, recomputed {_format_value(new)}"

    return list(compare_values(root_name, None, "", stored, recomputed))


def _collect_verdicts(results: Results) -> dict[str, bool | None]:
    met = {f"success of {model.id}": model.figures.success for model in results.models}
    return met | {
        f"significance of {c.a}": c.is_significant(results.alpha) for c in results.comparisons if c.hypothesis
    }


def _convert_p_to_z(p: float) -> float:
    return -NormalDist().inv_cdf(min(max(p, 1e-300), 1) / 2)


def _format_value(value: Any) -> str:
    if isinstance(value, list):
        return f"{len(value)} items"
    return "a record" if isinstance(value, Record) else repr(value)
