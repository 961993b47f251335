"""Attach a frozen model to a lock, and check that it reproduces the lock's predictions.

A draft's check and the verifier both call `find_unreproduced_codes`, which needs no server and refits
nothing.
"""

from collections.abc import Callable, Sequence
from math import isclose
from typing import Literal

from pydantic import ValidationError

from studyvault.discovery.applying import apply
from studyvault.discovery.covariates import Cell, Covariates
from studyvault.discovery.frozen_model import FrozenModel
from studyvault.display.numbers import format_count
from studyvault.errors import Refusal
from studyvault.protocol.predictions import NOT_PREDICTED
from studyvault.records.base import Document
from studyvault.records.measurements import Measurements
from studyvault.records.model import Model, Predictions

ATTACHMENT_NAMES = ("frozen-model.json", "model-measurements.svmatrix", "model-covariates.json")
# Another machine's arithmetic may differ in the last digits.
TOLERANCE = 1e-7

AttachmentReader = Callable[[int], bytes]


class CovariatesAttachment(Document):
    """Format 1 is that of release 0.1.0, whose locks follow the superseded rule for missing values."""

    format: Literal[1, 2] = 1  # type: ignore[assignment]
    covariates: dict[str, dict[str, Cell]]


def build_attachments(
    frozen: FrozenModel, measurements: Measurements, covariates: Covariates
) -> dict[str, bytes]:
    """Return the model and the data that it is applied to, by file name."""
    attachment = CovariatesAttachment(
        format=2,
        covariates={covariate.name: dict(covariates[covariate.name]) for covariate in frozen.covariates},
    )
    contents = (
        frozen.model_dump_json().encode(),
        measurements.to_bytes(),
        attachment.model_dump_json().encode(),
    )
    return dict(zip(ATTACHMENT_NAMES, contents, strict=True))


def find_unreproduced_codes(
    predictions: Predictions, names: Sequence[str], read_attachment: AttachmentReader
) -> list[str] | None:
    """Return the codes whose result the attached model does not reproduce, or None if there is no such model.

    `names` are the attachments' file names, and `read_attachment` takes an index into them. A model that has
    a formula is checked by the formula instead. If the attachments cannot be applied, every code is returned.
    """
    if predictions.model.formula or not set(ATTACHMENT_NAMES) <= set(names):
        return None
    model_content, measurement_content, covariate_content = (
        read_attachment(names.index(name)) for name in ATTACHMENT_NAMES
    )
    try:
        attachment = CovariatesAttachment.model_validate_json(covariate_content)
        recomputed = apply(
            model_content,
            Measurements.from_bytes(measurement_content),
            attachment.covariates,
            keys=predictions.codes,
            histories=predictions.histories,
            superseded_missing_rule=attachment.format == 1,
        )
    except Refusal, ValidationError:
        return predictions.codes
    if _get_decision_rule(recomputed.model) != _get_decision_rule(predictions.model) or not (
        predictions.scores and recomputed.scores
    ):
        return predictions.codes
    locked_scores, cutoff, unreproduced = predictions.scores.to_cells(), recomputed.model.cutoff, []
    training_scores = predictions.training_scores.to_cells() if predictions.training_scores else locked_scores
    for row, (code, score) in enumerate(zip(predictions.codes, recomputed.scores.values, strict=True)):
        if predictions.failed[row] == NOT_PREDICTED:
            is_reproduced = training_scores[row] is None or _is_same_score(training_scores[row], score)
        else:
            locked_score, call = locked_scores[row], predictions.calls[row] if predictions.calls else None
            implied_call = (
                locked_score > cutoff if isinstance(locked_score, float) and cutoff is not None else None
            )
            is_reproduced = _is_same_score(locked_score, score) and call == implied_call
        if not is_reproduced:
            unreproduced.append(code)
    return unreproduced


def check_reproduction(
    predictions: Predictions, names: Sequence[str], read_attachment: AttachmentReader
) -> tuple[Predictions, list[str]]:
    """Return a draft's predictions with `reproduced` set, and a note for its author."""
    codes = find_unreproduced_codes(predictions, names, read_attachment)
    if codes is None:
        return predictions, []
    note = (
        f"The frozen model does NOT reproduce the results for {format_count(len(codes), 'code')}, such as "
        f"{', '.join(codes[:3])}. If you lock this, the report will say so."
        if codes
        else "The frozen model reproduces every prediction from the attached measurements."
    )
    return predictions.model_copy(update={"reproduced": not codes}), [note]


def _get_decision_rule(model: Model) -> tuple[object, ...]:
    return model.direction, model.cutoff, model.cutoff is None or model.operator, model.risk_bounds


def _is_same_score(locked: Cell, recomputed: float | None) -> bool:
    if isinstance(locked, float) and recomputed is not None:
        return isclose(locked, recomputed, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
    return locked is None and recomputed is None
