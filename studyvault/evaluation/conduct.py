"""What a team left unscored or changed. None of it depends on the kind of outcome."""

from math import isclose

from studyvault.display.numbers import format_exact
from studyvault.evaluation.cohort import Cohort
from studyvault.evaluation.entrant import Entrant
from studyvault.evaluation.readings import Readings, align_values
from studyvault.evaluation.results import Departure, MarkerChange, Unscored
from studyvault.records.model import Model

FIELD_TITLES = {
    "cutoff": "Cut-off",
    "scores_are_risks": "Scores are risks",
    "risk_reference": "Risks are for the",
    "risk_bounds": "Bounds of the risk groups",
    "internal_estimate": "Internal estimate",
}


def count_unscored(cohort: Cohort, readings: Readings) -> list[Unscored]:
    names = ("Events", "Censored") if cohort.survival else ("Cases", "Controls")
    classes = list(zip(names, (cohort.cases, cohort.controls), strict=True))
    classes += [(f"Other: {label}", rows) for label, rows in cohort.others.items()]
    missing = readings.due & ~readings.complete
    return [
        Unscored(outcome=name, unscored=int((rows & missing).sum()), of=int((rows & readings.due).sum()))
        for name, rows in classes
    ]


def list_departures(entrant: Entrant) -> list[Departure]:
    return compare_models(entrant.registration, entrant.predictions.model) if entrant.registration else []


def compare_models(registered: Model, locked: Model) -> list[Departure]:
    return [
        Departure(field=FIELD_TITLES.get(field, field.capitalize()), registered=before, locked=after)
        for field in Model.model_fields
        if (before := _format_field(registered, field)) != (after := _format_field(locked, field))
    ]


def list_changed_markers(cohort: Cohort, earlier: Entrant, later: Entrant) -> list[MarkerChange]:
    """Outside the scored part a blank is no change, since a team need not repeat its training values."""
    positions = [cohort.get_positions(entrant.specimens) for entrant in (earlier, later)]
    changes = []
    for marker in sorted(earlier.predictions.markers.keys() & later.predictions.markers.keys()):
        before, after = (
            align_values(entrant.predictions.markers[marker], entrant_positions).to_cells()
            for entrant, entrant_positions in zip((earlier, later), positions, strict=True)
        )
        pairs = [(a, b) for a, b, due in zip(before, after, cohort.part, strict=True) if due or b is not None]
        if changed := sum(not _is_same_value(a, b) for a, b in pairs):
            changes.append(MarkerChange(marker=marker, changed=changed, of=len(pairs)))
    return changes


def _is_same_value(a: float | str | None, b: float | str | None) -> bool:
    # A spreadsheet keeps 15 digits.
    return a == b or (isinstance(a, float) and isinstance(b, float) and isclose(a, b, rel_tol=1e-12))


def _format_field(model: Model, field: str) -> str:
    match value := getattr(model, field):
        case bool():
            return "yes" if value else "no"
        case float():
            return format_exact(value)
        case list():
            return (
                ", ".join(format_exact(item) if isinstance(item, float) else item for item in sorted(value))
                or "none"
            )
    return " ".join(str(value or "none").split())
