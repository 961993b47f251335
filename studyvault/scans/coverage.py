"""What a scan could not check, and the status that follows from it."""

from collections.abc import Iterator, Sequence

from studyvault.records.option_names import format_option
from studyvault.scans.report import Check, Finding, ScanStatus, UncheckedItem

ASSAY_TYPE_QUESTION = UncheckedItem(
    id="assay_type",
    title="Assay type",
    reason="The m/z values could be those of protein MALDI or SELDI spectra, which hold no biology below "
    "m/z 500. Are they? Declare the assay type (protein_spectra, metabolomics or other) "
    f"with {format_option('assay_type')}.",
)
NO_COVARIATES = UncheckedItem(
    id="covariates",
    title="Confounding by covariates",
    reason=f"It needs columns such as age, site or storage time, named with {format_option('covariate')}.",
)
NO_BATCH_COLUMN = UncheckedItem(
    id="batch",
    title="Batch imbalance and batch effects",
    reason=f"It needs each specimen's plate or batch, named with {format_option('batch')} when the file is read.",
)
NO_RUN_ORDER = UncheckedItem(
    id="run_order",
    title="Run order and drift",
    reason=f"It needs the number or time of each measurement, "
    f"named with {format_option('run_order')} when the file is read.",
)
NO_REGION = UncheckedItem(
    id="implausible",
    title="Features with no biology",
    reason="It needs features in an implausible m/z range, or blanks or control probes, named with "
    f"{format_option('assay_type')}, {format_option('implausible')} or {format_option('blank')}.",
)
NO_FEATURES = UncheckedItem(id="features", title="The measurements", reason="It needs at least one feature.")
# These checks need no configuration. They can find a bias, but passing says little about confounding or the assay.
_INCIDENTAL_CHECKS = {
    "order:ID order",
    "order:row order",
    "missingness",
    "detection_limit",
    "comparator_limit",
}


def list_inestimable(checks: Sequence[Check]) -> Iterator[UncheckedItem]:
    for check in checks:
        if check.p is None:
            yield UncheckedItem(id=check.id, title=check.title, reason=f"{check.result}.")


def get_status(
    checks: Sequence[Check], findings: Sequence[Finding], unchecked: Sequence[UncheckedItem]
) -> ScanStatus:
    if any(finding.serious for finding in findings):
        return "serious"
    if ASSAY_TYPE_QUESTION in unchecked:
        return "assay_type_needed"
    if all(check.p is None or check.id in _INCIDENTAL_CHECKS for check in checks):
        return "nothing_checked"
    return "partly_checked" if unchecked else "checked"
