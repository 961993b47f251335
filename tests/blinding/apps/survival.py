"""A survival study, whose second run has other follow-up times as well as other events."""

import numpy as np

from studyvault.records.drafts import MappedColumn, Mapping
from tests.blinding.scenario import Scenario
from tests.support.world import MAPPING, MODEL, simulate_specimens


def simulate_follow_up():
    rng = np.random.default_rng(8)
    return {
        source_id: {name: cell for name, cell in row.items() if name not in ("days", "group")}
        | {"months": (months := round(float(rng.exponential(24 * np.exp(-row["m"] / 2))), 2) + 0.5)}
        | {"entered": round(months / 4, 2) * (row["age"] % 5 == 0)}
        | ({"status": "died"} if row["group"] == "family" else {})
        for source_id, row in simulate_specimens().items()
    }


COLUMNS = [column for column in MAPPING.columns if column.release != "with_outcome"]
COLUMNS.append(MappedColumn(name="entered", role="entry", release="with_outcome"))
SCENARIOS = [
    Scenario(
        "survival",
        simulate_rows=simulate_follow_up,
        mapping=Mapping(
            **dict(MAPPING)
            | {"time": "months", "time_unit": "months", "competing": ["died"], "columns": COLUMNS}
        ),
        hidden_columns=("status", "months", "entered", "CA125"),
        plan={"horizon": 24, "absolute_risk": True, "minimum_c": 0.55, "comparator_bounds": [35]},
        model=MODEL.model_copy(update={"cutoff": None, "risk_bounds": [0.0, 2.0]}),
    )
]
