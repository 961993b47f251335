"""Checks of the design: the outcome against batch, covariates and orders."""

import numpy as np

from analysis import NotEstimable
from analysis.bias import (
    assess_level_balance,
    assess_order_balance,
    compare_order_within_batches,
    wilcoxon_scan,
)
from studyvault.display.numbers import format_decimal, format_number
from studyvault.loading.sheets import Levels, Numbers
from studyvault.scans.cohort import Cohort
from studyvault.scans.evidence import Evidence
from studyvault.scans.samples import Samples
from studyvault.scans.shares import ClassShares
from studyvault.tables.formatting import quote_text

# A numeric column with at most this many distinct values is categorical, such as sites 1 to 3.
MAX_CATEGORY_CODES = 8
RUN_ORDER = "run order"
ORDER_WITHIN_BATCH = "run order within batch"


def aggregate_covariate(cohort: Cohort, column: Numbers | Levels) -> np.ndarray:
    """Return one number or one level a subject."""
    if any(isinstance(cell, str) for cell in column):
        return cohort.merge_levels(
            cohort.expand_to_rows([None if cell is None else str(cell) for cell in column])
        )
    return cohort.average_specimens(column)  # type: ignore[arg-type]


def is_present(values: np.ndarray) -> np.ndarray:
    return values != "" if values.dtype.kind == "U" else ~np.isnan(values)


def check_balance(
    name: str | None,
    outcome: np.ndarray,
    values: np.ndarray,
    permutation_count: int,
    rng: np.random.Generator,
) -> Evidence:
    """Check the outcome against the covariate `name`, or against batch if `name` is None."""
    label = "batch" if name is None else quote_text(name)
    check_id, title = "batch" if name is None else f"covariate:{name}", f"Outcome against {label}"
    outcome, values = outcome[is_present(values)], values[is_present(values)]
    if outcome.all() or not outcome.any():
        return Evidence(check_id, "confounding", title, "Not estimable: it is missing for a whole class")
    distinct = np.unique(values)
    if len(distinct) == 1:
        return Evidence(check_id, "confounding", title, "Not estimable: every subject has the same value")
    if values.dtype.kind == "U" and len(distinct) == len(values):
        return Evidence(check_id, "confounding", title, "Not estimable: every subject has a different value")
    if values.dtype.kind != "U" and len(distinct) > min(MAX_CATEGORY_CODES, len(values) // 4):
        scan = wilcoxon_scan(outcome, values)
        cases, controls = values[outcome], values[~outcome]
        result = (
            f"Its median is {format_number(np.median(cases))} in cases and {format_number(np.median(controls))} in "
            f"controls (means {format_number(cases.mean())} and {format_number(controls.mean())}), "
            f"and alone it has an AUC of {format_decimal(scan.auc[0], 2)}"
        )
        method, p, confounded = "Wilcoxon test", float(scan.p[0]), scan.auc[0] in (0, 1)
    else:
        labels = values if values.dtype.kind == "U" else [f"{value:.15g}" for value in values]
        comparison = assess_level_balance(outcome, labels, permutation_count, rng=rng)
        sizes = comparison.cases + comparison.controls
        differences = comparison.cases / outcome.sum() - comparison.controls / (~outcome).sum()
        # Of two levels, which differ equally, the one with the larger share of the cases is named.
        level = comparison.levels[int((differences if len(sizes) == 2 else np.abs(differences)).argmax())]
        result = str(ClassShares.count_members(quote_text(level), outcome, np.asarray(labels) == level))
        if len(sizes) > 2:
            mixed_count = np.count_nonzero(comparison.cases * comparison.controls)
            result += f" (the largest); both classes occur in {mixed_count:,} of the {len(sizes):,} groups"
        method, p, confounded = comparison.method, 10**comparison.log10_p, comparison.confounded
    if confounded:
        observation = f"The outcome is fully confounded with {label}."
        action = (
            f"No analysis can tell the disease from {label}. Measure cases and controls that are alike in it."
        )
    elif name is None:
        observation = "Cases and controls are spread unevenly over the batches."
        action = "Trust only differences that hold within batches, or measure again in randomised batches."
    else:
        observation = f"Cases and controls differ in {label}."
        action = f"A marker may only be tracking {label}. Match or adjust for it, and report the adjusted accuracy."
    return Evidence(check_id, "confounding", title, result, method, p, observation, action, bool(confounded))


def check_order(name: str, outcome: np.ndarray, position: np.ndarray, rng: np.random.Generator) -> Evidence:
    check_id, title = f"order:{name}", f"Outcome along the {name}"
    outcome, position = outcome[is_present(position)], position[is_present(position)]
    if outcome.all() or not outcome.any():
        return Evidence(check_id, "order", title, "Not estimable: it is missing for a whole class")
    if position.min() == position.max():
        return Evidence(check_id, "order", title, "Not estimable: every subject has the same position")
    comparison = assess_order_balance(outcome, position, rng=rng)
    result = (
        f"A case comes {'after' if comparison.auc > 0.5 else 'before'} a control in "
        f"{max(comparison.auc, 1 - comparison.auc):.0%} of pairs, and the classes form "
        f"{comparison.runs:,} unbroken runs where chance gives {comparison.expected_runs:,.0f}"
    )
    action = (
        "Any drift of the instrument will look like disease. Measure again in a random order."
        if name == RUN_ORDER
        else "It gives the outcome away, so blinded people must get new codes in a new order. "
        "Check that the specimens were not collected, stored or measured in this order too."
    )
    observation = f"The {name} follows the outcome."
    return Evidence(
        check_id,
        "order",
        title,
        result,
        "Wilcoxon and runs tests",
        10**comparison.log10_p,
        observation,
        action,
        comparison.confounded,
    )


def has_several_batches(batch: np.ndarray | None) -> bool:
    return batch is not None and bool((batch != batch[0]).any())


def check_batches(
    outcome: np.ndarray,
    batch: np.ndarray,
    run_order: np.ndarray | None,
    permutation_count: int,
    rng: np.random.Generator,
) -> list[Evidence]:
    evidence = [check_balance(None, outcome, batch, permutation_count, rng)]
    if run_order is not None and has_several_batches(batch):
        evidence.append(_check_order_within_batches(outcome, run_order, batch))
    return evidence


def _check_order_within_batches(outcome: np.ndarray, position: np.ndarray, batch: np.ndarray) -> Evidence:
    check_id, title = f"order:{ORDER_WITHIN_BATCH}", f"Outcome along the {ORDER_WITHIN_BATCH}"
    try:
        result = compare_order_within_batches(outcome, position, np.unique(batch, return_inverse=True)[1])
    except NotEstimable as reason:
        return Evidence(check_id, "order", title, f"Not estimable: {reason}")
    return Evidence(
        check_id,
        "order",
        title,
        f"A case comes {'after' if result.auc > 0.5 else 'before'} a control of its batch in "
        f"{max(result.auc, 1 - result.auc):.0%} of pairs",
        "Wilcoxon test stratified by batch",
        result.p,
        "The run order within each batch follows the outcome.",
        "Drift within a batch will look like disease, in every batch alike. Measure again in a random order.",
    )


def aggregate_orders(samples: Samples, cohort: Cohort) -> dict[str, np.ndarray]:
    """Return each subject's mean position in the run order and in each of `samples.orders`."""
    columns = ({} if samples.run_order is None else {RUN_ORDER: samples.run_order}) | dict(samples.orders)
    return {name: cohort.average_specimens(position) for name, position in columns.items()}
