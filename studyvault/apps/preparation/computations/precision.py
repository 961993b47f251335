"""Assay precision from blind duplicates and pools, and agreement between labs."""

import re
from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np

from studyvault.apps.preparation.documents.precision import LabAgreement, MarkerPrecision
from studyvault.protocol.predictions import NOT_PREDICTED
from studyvault.records.model import Predictions
from studyvault.records.release import CodeKey
lazy from analysis.design.agreement import lab_agreement
lazy from analysis.design.precision import Precision, assay_precision, pooled_cv

# A team's values of one marker, by code. A failed assay and a value beyond a limit are left out.
MarkerValues = dict[str, float]


def get_marker_values(predictions: Predictions) -> dict[str, MarkerValues]:
    failed = {row for row, reason in enumerate(predictions.failed) if reason not in (None, NOT_PREDICTED)}
    values_by_marker = {}
    for name, marker in predictions.markers.items():
        unusable = failed.union(marker.below, marker.above)
        pairs = enumerate(zip(predictions.codes, marker.values, strict=True))
        values_by_marker[name] = {
            code: value for row, (code, value) in pairs if value is not None and row not in unusable
        }
    return values_by_marker


def compute_marker_precision(
    team: str, key: CodeKey, markers: Mapping[str, MarkerValues], current_specimens: set[str]
) -> Iterator[MarkerPrecision]:
    no_estimate = Precision(0, 0, False, 0.95, reason="there are no duplicates")
    duplicated_specimens = current_specimens.intersection(key.duplicates.values())
    tubes = {code: specimen for code, specimen in key.aliquots.items() if specimen in duplicated_specimens}
    for name, values in markers.items() if tubes or key.pools else ():
        estimate = (
            assay_precision([values.get(code, np.nan) for code in tubes], list(tubes.values()))
            if tubes
            else no_estimate
        )
        pools = [values[code] for code in key.pools if code in values]
        fields = {
            field: getattr(estimate, field)
            for field in ("specimens", "cv", "cv_ci", "icc", "icc_ci", "reason")
        }
        yield MarkerPrecision(
            team=team,
            marker=name,
            **fields,
            pools=len(pools),
            pooled_cv=pooled_cv(pools)[0] if pools else None,
        )


def compute_lab_agreements(
    keys: Mapping[str, CodeKey],
    values_by_team: Mapping[str, Mapping[str, MarkerValues]],
    current_specimens: set[str],
) -> Iterator[LabAgreement]:
    """Compare each pair of labs on primary aliquots. Marker names match loosely, so CA-125 is ca125."""
    labs: dict[str, dict[str, tuple[str, list[float]]]] = {}
    for team, key in keys.items():
        primary = dict(zip(key.specimens, key.codes, strict=True))
        codes = [primary[specimen] for specimen in sorted(current_specimens)]
        for name, values in values_by_team[team].items():
            normalized_name = re.sub(r"[\s_-]", "", name.casefold())
            labs.setdefault(normalized_name, {}).setdefault(
                team, (name, [values.get(code, np.nan) for code in codes])
            )
    for by_team in labs.values():
        for (first_team, (name, first_values)), (second_team, (_, second_values)) in combinations(
            by_team.items(), 2
        ):
            agreement = lab_agreement(first_values, second_values)
            fields = {
                field: getattr(agreement, field)
                for field in LabAgreement.model_fields.keys() - {"marker", "teams"}
            }
            yield LabAgreement(marker=name, teams=(first_team, second_team), **fields)
