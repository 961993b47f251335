"""The options that select a binary or a survival outcome."""

from collections.abc import Iterable, Mapping
from typing import Any

from studyvault.errors import Refusal


def resolve_outcome_options(
    params: Mapping[str, Any], time: str | None, event: str | None, *, binary_only: Iterable[str]
) -> dict[str, Any]:
    """Validate the outcome options, and return `params` with a survival outcome's `event` as its `outcome`.

    `binary_only` names the options in `params` that a survival outcome does not accept.
    """
    if not (time or event):
        if not (params["outcome"] and params["case"]):
            raise Refusal(
                "Give --outcome and --case or, for survival, --time and --event.", code="outcome_missing"
            )
        return dict(params)
    if not (time and event):
        raise Refusal("A survival outcome needs both --time and --event.", code="time_or_event_missing")
    for name in binary_only:
        if params[name]:
            flag = f"--{name.replace('_', '-')}"
            raise Refusal(
                f"{flag} does not apply to a survival outcome.", code="binary_only_option", flag=flag
            )
    return {**params, "outcome": event}
