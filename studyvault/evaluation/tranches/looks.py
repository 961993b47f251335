"""The figures and decisions of one interim look."""

from studyvault.evaluation.results import Decision
from studyvault.evaluation.step import Step
from studyvault.evaluation.tranches.rule import StoppingRule
from studyvault.records.base import Document


class Look(Document):
    """`information` is the fraction of the planned information. `decisions` omits teams that lack this lock."""

    tranche: int
    information: float | None
    decisions: list[Decision]


def evaluate_look(step_data: Step, tranche: int) -> Look:
    """`step_data` must hold the latest lock of each team, including those that have stopped."""
    if not step_data.entrants:
        return Look(tranche=tranche, information=None, decisions=[])
    rule = StoppingRule.build(step_data.cohort, step_data.step, step_data.entrants)
    decisions = [
        rule.decide(step_data.readings[entrant.id], rule.get_rows(tranche), tranche)
        for entrant in step_data.entrants
        if entrant.tranche_count == tranche
    ]
    return Look(tranche=tranche, information=rule.information[tranche - 1], decisions=decisions)
