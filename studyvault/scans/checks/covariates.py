"""Columns that follow the outcome by definition or by prognosis, and so are no evidence of bias."""

import re
from dataclasses import replace

import numpy as np

from studyvault.scans.evidence import Evidence
from studyvault.scans.report import UncheckedItem
from studyvault.tables.formatting import quote_text
from studyvault.tables.normalization import normalize_text

_DISEASE_ATTRIBUTE = re.compile(
    r"(?<![a-z])(stag(e|ing)|grad(e|ing)|histolog\w*|histotype|subtype|figo|ajcc|tnm|gleason|diagnosis"
    r"|(tumou?r|cancer)[ _.]?(type|size))(?![a-z])"
)
# Excludes "none" and 0: in a column such as treatment or site, they would hide real confounding.
_PLACEHOLDERS = {"-", "na", "n/a", "not applicable", "control", "healthy", "benign", "no cancer"}


def is_disease_attribute(name: str) -> bool:
    return _DISEASE_ATTRIBUTE.search(normalize_text(name)) is not None


def find_described_class(name: str, outcome: np.ndarray, values: np.ndarray) -> str | None:
    """Return "cases" or "controls" if only that class has the column. The arrays omit missing values."""
    if not len(outcome):
        return None
    if outcome.all() or not outcome.any():
        return "cases" if outcome.all() else "controls"
    control_values = np.unique(values[~outcome])
    if len(control_values) > 1 or (values == control_values[0]).all():
        return None
    return (
        "cases"
        if is_disease_attribute(name) or normalize_text(str(control_values[0])) in _PLACEHOLDERS
        else None
    )


def describe_class_column(name: str, described_class: str) -> UncheckedItem:
    return UncheckedItem(
        id=f"covariate:{name}",
        title=f"Outcome against {quote_text(name)}",
        reason=f"Only {described_class} have it, so it is read as a description of them, as a stage is. It "
        "gives the outcome away, so keep it from blinded people. If it applies to both classes, give its "
        "values for both.",
    )


def mark_prognostic(evidence: Evidence, name: str) -> Evidence:
    """Make the check advisory: a cohort is not selected by outcome, so covariates may predict the event."""
    if evidence.confounded:
        return evidence
    return replace(
        evidence,
        observation=f"{quote_text(name)} is associated with the event.",
        action="A prognostic covariate is not a bias of the design. Report what a marker adds to it.",
        advisory=True,
    )


def mark_enrolment_order(evidence: Evidence) -> Evidence:
    """Make the check advisory: IDs often follow enrolment, and earlier subjects have longer follow-up."""
    if evidence.confounded:
        return evidence
    action = f"In a survival study, IDs in order of enrolment can cause this. {evidence.action}"
    return replace(evidence, action=action, advisory=True)
