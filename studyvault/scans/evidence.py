"""The evidence of a scan's checks, and the rule that turns it into findings."""

from dataclasses import dataclass

from analysis import holm
from studyvault.display.numbers import format_p_value
from studyvault.scans.report import Check, Finding, FindingKind
from studyvault.scans.shares import SERIOUS_DIFFERENCE, ClassShares

SIGNIFICANCE_LEVEL = 0.01
# The number of columns or pairs that a finding names.
MAX_LISTED = 8
SMALL_DIFFERENCE_ACTION = (
    f"That is under the {100 * SERIOUS_DIFFERENCE} points that make it serious, but any difference moves these "
    "features. Judge a feature by its p within batches or run blocks."
)


@dataclass(frozen=True)
class Evidence:
    """The outcome of one check. `result` is always shown; `observation` and `action` only in a finding.

    `p` is None if the check is not estimable. A check with `shares` is serious only if they differ by
    `SERIOUS_DIFFERENCE`, or if the check `balance_check_id` shows an imbalance. An `advisory` one is never serious.
    """

    id: str
    kind: FindingKind
    title: str
    result: str
    method: str = ""
    p: float | None = None
    observation: str = ""
    action: str = ""
    confounded: bool = False
    balance_check_id: str = ""
    shares: ClassShares | None = None
    advisory: bool = False


def compute_permutation_count(check_count: int) -> int:
    """Return enough permutations for the smallest Monte Carlo p to pass Holm's correction by a factor of 3."""
    return max(10_000, round(3 * check_count / SIGNIFICANCE_LEVEL))


def evaluate_evidence(all_evidence: list[Evidence]) -> tuple[list[Check], list[Finding]]:
    """Apply Holm's correction across the checks. Serious findings are sorted first."""
    tested = [evidence for evidence in all_evidence if evidence.p is not None]
    adjusted_p = holm([evidence.p for evidence in tested]) if tested else ()
    holm_p_by_id = dict(zip((evidence.id for evidence in tested), adjusted_p, strict=True))
    unbalanced_ids = {
        evidence.id for evidence in tested if evidence.confounded or (evidence.p or 0) < SIGNIFICANCE_LEVEL
    }
    checks, findings = [], []
    for evidence in all_evidence:
        holm_p = holm_p_by_id.get(evidence.id)
        checks.append(
            Check(
                id=evidence.id,
                title=evidence.title,
                method=evidence.method,
                result=evidence.result,
                p=evidence.p,
                holm_p=holm_p,
            )
        )
        if holm_p is not None and (evidence.confounded or holm_p < SIGNIFICANCE_LEVEL):
            findings.append(_build_finding(evidence, holm_p, unbalanced_ids))
    return checks, sorted(findings, key=lambda finding: not finding.serious)


def _build_finding(evidence: Evidence, holm_p: float, unbalanced_ids: set[str]) -> Finding:
    is_serious, action = not evidence.advisory, evidence.action
    p_values = f"p {format_p_value(evidence.p)}; {format_p_value(holm_p)} after allowing for all checks"
    strength = f"{evidence.result} ({p_values})."
    if shares := evidence.shares:
        strength += f" {shares}."
        is_serious = shares.difference >= SERIOUS_DIFFERENCE or evidence.balance_check_id in unbalanced_ids
        action = action if is_serious else SMALL_DIFFERENCE_ACTION
    return Finding(
        id=evidence.id,
        kind=evidence.kind,
        serious=is_serious,
        seen=evidence.observation,
        strength=strength,
        action=action,
    )
