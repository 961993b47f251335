"""The consistency rules of a plan's tranche settings."""

from itertools import pairwise

from studyvault.records.plan_settings import Settings

MIN_TRANCHE_FRACTION = 0.1
INVALID_FRACTIONS_MESSAGE = (
    "The looks (tranche_fractions) must be rising shares of the specimens, such as 0.5, that leave each tranche "
    f"at least {MIN_TRANCHE_FRACTION}"
)


def list_tranche_shares(fractions: list[float]) -> list[float]:
    """Convert the cumulative `fractions` at the looks to each tranche's share of the specimens."""
    return [round(end - start, 9) for start, end in pairwise([0, *fractions, 1])]


def get_tranche_violations(plan: Settings) -> dict[str, object]:
    """Map each rule's error message to a value that is true if `plan` violates it."""
    if not plan.tranche_fractions:
        return {
            f"“{Settings.model_fields[name].title}” needs at least one look (tranche_fractions)": getattr(
                plan, name
            )
            != Settings.model_fields[name].default
            for name in ("tranche_source", "futility_level", "efficacy_spending", "aliquot_volume")
        }
    hoped_values = (plan.hoped_auc, plan.hoped_sensitivity_at_specificity, plan.hoped_sensitivity)
    minima = (plan.minimum_auc, plan.minimum_sensitivity_at_specificity, plan.minimum_sensitivity)
    return {
        INVALID_FRACTIONS_MESSAGE: min(list_tranche_shares(plan.tranche_fractions)) < MIN_TRANCHE_FRACTION,
        "With tranches, run Step 1 or Step 2 but not both, since Step 1 uses every specimen": plan.step1
        and plan.step2,
        "With tranches, each team has one model, so models_per_team must be 1": plan.models_per_team > 1,
        "The futility rule needs a hoped-for value, such as hoped_auc": not any(hoped_values),
        "Stopping for efficacy needs a success criterion, such as minimum_auc": plan.efficacy_spending
        and not any(minima),
        "Tranches cannot be combined with sampling weights or the adjusted AUC": plan.weighted
        or plan.primary_auc == "adjusted",
    }
