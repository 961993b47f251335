"""The scans and benchmark fits that a study's current state requires."""

from collections.abc import Iterator
from typing import Any

from studyvault.apps.measurements.selectors import list_current_shares
from studyvault.apps.scans.models import Benchmark, Scan
from studyvault.apps.scans.scan_settings import build_plan_settings
from studyvault.apps.studies.analyses import list_plans_in_force
from studyvault.apps.studies.models import Stage, Study
from studyvault.apps.studies.tranches import list_scored_locks


def get_planned_regions(study: Study) -> dict[str, Any]:
    """Return the confirmatory plan's settings, so that a range cannot be dropped after its finding is seen."""
    settings = build_plan_settings(list_plans_in_force(study)[0][1] if study.plan else None)
    fields = settings.model_dump(mode="json", include={"implausible", "default_range"})
    # Omitted when undeclared, so that the scans which release 0.1.0 stored stay current.
    if assay_type := settings.assay_type or _find_amended_assay_type(study):
        fields["assay_type"] = assay_type
    return fields


def _find_amended_assay_type(study: Study) -> str | None:
    """Return the first assay type declared by a plan signed after unblinding.

    The request for an undeclared type is in a scan, and reading a scan unblinds the statistician.
    """
    return next(filter(None, (plan.settings.assay_type for plan in study.plans.filter(blind=False))), None)


def list_due_scans(study: Study) -> list[Scan]:
    """Return the required scans. Those not yet started are unsaved instances."""
    if study.manifest is None:
        return []
    started_scans = list(study.scans.filter(author=None, manifest=study.manifest))
    regions = get_planned_regions(study)
    due_scans = [Scan()]
    due_scans += [Scan(share=share, regions=regions) for share in list_current_shares(study)]
    due_scans += [
        Scan(lock=lock, regions=regions) for lock in list_scored_locks(study) if study.has_closed(lock.step)
    ]
    for scan in due_scans:
        scan.study, scan.manifest = study, study.manifest
    return [
        next((started for started in started_scans if _is_same_scan(started, scan)), scan)
        for scan in due_scans
    ]


def list_due_benchmarks(study: Study) -> Iterator[Benchmark]:
    """Yield the required fits. Like the teams' models, they are fitted only while Step 2 is open."""
    if study.stage == Stage.STEP2_OPEN and study.manifest:
        for share in list_current_shares(study):
            if hasattr(share, "retirement"):
                continue
            key = {"study": study, "share": share, "manifest": study.manifest}
            yield Benchmark.objects.filter(**key).first() or Benchmark(**key)


def _is_same_scan(first: Scan, second: Scan) -> bool:
    return (first.lock_id, first.share_id, first.regions) == (second.lock_id, second.share_id, second.regions)
