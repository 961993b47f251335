"""Drives a `World` through its tranches."""

from studyvault.apps.tranches.actions import propose_look
from studyvault.tables import write_csv
from tests.support.world import MODEL

TRANCHE_PLAN = {
    "step2": False,
    "require_registration": False,
    "time_windows": [],
    "tranche_fractions": [0.5],
    "hoped_auc": 0.7,
    "minimum_auc": 0.6,
    "resamples": 200,
    "models_per_team": 1,
}


def write_predictions(world, user, sign=1):
    """With a `sign` of -1, the marker is reversed, and so is worse than chance."""
    rows = [[code, sign * score, sign * marker] for code, score, marker in world.build_predictions(user)]
    return write_csv(["code", "score", "m"], rows)


def lock_tranche(world, user, sign=1):
    return world.lock_predictions(user, MODEL, write_predictions(world, user, sign))


def take_look(world, reason="", **options):
    proposal = propose_look(**world.get_action_kwargs(world.coordinator), **options)
    world.approve_proposal(proposal, reason=reason)
    return proposal
