"""A locked model, as it is handed over for scoring."""

from dataclasses import dataclass, field

from studyvault.records.model import Model, Predictions


@dataclass(frozen=True)
class Entrant:
    """`specimens[i]` is the pseudonym of `predictions.codes[i]`. One that the manifest lacks is left out.

    `id` is unique in the study and seeds this model's resampling. `team` is the name that results show.
    `tranches` has the specimens of each tranche of the study, and the lock covers the first `tranche_count`.
    """

    id: str
    team: str
    step: int
    primary: bool
    blind: bool
    predictions: Predictions
    specimens: list[str]
    registration: Model | None = None
    tranche_count: int | None = None
    tranches: list[list[str]] = field(default_factory=list)
