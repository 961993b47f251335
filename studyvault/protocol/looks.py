"""Evaluates an interim look from the files that the ledger names. The worker and the verifier share it."""

from studyvault.evaluation.scoring import build_step
from studyvault.evaluation.tranches.looks import Look, evaluate_look
from studyvault.protocol.scoring import FileReader, ScoringRequest, load_arguments


def compute_look(request: ScoringRequest, tranche: int, read_file: FileReader) -> Look:
    """`request.locks` must hold the latest lock of each team."""
    return evaluate_look(build_step(**load_arguments(request, read_file)), tranche)
