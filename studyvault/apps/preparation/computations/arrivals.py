"""Parse and count the arrival statuses of a shipment's tubes."""

from collections import Counter
from collections.abc import Iterable

from studyvault.apps.preparation.documents.layouts import STATUSES, ArrivalStatus, PlateMap
from studyvault.errors import BadInput, Problem
from studyvault.protocol.codes import CodeMatcher
from studyvault.tables.formatting import quote_text
from studyvault.tables.normalization import normalize_text


def count_statuses(plates: PlateMap, statuses: dict[str, ArrivalStatus]) -> dict[str, int]:
    counts = Counter(statuses.get(code, "unrecorded") for code in plates.codes)
    return {"tubes": len(plates.codes)} | {name: counts[name] for name in (*STATUSES, "unrecorded")}


def parse_statuses(
    plates: PlateMap, entries: Iterable[tuple[int | None, str, str]]
) -> dict[str, ArrivalStatus]:
    """Return the status by code. Each of `entries` is a row number or None, a typed code and a typed status."""
    issued, statuses, problems = CodeMatcher(plates.codes), dict[str, ArrivalStatus](), list[Problem]()
    for row, typed_code, typed_status in entries:
        code, status = issued.find_code(typed_code), STATUSES.get(normalize_text(typed_status))
        if code is None:
            problems.append(Problem(issued.describe_mismatch(typed_code), row))
        elif typed_status and status is None:
            problems.append(
                Problem(f"{quote_text(typed_status)} is not a status. Write arrived, missing or failed.", row)
            )
        elif status and statuses.setdefault(code, status) != status:
            problems.append(Problem(f"{code} is given as both {statuses[code]} and {status}.", row))
    if problems:
        raise BadInput(problems)
    return statuses
