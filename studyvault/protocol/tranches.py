"""Which specimens a team holds in a study with tranches, and what each of its locks must repeat."""

from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from typing import Any

from studyvault.records.ledger import Header
from studyvault.records.manifest import Manifest
from studyvault.records.model import Model, Predictions
from studyvault.records.release import Split

LOOK_EVENT = "tranche.decided"


def list_continuing_teams(file_names: Iterable[str]) -> list[str]:
    """Return the IDs of the teams that a look's files release the next tranche to. Every other team stops."""
    return sorted(name.rpartition("/")[2] for name in file_names if name.startswith("release/"))


def count_released_tranches(looks: Sequence[Header], team_id: str) -> int:
    return 1 + sum(team_id in list_continuing_teams(look.files) for look in looks)


def is_active(looks: Sequence[Header], team_id: str) -> bool:
    """Return whether the team has continued at every one of `looks`."""
    return count_released_tranches(looks, team_id) > len(looks)


def select_tranches(manifest: Manifest, split: Split | None, tranche_count: int | None = None) -> Manifest:
    """Return the training part and the first `tranche_count` tranches, or by default all that `split` has."""
    if split is None or not split.tranches:
        return manifest
    return select_specimens(manifest, set(chain(split.specimens, *split.tranches[:tranche_count])))


def select_specimens(manifest: Manifest, specimens: Collection[str]) -> Manifest:
    rows = [row for row, specimen in enumerate(manifest.specimens) if specimen in specimens]
    fields: dict[str, Any] = {
        name: [values[row] for row in rows]
        for name, values in manifest
        if isinstance(values, list) and name != "columns"
    }
    return manifest.model_copy(
        update=fields | {"columns": [column.take(rows) for column in manifest.columns]}
    )


def add_arrived_tranche(manifest: Manifest, split: Split) -> Split:
    """Return `split` with a further tranche, of the specimens that were added to the manifest since the last."""
    arrived = set(manifest.specimens).difference(split.specimens, *split.tranches)
    return split.model_copy(update={"tranches": [*split.tranches, sorted(arrived)]})


def list_lock_changes(earlier: Predictions, later: Predictions) -> list[str]:
    """Describe how `later` alters the lock of the previous tranche. Codes that either lacks are ignored."""
    changes = [
        f"The model is fixed at the first lock, so “{field.title}” must be as it was then: "
        f"{str(getattr(earlier.model, name))[:200] or 'blank'}"
        for name, field in Model.model_fields.items()
        if getattr(earlier.model, name) != getattr(later.model, name)
    ]
    if earlier.reproduced and not later.reproduced:
        changes.append("The first lock's formula or attached model must reproduce these predictions too.")
    earlier_rows, later_rows = (_get_rows_by_code(item, earlier.markers) for item in (earlier, later))
    return changes + [
        f"{code} was locked with an earlier tranche, so its prediction and marker values cannot change."
        for code, row in earlier_rows.items()
        if later_rows.get(code, row) != row
    ]


def _get_rows_by_code(predictions: Predictions, marker_names: Iterable[str]) -> dict[str, tuple[object, ...]]:
    measured = [predictions.scores, *map(predictions.markers.get, marker_names)]
    columns: list[Sequence[object] | None] = [values.to_cells() if values else None for values in measured]
    columns += [predictions.calls, predictions.failed]
    if predictions.origins:
        columns += [values for _, values in sorted(predictions.origins.probabilities.items())]
    return {
        code: tuple(column[row] if column else None for column in columns)
        for row, code in enumerate(predictions.codes)
    }
