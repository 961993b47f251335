"""Scoring: pure functions from a study's stored documents to its results. Nothing here imports Django."""

from studyvault.evaluation.entrant import Entrant
from studyvault.evaluation.presenters import describe, describe_summary
from studyvault.evaluation.results import Results
from studyvault.evaluation.summary import Summary, blind_safe_summary
from studyvault.evaluation.tolerances import differences

# Pages import this package, and only workers should load the statistics.
lazy from studyvault.evaluation.scoring import score_step

__all__ = [
    "Entrant",
    "Results",
    "Summary",
    "blind_safe_summary",
    "describe",
    "describe_summary",
    "differences",
    "score_step",
]
