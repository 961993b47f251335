"""Construction of `ScanSettings` from a study's plan and a request's options."""

from studyvault.apps.scans.documents import Options
from studyvault.records.measurements import Measurements
from studyvault.records.plan import Plan
from studyvault.scans.regions import select_region
from studyvault.scans.settings import Range, Region, RuleRecipe, ScanSettings


def build_plan_settings(plan: Plan | None) -> ScanSettings:
    if plan is None:
        return ScanSettings()
    regions = [Region(mz=Range(low=span.low, high=span.high)) for span in plan.implausible_mz]
    regions += [Region(features=plan.implausible_features)] * bool(plan.implausible_features)
    return ScanSettings(
        implausible=regions, default_range=plan.default_implausible, assay_type=plan.assay_type
    )


def apply_options(settings: ScanSettings, options: Options) -> ScanSettings:
    rules = [
        RuleRecipe(
            name=f"Rule {number}",
            within=Region(mz=Range(low=screen.from_mz)),
            p_at_most=screen.p_at_most,
            also=[name.strip() for name in screen.also.split(",") if name.strip()],
        )
        for number, screen in enumerate(options.screens, 2)
    ]
    return settings.model_copy(
        update={
            "implausible": [*settings.implausible, *(Region(mz=span.range) for span in options.implausible)],
            "assay_type": options.assay_type or settings.assay_type,
            "views": [span.range for span in options.views],
            "pairs": [(pair.x, pair.y) for pair in options.pairs],
            "rules": [*settings.rules, *rules],
        }
    )


def drop_inapplicable_regions(settings: ScanSettings, measurements: Measurements | None) -> ScanSettings:
    """Drop the regions in which `measurements` has no feature, since one plan covers all of a study's sets."""
    regions = [
        region
        for region in settings.implausible
        if measurements
        and (region.mz is None or measurements.mz is not None)
        and select_region(measurements, region).any()
    ]
    default_range = settings.default_range and not any(region.mz for region in settings.implausible)
    return settings.model_copy(update={"implausible": regions, "default_range": default_range})
